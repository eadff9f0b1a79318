// The kernels, lists and queues of the L0Manager interface.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <hetero/backends/gpu/arguments.hpp>
#include <hetero/backends/gpu/wait_out.hpp>
#include <hetero/backends/level_zero/detail/entry_point.hpp>
#include <hetero/backends/level_zero/native.hpp>
#include <hetero/compat/exception.hpp>
#include <mutex>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace hetero::detail::ze {

/// Keeps a device's driver alive, for the objects that are destroyed through it.
struct DeviceRef {
  const Device* operator->() const noexcept { return native; }

  hetero::Device<LevelZero> device;
  const Device* native = &Device::of(*Access::state(device, Call{}));
};

}  // namespace hetero::detail::ze

// NOLINTBEGIN(readability-identifier-naming): the names are those that existing code calls
namespace l0 {

/// How many groups a launch has along each side.
struct GroupCount {
  std::uint32_t groupCountX;
  std::uint32_t groupCountY;
  std::uint32_t groupCountZ;
};

/// A kernel with its group size. Safe from any thread, but for a change to `group_size`.
class L0Kernel {
 public:
  /// Usually made by `L0Module::create_kernel`.
  explicit L0Kernel(hetero::level_zero::Kernel kernel, ze_group_count_t size = {1, 1, 1}) noexcept
      : kernel_{std::move(kernel)}, group_size_{size} {}

  /// It stays ours. Each launch sets its arguments and its group size.
  ze_kernel_handle_t handle() const { return hetero::level_zero::native(kernel_); }

  /// At first the numbers that `create_kernel` was given. As in HeavyDB, they are how many groups a launch without a
  /// `GroupCount` has, and changing them changes only that.
  ze_group_count_t& group_size() noexcept { return group_size_; }

  /// One line for a log: what the driver says of the kernel. Throws the driver's error.
  std::string desc(hetero::detail::Site site = {}) const try {
    const hetero::detail::Call call{"desc", site};
    const auto& entry = *hetero::detail::Access::state(kernel_, call)->entry;
    const auto facts = static_cast<const hetero::detail::ze::EntryPoint&>(entry).properties(call);
    return hetero::detail::concat("kernel with ", facts.numKernelArgs, " arguments; required group ",
                                  facts.requiredGroupSizeX, " x ", facts.requiredGroupSizeY, " x ",
                                  facts.requiredGroupSizeZ, "; at most ", facts.maxNumSubgroups, " sub-groups of ",
                                  facts.maxSubgroupSize, "; bytes of local memory ", facts.localMemSize,
                                  ", of private memory ", facts.privateMemSize);
  } catch (const hetero::Error& error) {
    throw L0Exception{error};
  }

 private:
  friend class L0CommandList;
  hetero::level_zero::Kernel kernel_;
  ze_group_count_t group_size_;
};

/// Runs the lists of one device. Safe from any thread.
class L0CommandQueue {
 public:
  /// Usually `L0Device::command_queue` gives one. Throws the driver's error, as a `hetero::Error`.
  explicit L0CommandQueue(const hetero::Device<hetero::LevelZero>& device, hetero::detail::Site site = {})
      : device_{device} {
    const auto desc = hetero::detail::ze::queue_desc(device_->compute_group);
    const auto& api = device_->api();
    queue_ = create(api, api.zeCommandQueueCreate, api.zeCommandQueueDestroy, {"command_queue", site},
                    device_->driver->context, device_->handle, &desc);
  }

  /// It stays ours.
  ze_command_queue_handle_t handle() const noexcept { return queue_.get(); }

 private:
  friend class L0CommandList;
  friend class L0Manager;

  /// Runs `list`, unless it is null, and waits for all of the queue's work.
  void run(ze_command_list_handle_t list, const hetero::detail::Call& call) {
    const std::lock_guard lock{mutex_};
    if (list != nullptr) {
      device_->api().zeCommandQueueExecuteCommandLists(call, handle(), 1, &list, nullptr);
    }
    const auto wait = [&] { device_->api().zeCommandQueueSynchronize(call, handle(), UINT64_MAX); };
    try {
      wait();
    } catch (...) {
      hetero::detail::gpu::wait_out(wait);  // as the caller may now free the memory
      throw;
    }
  }

  hetero::detail::ze::DeviceRef device_;
  hetero::detail::ze::Owned<ze_command_queue_handle_t> queue_;
  std::mutex mutex_;
};

/// Its commands run in order, when it is submitted, and their memory must last until then. One thread at a time uses a
/// list. After a submission has failed, appending throws `invalid_state` until one succeeds.
class L0CommandList {
  using Site = hetero::detail::Site;
  using Call = hetero::detail::Call;
  using Argument = hetero::detail::gpu::Argument;

 public:
  /// Usually made by `L0Device::create_command_list`. Throws the driver's error, as a `hetero::Error`.
  explicit L0CommandList(const hetero::Device<hetero::LevelZero>& device, Site site = {})
      : device_{device},
        stream_{hetero::detail::ze::Stream::regular(*device_.native, device_->compute_group,
                                                    {"create_command_list", site})} {}

  /// It stays ours. What is appended through it follows the earlier commands.
  ze_command_list_handle_t handle() const noexcept { return stream_.handle(); }

  /// 0 bytes do nothing. Throws `invalid_argument` for null or memory that the device cannot reach, and `overlap`.
  void copy(void* destination, const void* source, std::size_t bytes, Site site = {}) try {
    const Call call{"copy", site};
    if (bytes == 0) {
      return;
    }
    for (const void* memory : {static_cast<const void*>(destination), source}) {
      if (memory == nullptr || !device_->reaches(device_->driver->place_of(memory, call).device)) {
        call.fail(hetero::Errc::invalid_argument, "the address ",
                  hetero::detail::Hex{hetero::detail::address_of(memory)},
                  " is null, or on a device that the list's cannot reach; use copyDeviceToDevice");
      }
    }
    hetero::detail::refuse_overlap(destination, source, bytes, call);
    append(call, [&] { stream_.copy(hetero::detail::CopyShape::contiguous(destination, source, bytes), call); });
  } catch (const hetero::Error& error) {
    throw L0Exception{error};
  }

  /// Each argument is the address of a value, which is read now. Throws `size_mismatch` if the kernel takes another
  /// number of them, and `invalid_argument` if one does not suit its parameter.
  template <class... Args>
    requires((std::is_void_v<Args> || std::is_trivially_copyable_v<Args>) && ...)
  void launch(L0Kernel& kernel, const GroupCount& groups, Args*... args) {
    append_launch(&kernel, groups, {argument_at(args)...}, {"launch", Site{}});
  }

  /// The same, with `kernel.group_size()` as the number of groups.
  template <class... Args>
    requires((std::is_void_v<Args> || std::is_trivially_copyable_v<Args>) && ...)
  void launch(L0Kernel& kernel, Args*... args) {
    const auto [x, y, z] = kernel.group_size();
    launch(kernel, GroupCount{x, y, z}, args...);
  }

  /// As the first, but each element is an argument's value. A null kernel is `invalid_argument`.
  void launch(L0Kernel* kernel, std::vector<std::int8_t*>& arguments, const GroupCount& groups, Site site = {}) {
    std::vector<Argument> values;
    values.reserve(arguments.size());
    for (std::int8_t* const& value : arguments) {
      values.push_back({hetero::detail::gpu::ValueKind::other, sizeof value, static_cast<const void*>(&value)});
    }
    append_launch(kernel, groups, std::move(values), {"launch", site});
  }

  /// Returns when the commands have finished. The list is then empty, and can be used again. Throws `invalid_argument`
  /// for another device's queue, and the driver's error.
  void submit(L0CommandQueue& queue, Site site = {}) try {
    const Call call{"submit", site};
    if (queue.device_.native != device_.native) {
      call.fail(hetero::Errc::invalid_argument, "the queue belongs to another device than the list");
    }
    if (!std::exchange(closed_, true)) {
      device_->api().zeCommandListClose(call, handle());
    }
    queue.run(handle(), call);
    device_->api().zeCommandListReset(call, handle());
    closed_ = false;
    kernels_.clear();
  } catch (const hetero::Error& error) {
    throw L0Exception{error};
  }

 private:
  /// The size of a value whose address says nothing of it. It is taken to be what the kernel wants.
  static constexpr std::size_t untyped = SIZE_MAX;

  template <class T>
  static Argument argument_at(T* address) noexcept {
    if constexpr (!std::is_void_v<T>) {
      if (address != nullptr) {
        return hetero::detail::argument_for(*address);
      }
    }
    return {hetero::detail::gpu::ValueKind::other, untyped, static_cast<const void*>(address)};
  }

  void append_launch(const L0Kernel* kernel, const GroupCount& groups, std::vector<Argument> arguments,
                     const Call& call) try {
    if (kernel == nullptr) {
      call.fail(hetero::Errc::invalid_argument, "the kernel is null");
    }
    const auto& entry = *hetero::detail::Access::state(kernel->kernel_, call)->entry;
    const auto parameters = entry.parameters();
    for (std::size_t index = 0; index < std::min(arguments.size(), parameters.size()); ++index) {
      if (arguments[index].bytes == untyped) {
        arguments[index] = {parameters[index].kind, parameters[index].bytes, arguments[index].value};
      }
    }
    entry.check_launch(*device_.native, {.given = arguments}, call);
    const auto [x, y, z] = entry.group_size();
    const hetero::Index3 count{groups.groupCountX, groups.groupCountY, groups.groupCountZ};
    const hetero::Index3 range{x * count.x, y * count.y, z * count.z};
    if (range.x != 0 && range.y != 0 && range.z != 0) {
      kernels_.push_back(kernel->kernel_);
      append(call, [&] { entry.append(stream_, entry.grid_for(range, call), {.given = arguments}, call); });
    }
  } catch (const hetero::Error& error) {
    throw L0Exception{error};
  }

  /// The barrier comes after the command, so that what the user appends through `handle` follows it too.
  template <std::invocable Append>
  void append(const Call& call, const Append& command) {
    if (closed_) {
      call.fail(hetero::Errc::invalid_state, "the list's submission failed; it can only be submitted again");
    }
    command();
    stream_.fence(call);
  }

  hetero::detail::ze::DeviceRef device_;
  std::vector<hetero::level_zero::Kernel> kernels_;  // that the list refers to
  hetero::detail::ze::Stream stream_;
  bool closed_ = false;  // stays set if a submission fails, which can then be repeated
};

}  // namespace l0
// NOLINTEND(readability-identifier-naming)
