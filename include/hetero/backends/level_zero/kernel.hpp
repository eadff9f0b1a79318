// A module's kernel, and the command that launches it.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/access.hpp>
#include <hetero/detail/list/sink.hpp>
#include <hetero/detail/backend/command.hpp>
#include <hetero/core/launch.hpp>
#include <hetero/backends/level_zero/detail/entry_point.hpp>
#include <memory>
#include <source_location>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace hetero {
namespace level_zero {

/// The argument for a `local` pointer: memory that the items of one group share.
struct LocalMemory {
  std::size_t bytes = 0;
};

}  // namespace level_zero

namespace detail::ze {

/// Points to `value`.
template <class T>
  requires std::is_trivially_copyable_v<T>
Argument argument_for(const T& value) noexcept {
  if constexpr (std::same_as<T, level_zero::LocalMemory>) {
    return {ValueKind::local, value.bytes, nullptr};
  } else if constexpr (std::is_null_pointer_v<T>) {
    static constexpr const void* null = nullptr;
    return argument_for(null);
  } else if constexpr (std::is_pointer_v<T>) {
    return {ValueKind::pointer, sizeof(void*), static_cast<const void*>(&value)};
  } else {
    constexpr bool integer = std::is_integral_v<T> || std::is_enum_v<T>;
    constexpr auto kind = integer                       ? ValueKind::integer
                          : std::is_floating_point_v<T> ? ValueKind::floating
                                                        : ValueKind::other;
    return {kind, sizeof(T), std::addressof(value)};
  }
}

/// An entry point and its leading arguments. It never changes once it is shared.
struct BoundKernel {
  std::shared_ptr<const EntryPoint> entry;
  std::vector<Argument> arguments;
  std::vector<std::shared_ptr<const void>> values;
  std::vector<Ref<Allocation>> blocks;
};

}  // namespace detail::ze

namespace level_zero {

/// A copyable handle, made by `Module::kernel`, that any list of the module's device can launch from any thread.
class Kernel {
 public:
  Kernel() = default;

  explicit operator bool() const noexcept { return state_ != nullptr; }

  /// The same kernel with one more leading argument given, which is how an argument list is built at run time.
  /// The result keeps a buffer alive; other memory must outlive its launches.
  template <class A>
    requires std::is_trivially_copyable_v<typename detail::Received<A>::type>
  [[nodiscard]] Kernel bind(A&& argument, detail::Site site = {}) const {
    const detail::Call call{"bind", site};
    auto bound = std::make_shared<detail::ze::BoundKernel>(*state(call));
    if constexpr (detail::PassedAsPointer<A>) {
      const detail::Operand memory{detail::view_of<A>(argument, call)};
      const detail::Pool& pool = *bound->entry->program->memory;
      detail::check_owner(pool.runtime(), memory, call);
      if (auto block = memory.block != nullptr
                           ? detail::Ref{memory.block}
                           : detail::Ref<detail::Allocation>::adopt(pool.addresses().retain_block_of(memory.data))) {
        block->note_users(~std::uint64_t{0});  // any list may launch it
        bound->blocks.push_back(std::move(block));
      }
      add(*bound, memory.bytes != 0 ? memory.data : nullptr, call);
    } else {
      add(*bound, argument, call);
    }
    return Kernel{std::move(bound)};
  }

 private:
  friend detail::Access;
  using State = std::shared_ptr<const detail::ze::BoundKernel>;

  explicit Kernel(State state) noexcept : state_{std::move(state)} {}

  const State& state(const detail::Call& call) const {
    call.require(state_, "kernel");
    state_->entry->program->memory->runtime().process.check(call);
    return state_;
  }

  template <class T>
  static void add(detail::ze::BoundKernel& bound, const T& value, const detail::Call& call) {
    const auto copy = std::make_shared<const T>(value);
    const detail::ze::Argument argument = detail::ze::argument_for(*copy);
    bound.entry->check_argument(bound.arguments.size(), argument, call);
    bound.arguments.push_back(argument);
    bound.values.push_back(copy);
  }

  State state_;
};

}  // namespace level_zero

namespace detail::ze {

struct LaunchCommand : Command {
  using Command::Command;
  virtual void append_to(Stream& stream, const Call& call) const = 0;
};

template <class... Args>
class Launch : public LaunchCommand {
 public:
  static void check(const DeviceState& device, const Call& call, const level_zero::Kernel& kernel,
                    const Args&... args) {
    const BoundKernel& bound = *Access::state(kernel, call);
    bound.entry->check_launch(Device::of(device), {bound.arguments, describe(args...)}, bound.arguments.size(), call);
  }

  Launch(std::source_location where, const Index3& range, const level_zero::Kernel& kernel, const Args&... args)
      : LaunchCommand{Kind::launch, where},
        kernel_{Access::state(kernel, Call{"launch", where})},
        grid_{kernel_->entry->grid_for(range, {"launch", where})},
        values_{args...} {}

  void append_to(Stream& stream, const Call& call) const final {
    kernel_->entry->append(stream, grid_, {kernel_->arguments, std::apply(describe, values_)}, call);
  }

 private:
  static std::array<Argument, sizeof...(Args)> describe(const Args&... args) noexcept {
    return {argument_for(args)...};
  }

  std::shared_ptr<const BoundKernel> kernel_;
  Grid grid_;
  std::tuple<Args...> values_;
};

}  // namespace detail::ze
}  // namespace hetero
