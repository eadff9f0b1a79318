// A kernel that a driver has built: checking its arguments, and choosing its groups.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hetero/backends/gpu/device.hpp>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/kernel/index.hpp>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hetero::detail::gpu {

/// Safe from any thread.
class EntryPoint : Immovable {
 public:
  virtual ~EntryPoint() = default;

  /// Zeros if each launch may have its own.
  const Sides& group_size() const noexcept { return group_size_; }
  std::span<const Parameter> parameters() const noexcept { return parameters_; }
  const Limits& limits() const noexcept { return limits_; }
  const std::string& name() const noexcept { return name_; }
  const Pool& pool() const noexcept { return *pool_; }

  void check_argument(std::size_t index, const Argument& argument, const Call& call) const {
    if (index >= parameters_.size()) {
      fail_count(index + 1, call);
    }
    const Parameter& wanted = parameters_[index];
    // A structure may stand for anything of its size, as may anything for a structure.
    const bool opaque = wanted.kind == ValueKind::other || argument.kind == ValueKind::other ||
                        (wanted.kind == ValueKind::word && argument.kind != ValueKind::floating);
    const bool local = wanted.kind == ValueKind::local || argument.kind == ValueKind::local;
    if (local ? wanted.kind != argument.kind || argument.bytes == 0
              : wanted.bytes != argument.bytes || (!opaque && wanted.kind != argument.kind)) {
      call.fail(Errc::invalid_argument, "argument ", index, " of ", name_, " must be ",
                wanted.kind == ValueKind::local ? "LocalMemory that is not empty" : describe(wanted.kind, wanted.bytes),
                ", not ", describe(argument.kind, argument.bytes));
    }
    if (!local && argument.value == nullptr) {
      call.fail(Errc::invalid_argument, "argument ", index, " of ", name_, " has no value");
    }
    if (const void* pointer = nullptr;
        wanted.kind == ValueKind::pointer || (wanted.kind == ValueKind::word && argument.kind == ValueKind::pointer)) {
      std::memcpy(static_cast<void*>(&pointer), argument.value, sizeof pointer);
      check_pointer(index, pointer, call);
    }
  }

  void check_pointer(std::size_t index, const void* pointer, const Call& call) const {
    if (const Device::Location where = pointer != nullptr ? device_.locate(pointer, call) : Device::Location::reachable;
        !Device::reaches(where)) {
      Device::refuse_pointer(concat("argument ", index, " of ", name_), pointer, where, device_index_, "", call);
    }
  }

  /// The bound arguments have been through `check_argument`.
  void check_launch(const Device& device, const Arguments& arguments, const Call& call) const {
    if (&device != &device_) {
      call.fail(Errc::invalid_argument, name_, " was built for device ", device_index_,
                " of its Manager, not for this list's");
    }
    if (arguments.size() != parameters_.size()) {
      fail_count(arguments.size(), call);
    }
    std::size_t local_bytes = own_local_bytes_;
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      const Argument& argument = arguments[index];
      if (index >= arguments.bound.size()) {
        check_argument(index, argument, call);
      }
      local_bytes = checked_sum(local_bytes, argument.kind == ValueKind::local ? argument.bytes : 0, call);
    }
    if (local_bytes > limits().local_bytes) {
      call.fail(Errc::out_of_range, name_, " would use ", local_bytes, " bytes of local memory; the device has ",
                limits().local_bytes);
    }
  }

  /// Whole groups that cover exactly `range`, which is not empty.
  Grid grid_for(const Index3& range, const Call& call) const {
    const Sides size = group_size_[0] != 0 ? group_size_ : suggest_group_size(range, call);
    const auto groups = [&](std::size_t axis, Index items) {
      const Index count = items / size[axis];
      if (items % size[axis] != 0) {
        call.fail(Errc::size_mismatch, "the range ", items, " is not a multiple of the group size ", size[axis], " of ",
                  name_);
      }
      if (const Index most = limits().grid.groups[axis]; count > most) {
        call.fail(Errc::out_of_range, "the range ", items, " takes ", count, " groups; the most is ", most);
      }
      return static_cast<std::uint32_t>(count);
    };
    return {size, {groups(0, range.x), groups(1, range.y), groups(2, range.z)}};
  }

  /// `stream` is of this device, and computes. The arguments are read before this returns.
  virtual void append(Stream& stream, const Grid& grid, const Arguments& arguments, const Call& call) const = 0;

 protected:
  /// `pool` is the device's, and keeps it alive.
  EntryPoint(Ref<Pool> pool, std::size_t device_index, std::string_view name, std::span<const Parameter> parameters)
      : pool_{std::move(pool)}, device_index_{device_index}, name_{name}, parameters_{parameters} {}

  /// For a kernel whose registers allow smaller groups than the device does.
  void limit_group(std::uint32_t items) noexcept { limits_.group_items = std::min(limits_.group_items, items); }

  /// Takes what the driver says of the kernel, and the group size that the user wants. Zeros leave a size open.
  void configure(std::size_t own_local_bytes, const Sides& required, const Index3& wanted, const Call& call) {
    own_local_bytes_ = own_local_bytes;
    group_size_ = required;
    const auto [x, y, z] = wanted;
    if ((x | y | z) == 0) {
      return;
    }
    const Sides& most = limits().grid.group_size;
    const std::string text = concat(x, " x ", y, " x ", z);
    if (x > most[0] || y > most[1] || z > most[2] || x * y * z == 0 || x * y * z > limits().group_items) {
      call.fail(Errc::out_of_range, "a group of ", text, " items is empty or too large; the most is ",
                limits().group_items);
    }
    group_size_ = {static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(y), static_cast<std::uint32_t>(z)};
    if (required[0] != 0 && required != group_size_) {
      call.fail(Errc::invalid_argument, name_, " requires groups of ", required[0], " x ", required[1], " x ",
                required[2], ", not ", text);
    }
  }

 private:
  /// Sides that divide those of `range`.
  virtual Sides suggest_group_size(const Index3& range, const Call& call) const = 0;

  static std::string describe(ValueKind kind, std::size_t bytes) {
    constexpr std::array names{"an integer", "a floating-point number", "a buffer or pointer", "local memory",
                               "a value",    "an integer or a pointer"};
    const char* name = names.at(static_cast<std::size_t>(kind));
    return kind == ValueKind::pointer ? name : concat(name, " of ", bytes, " bytes");
  }

  [[noreturn]] void fail_count(std::size_t given, const Call& call) const {
    call.fail(Errc::size_mismatch, name_, " takes ", parameters_.size(), " arguments, not ", given);
  }

  const Ref<Pool> pool_;
  const Device& device_ = static_cast<const Device&>(pool_->port());
  Limits limits_ = device_.limits;
  const std::size_t device_index_;
  const std::string name_;
  const std::span<const Parameter> parameters_;
  Sides group_size_{};
  std::size_t own_local_bytes_ = 0;
};

/// An entry point and its leading arguments. It never changes once it is shared.
struct BoundKernel {
  std::shared_ptr<const EntryPoint> entry;
  std::vector<Argument> arguments = {};
  /// The last argument's value and block. The kernel that it was bound to has those of the others.
  std::vector<std::byte> value = {};
  Ref<Allocation> block = {};
  std::shared_ptr<const BoundKernel> previous = {};
};

}  // namespace hetero::detail::gpu
