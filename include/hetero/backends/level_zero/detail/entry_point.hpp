// A driver's kernel: checking its arguments, choosing its groups, and appending its launch.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hetero/detail/base/call.hpp>
#include <hetero/core/launch.hpp>
#include <hetero/backends/level_zero/detail/stream.hpp>
#include <hetero/backends/level_zero/detail/program.hpp>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hetero::detail::ze {

/// Local memory has a size and no value.
struct Argument {
  ValueKind kind;
  std::size_t bytes;
  const void* value;
};

/// A launch's arguments come in runs: those bound to the kernel, then those of the call.
using Arguments = std::initializer_list<std::span<const Argument>>;

using Sides = std::array<std::uint32_t, 3>;

struct Grid {
  Sides group_size;
  ze_group_count_t groups;
};

/// Safe from any thread.
class EntryPoint : Immovable {
 public:
  /// A `group_size` of zeros leaves the choice to the kernel, or else to the driver.
  EntryPoint(std::shared_ptr<const Program> built, std::string_view name, const Index3& group_size,
             bool indirect_access, const Call& call)
      : program{std::move(built)}, name_{name}, parameters_{find_parameters(call)} {
    const Api& api = program->device.api();
    auto desc = blank<ze_kernel_desc_t>(ZE_STRUCTURE_TYPE_KERNEL_DESC);
    desc.pKernelName = name_.c_str();
    handle_ = create(api, api.zeKernelCreate, api.zeKernelDestroy, call, program->handle.get(), &desc);
    if (indirect_access) {
      api.zeKernelSetIndirectAccess(call, handle(),
                                    ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST | ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE |
                                        ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED);
    }
    auto properties = blank<ze_kernel_properties_t>(ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES);
    api.zeKernelGetProperties(call, handle(), &properties);
    own_local_bytes_ = properties.localMemSize;
    group_size_ = {properties.requiredGroupSizeX, properties.requiredGroupSizeY, properties.requiredGroupSizeZ};
    if ((group_size.x | group_size.y | group_size.z) != 0) {
      fix_group_size(group_size, call);
    }
    if (group_size_[0] != 0) {  // for those who launch through the native handle
      api.zeKernelSetGroupSize(call, handle(), group_size_[0], group_size_[1], group_size_[2]);
    }
  }

  ze_kernel_handle_t handle() const noexcept { return handle_.get(); }
  const Sides& group_size() const noexcept { return group_size_; }
  std::span<const Parameter> parameters() const noexcept { return parameters_; }

  void check_argument(std::size_t index, const Argument& argument, const Call& call) const {
    if (index >= parameters_.size()) {
      fail_count(index + 1, call);
    }
    const Parameter& wanted = parameters_[index];
    // A structure may stand for anything of its size, as may anything for a structure.
    const bool opaque = wanted.kind == ValueKind::other || argument.kind == ValueKind::other;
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
    if (const void* pointer = nullptr; wanted.kind == ValueKind::pointer) {
      std::memcpy(static_cast<void*>(&pointer), argument.value, sizeof pointer);
      check_pointer(index, pointer, call);
    }
  }

  void check_pointer(std::size_t index, const void* pointer, const Call& call) const {
    if (pointer == nullptr) {
      return;
    }
    const Device& device = program->device;
    if (const auto place = device.driver->place_of(pointer, call); !place.known || !device.reaches(place.device)) {
      call.fail(Errc::invalid_argument, "argument ", index, " of ", name_, ", at ", Hex{address_of(pointer)}, ", is ",
                place.known ? "on a device" : "pageable or another driver's memory", " that device ", program->index,
                " cannot reach");
    }
  }

  /// The first `checked` arguments have been through `check_argument`.
  void check_launch(const Device& device, Arguments arguments, std::size_t checked, const Call& call) const {
    if (&device != &program->device) {
      call.fail(Errc::invalid_argument, name_, " was built for device ", program->index,
                " of its Manager, not for this list's");
    }
    std::size_t count = 0;
    for (const auto& run : arguments) {
      count += run.size();
    }
    if (count != parameters_.size()) {
      fail_count(count, call);
    }
    std::size_t local_bytes = own_local_bytes_;
    for_each(arguments, [&](std::uint32_t index, const Argument& argument) {
      if (index >= checked) {
        check_argument(index, argument, call);
      }
      local_bytes = checked_sum(local_bytes, argument.kind == ValueKind::local ? argument.bytes : 0, call);
    });
    if (local_bytes > device.compute.maxSharedLocalMemory) {
      call.fail(Errc::out_of_range, name_, " would use ", local_bytes, " bytes of local memory; the device has ",
                device.compute.maxSharedLocalMemory);
    }
  }

  /// Whole groups that cover exactly `range`, which is not empty.
  Grid grid_for(const Index3& range, const Call& call) const {
    const auto& limits = program->device.compute;
    Sides size = group_size_;
    if (size[0] == 0) {
      // The driver takes 32-bit sides, so a longer one is replaced by its greatest common divisor with a round number.
      const auto side = [](Index items) {
        return static_cast<std::uint32_t>(items <= UINT32_MAX ? items
                                                              : std::gcd(items, Index{256} * 9 * 5 * 7 * 11 * 13));
      };
      program->device.api().zeKernelSuggestGroupSize(call, handle(), side(range.x), side(range.y), side(range.z),
                                                     size.data(), &size[1], &size[2]);
    }
    const auto groups = [&](Index items, std::uint32_t each, std::uint32_t most) {
      if (items % each != 0) {
        call.fail(Errc::size_mismatch, "the range ", items, " is not a multiple of the group size ", each, " of ",
                  name_);
      }
      if (items / each > most) {
        call.fail(Errc::out_of_range, "the range ", items, " takes ", items / each, " groups; the most is ", most);
      }
      return static_cast<std::uint32_t>(items / each);
    };
    return {size,
            {groups(range.x, size[0], limits.maxGroupCountX), groups(range.y, size[1], limits.maxGroupCountY),
             groups(range.z, size[2], limits.maxGroupCountZ)}};
  }

  /// The driver keeps arguments and group size in the kernel until the append, so all three are under one lock.
  void append(Stream& stream, const Grid& grid, Arguments arguments, const Call& call) const {
    const Api& api = program->device.api();
    ze_command_list_handle_t list = stream.next(call);
    const std::lock_guard lock{mutex_};
    api.zeKernelSetGroupSize(call, handle(), grid.group_size[0], grid.group_size[1], grid.group_size[2]);
    for_each(arguments, [&](std::uint32_t index, const Argument& argument) {
      api.zeKernelSetArgumentValue(call, handle(), index, argument.bytes, argument.value);
    });
    api.zeCommandListAppendLaunchKernel(call, list, handle(), &grid.groups, nullptr, 0, nullptr);
  }

  const std::shared_ptr<const Program> program;

 private:
  template <std::invocable<std::uint32_t, const Argument&> Visit>
  static void for_each(Arguments arguments, const Visit& visit) {
    std::uint32_t index = 0;
    for (const auto& run : arguments) {
      for (const Argument& argument : run) {
        visit(index++, argument);
      }
    }
  }

  static std::string describe(ValueKind kind, std::size_t bytes) {
    constexpr std::array names{"an integer", "a floating-point number", "a buffer or pointer", "local memory",
                               "a value"};
    const char* name = names.at(static_cast<std::size_t>(kind));
    return kind == ValueKind::pointer ? name : concat(name, " of ", bytes, " bytes");
  }

  [[noreturn]] void fail_count(std::size_t given, const Call& call) const {
    call.fail(Errc::size_mismatch, name_, " takes ", parameters_.size(), " arguments, not ", given);
  }

  const std::vector<Parameter>& find_parameters(const Call& call) const {
    const auto& kernels = program->declarations.kernels;
    if (const auto found = kernels.find(name_); found != kernels.end()) {
      return found->second;
    }
    std::string names;
    for (const auto& kernel : kernels) {
      names += concat(names.empty() ? "" : ", ", kernel.first);
    }
    call.fail(Errc::invalid_argument, "the module has no kernel \"", name_, "\"; it has ",
              names.empty() ? "none" : names);
  }

  void fix_group_size(const Index3& size, const Call& call) {
    const auto& limits = program->device.compute;
    const std::string text = concat(size.x, " x ", size.y, " x ", size.z);
    if (size.x > limits.maxGroupSizeX || size.y > limits.maxGroupSizeY || size.z > limits.maxGroupSizeZ ||
        size.x * size.y * size.z == 0 || size.x * size.y * size.z > limits.maxTotalGroupSize) {
      call.fail(Errc::out_of_range, "a group of ", text, " items is empty or too large; the most is ",
                limits.maxTotalGroupSize);
    }
    const Sides wanted{static_cast<std::uint32_t>(size.x), static_cast<std::uint32_t>(size.y),
                       static_cast<std::uint32_t>(size.z)};
    if (group_size_[0] != 0 && group_size_ != wanted) {
      call.fail(Errc::invalid_argument, name_, " requires groups of ", group_size_[0], " x ", group_size_[1], " x ",
                group_size_[2], ", not ", text);
    }
    group_size_ = wanted;
  }

  const std::string name_;
  const std::vector<Parameter>& parameters_;
  Owned<ze_kernel_handle_t> handle_;
  Sides group_size_{};
  std::size_t own_local_bytes_ = 0;
  mutable std::mutex mutex_;
};

}  // namespace hetero::detail::ze
