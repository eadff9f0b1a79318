// The command that launches a module's kernel, and which command each kind of kernel takes.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <hetero/backends/gpu/arguments.hpp>
#include <hetero/backends/gpu/launch.hpp>
#include <hetero/detail/base/access.hpp>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>

namespace hetero::detail::gpu {

struct BoundKernel;

struct LocalMemory {
  std::size_t bytes = 0;
};

/// Points to `value`.
template <class T>
  requires std::is_trivially_copyable_v<T>
Argument argument_for(const T& value) noexcept {
  if constexpr (std::same_as<T, LocalMemory>) {
    return {ValueKind::local, value.bytes, nullptr};
  } else if constexpr (std::is_null_pointer_v<T>) {
    static constexpr const void* null = nullptr;
    return argument_for(null);
  } else if constexpr (std::is_pointer_v<T>) {
    return {ValueKind::pointer, sizeof(void*), static_cast<const void*>(&value)};
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return {ValueKind::integer, sizeof(T), std::addressof(value)};
  } else {
    return {std::is_floating_point_v<T> ? ValueKind::floating : ValueKind::other, sizeof(T), std::addressof(value)};
  }
}

/// All of a `ModuleLaunch` that does not depend on its arguments' types.
class ModuleLaunchBase : public Launch {
 public:
  const char* kernel_name() const noexcept final;

 protected:
  ModuleLaunchBase(const LaunchRequest& request, std::shared_ptr<const BoundKernel> kernel,
                   std::span<const Argument> arguments);

  void append_with(Stream& stream, std::span<const Argument> arguments, const Call& call) const;

 private:
  std::shared_ptr<const BoundKernel> kernel_;
  Grid grid_{};
};

template <class... Args>
class ModuleLaunch : public ModuleLaunchBase {
 public:
  template <class Handle>
  ModuleLaunch(const LaunchRequest& request, const Handle& kernel, const Args&... args)
      : ModuleLaunchBase{request, Access::state(kernel, request.call), describe(args...)}, values_{args...} {}

  void append_to(Stream& stream, Scratch /*scratch*/, Report* /*report*/, const Call& call) const final {
    append_with(stream, std::apply(describe, values_), call);
  }

 private:
  static std::array<Argument, sizeof...(Args)> describe(const Args&... args) noexcept {
    return {argument_for(args)...};
  }

  std::tuple<Args...> values_;
};

/// Its `Type` is the command for a kernel that a backend can launch, whose modules' kernels are `Handle`s.
template <class Handle, class Item, class Kernel, class... Args>
struct CommandFor {};

template <class Handle, class Item, class... Args>
struct CommandFor<Handle, Item, Handle, Args...> {
  using Type = ModuleLaunch<Args...>;
};

template <class Handle, class Item, class Kernel, class... Args>
  requires std::invocable<const Kernel&, Item, const Args&...>
struct CommandFor<Handle, Item, Kernel, Args...> {
  using Type = std::conditional_t<is_source_kernel<Kernel>, SourceLaunch<Kernel>, void>;
};

}  // namespace hetero::detail::gpu
