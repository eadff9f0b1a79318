// The command that launches a module's kernel, and which command each kind of kernel takes.
#pragma once

#include <array>
#include <concepts>
#include <hetero/backends/gpu/arguments.hpp>
#include <hetero/backends/gpu/launch.hpp>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>

namespace hetero::level_zero {
struct LocalMemory;
class Kernel;
}  // namespace hetero::level_zero

namespace hetero::detail::ze {

struct BoundKernel;

/// Points to `value`.
template <class T>
  requires std::is_trivially_copyable_v<T>
gpu::Argument argument_for(const T& value) noexcept {
  using gpu::ValueKind;
  if constexpr (std::same_as<T, level_zero::LocalMemory>) {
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
class ModuleLaunchBase : public gpu::Launch {
 protected:
  ModuleLaunchBase(const LaunchRequest& request, const level_zero::Kernel& kernel,
                   std::span<const gpu::Argument> arguments);

  void append_with(gpu::Stream& stream, std::span<const gpu::Argument> arguments, const Call& call) const;

 private:
  std::shared_ptr<const BoundKernel> kernel_;
  gpu::Grid grid_{};
};

template <class... Args>
class ModuleLaunch : public ModuleLaunchBase {
 public:
  ModuleLaunch(const LaunchRequest& request, const level_zero::Kernel& kernel, const Args&... args)
      : ModuleLaunchBase{request, kernel, describe(args...)}, values_{args...} {}

  void append_to(gpu::Stream& stream, const Call& call) const final {
    append_with(stream, std::apply(describe, values_), call);
  }

 private:
  static std::array<gpu::Argument, sizeof...(Args)> describe(const Args&... args) noexcept {
    return {argument_for(args)...};
  }

  std::tuple<Args...> values_;
};

/// Its `Type` is the command for a kernel that this backend can launch.
template <class Item, class Kernel, class... Args>
struct CommandFor {};

template <class Item, class... Args>
struct CommandFor<Item, level_zero::Kernel, Args...> {
  using Type = ModuleLaunch<Args...>;
};

template <class Item, class Body, class... Args>
  requires std::invocable<const SourceKernel<Body>&, Item, const Args&...>
struct CommandFor<Item, SourceKernel<Body>, Args...> {
  using Type = gpu::SourceLaunch<SourceKernel<Body>>;
};

}  // namespace hetero::detail::ze
