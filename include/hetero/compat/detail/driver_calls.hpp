// What the L0Manager interface asks straight of the driver: memory, queues, and lists that wait to be submitted.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/backends/gpu/module_launch.hpp>
#include <hetero/backends/gpu/wait_out.hpp>
#include <hetero/backends/level_zero/detail/entry_point.hpp>
#include <hetero/backends/level_zero/native.hpp>
#include <hetero/compat/detail/errors.hpp>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace hetero::detail::compat {

inline void check_result(ze_result_t result, const char* expression, Site site = {}) {
  if (result != ZE_RESULT_SUCCESS) {
    throw l0::L0Exception{Call{expression, site}.error(ze::code_of(result), concat("returned ", Hex{result}), result)};
  }
}

/// Keeps a device's driver alive, for the objects that are destroyed through it.
struct DeviceRef {
  const ze::Device* operator->() const noexcept { return native; }

  /// Not from the pool, whose idle blocks it frees if memory is short.
  void* allocate(std::size_t bytes, const Call& call) const {
    void* memory = native->allocate_unaligned(MemoryKind::device, bytes, call);
    if (memory == nullptr) {
      device.trim();
      memory = native->allocate_unaligned(MemoryKind::device, bytes, call);
    }
    if (memory == nullptr) {
      call.fail(Errc::out_of_memory, "device ", device.index(), " has no room for ", bytes, " bytes");
    }
    return memory;
  }

  /// Returns false unless `memory` starts one of the driver's allocations on this device, which no pool holds.
  bool free(void* memory, const Call& call) const {
    const ze::DriverContext& driver = *native->driver;
    if (Access::state(device, call)->memory->addresses().covers(memory) ||
        driver.place_of(memory, call).device != native->handle) {
      return false;
    }
    void* start = nullptr;
    driver.api.zeMemGetAddressRange(call, driver.context, memory, &start, nullptr);
    if (start == memory) {
      driver.api.zeMemFree(call, driver.context, memory);
    }
    return start == memory;
  }

  Device<LevelZero> device;
  const ze::Device* native = &ze::Device::of(*Access::state(device, Call{}));
};

/// Safe from any thread.
struct DriverQueue {
  DriverQueue(const Device<LevelZero>& on, const Call& call) : device{on} {
    const auto desc = ze::queue_desc(device->compute_group);
    const ze::Api& api = device->api();
    handle = create(api, api.zeCommandQueueCreate, api.zeCommandQueueDestroy, call, device->driver->context,
                    device->handle, &desc);
  }

  /// Runs `list`, unless it is null, and waits for all of the queue's work.
  void run(ze_command_list_handle_t list, const Call& call) {
    const std::lock_guard lock{mutex};
    if (list != nullptr) {
      device->api().zeCommandQueueExecuteCommandLists(call, handle.get(), 1, &list, nullptr);
    }
    const auto wait = [&] { device->api().zeCommandQueueSynchronize(call, handle.get(), UINT64_MAX); };
    try {
      wait();
    } catch (...) {
      gpu::wait_out(wait);  // as the caller may now free the memory
      throw;
    }
  }

  DeviceRef device;
  ze::Owned<ze_command_queue_handle_t> handle;
  std::mutex mutex;
};

/// The address of a kernel's argument. If its type says nothing of the value, that is taken to be what the kernel
/// wants.
struct ArgumentAddress {
  template <class T>
  ArgumentAddress(T* address) noexcept : value{static_cast<const void*>(address)} {
    if constexpr (!std::is_void_v<T>) {
      typed = address != nullptr ? std::optional{gpu::argument_for(*address)} : std::nullopt;
    }
  }
  ArgumentAddress(const gpu::Argument& argument) noexcept : value{argument.value}, typed{argument} {}

  const void* value;
  std::optional<gpu::Argument> typed;
};

/// One thread at a time uses it.
class DriverList {
 public:
  DriverList(const Device<LevelZero>& device, const Call& call)
      : device_{device}, stream_{ze::Stream::regular(*device_.native, device_->compute_group, call)} {}

  ze_command_list_handle_t handle() const noexcept { return stream_.handle(); }

  void copy(void* to, const void* from, std::size_t bytes, const Call& call) {
    if (bytes == 0) {
      return;
    }
    for (const void* memory : {static_cast<const void*>(to), from}) {
      if (memory == nullptr || !device_->reaches(device_->driver->place_of(memory, call).device)) {
        call.fail(Errc::invalid_argument, "the address ", Hex{address_of(memory)},
                  " is null, or on a device that the list's cannot reach; use copyDeviceToDevice");
      }
    }
    if (intersect(to, bytes, from, bytes)) {
      call.fail(Errc::overlap, "the two ranges of ", bytes, " bytes overlap");
    }
    append(call, [&] { stream_.copy(CopyShape::contiguous(to, from, bytes), call); });
  }

  void launch(const level_zero::Kernel* kernel, const Index3& groups, const std::vector<ArgumentAddress>& addresses,
              const Call& call) {
    if (kernel == nullptr) {
      call.fail(Errc::invalid_argument, "the kernel is null");
    }
    const auto& entry = *Access::state(*kernel, call)->entry;
    std::vector<gpu::Argument> arguments;
    for (const auto parameters = entry.parameters(); const auto& [value, typed] : addresses) {
      const gpu::Parameter wanted =
          arguments.size() < parameters.size() ? parameters[arguments.size()] : gpu::Parameter{};
      arguments.push_back(typed.value_or(gpu::Argument{wanted.kind, wanted.bytes, value}));
    }
    entry.check_launch(*device_.native, {.given = arguments}, call);
    const auto [x, y, z] = entry.group_size();
    if (const Index3 range{x * groups.x, y * groups.y, z * groups.z}; range.x != 0 && range.y != 0 && range.z != 0) {
      kernels_.push_back(*kernel);
      append(call, [&] { entry.append(stream_, entry.grid_for(range, call), {.given = arguments}, call); });
    }
  }

  void submit(DriverQueue& queue, const Call& call) {
    if (queue.device.native != device_.native) {
      call.fail(Errc::invalid_argument, "the queue belongs to another device than the list");
    }
    if (!std::exchange(closed_, true)) {
      device_->api().zeCommandListClose(call, handle());
    }
    queue.run(handle(), call);
    device_->api().zeCommandListReset(call, handle());
    closed_ = false;
    kernels_.clear();
  }

 private:
  /// The barrier comes after the command, so that what the user appends through `handle` follows it too.
  template <std::invocable Append>
  void append(const Call& call, const Append& command) {
    if (closed_) {
      call.fail(Errc::invalid_state, "the list's submission failed; it can only be submitted again");
    }
    command();
    stream_.fence(call);
  }

  DeviceRef device_;
  std::vector<level_zero::Kernel> kernels_;  // that the list refers to
  ze::Stream stream_;
  bool closed_ = false;  // stays set if a submission fails, which can then be repeated
};

}  // namespace hetero::detail::compat
