// The state behind l0::BasicManager: a list for each device, and the buffers that the program holds as pointers.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/compat/detail/errors.hpp>
#include <hetero/core/buffer.hpp>
#include <hetero/core/manager.hpp>
#include <hetero/detail/memory/device_state.hpp>
#include <map>
#include <mutex>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

namespace hetero::detail::compat {

inline constexpr std::size_t allocation_alignment = 4096;

template <class Byte>
std::span<Byte> host_span(Byte* memory, std::size_t bytes, const Call& call) {
  if (memory == nullptr && bytes != 0) {
    call.fail(Errc::invalid_argument, "the host pointer is null");
  }
  return {memory, bytes};
}

[[noreturn]] inline void fail_to_free(const void* memory, const Call& call) {
  throw l0::L0Exception{call.error(
      Errc::invalid_argument, concat(Hex{address_of(memory)}, " is not the start of a live allocation of this kind"))};
}

/// Safe from any thread. It throws `l0::L0Exception`, but for the constructor and `span_at`.
template <Backend B>
class MemoryCalls {
 public:
  MemoryCalls(const Manager<B>& manager, const Call& call) {
    for (const Device<B>& device : manager.devices()) {
      if (device.properties().type != DeviceType::other) {
        devices.push_back(device);
        lists_.push_back(device.create_command_list({}, call.site));
      }
    }
    if (devices.empty()) {
      call.fail(Errc::no_device, "none of ", manager.device_count(), " devices is a GPU");
    }
  }

  const Device<B>& at(int device, const Call& call) const {
    if (device < 0 || !std::cmp_less(device, devices.size())) {
      throw l0::L0Exception{
          call.error(Errc::out_of_range, concat("there is no device ", device, " among ", devices.size()))};
    }
    return devices[static_cast<std::size_t>(device)];
  }

  /// `Owner` is a `Buffer` or a `HostBuffer` of bytes.
  template <template <class> class Owner>
  std::int8_t* allocate(const Device<B>& device, std::size_t bytes, Site site) {
    if (bytes == 0) {
      return nullptr;
    }
    auto buffer = translating_errors(
        [&] { return Owner<std::int8_t>{device, bytes, {.alignment = allocation_alignment}, site}; });
    std::int8_t* memory = buffer.data();
    const std::lock_guard lock{mutex_};
    std::get<Owners<Owner>>(owners_).emplace(memory, std::move(buffer));
    tell_tools(MemoryEvent::raw, memory);
    return memory;
  }

  /// Returns false if `memory` is neither null nor the start of an `Owner`.
  template <template <class> class Owner>
  bool free(std::int8_t* memory) {
    std::unique_lock lock{mutex_};
    const auto freed_outside_lock = std::get<Owners<Owner>>(owners_).extract(memory);
    lock.unlock();
    if (freed_outside_lock) {
      tell_tools(MemoryEvent::returned, memory);
    }
    return memory == nullptr || freed_outside_lock;
  }

  /// Only inside the body of `append` or `run`. Memory that was allocated here is checked against its bounds; any other
  /// is taken on trust.
  DeviceSpan<std::int8_t> span_at(const std::int8_t* memory, std::size_t bytes, int device, const Call& call) {
    auto& owners = std::get<Owners<Buffer>>(owners_);
    if (auto owner = owners.upper_bound(memory); owner != owners.begin()) {
      auto& [start, buffer] = *--owner;
      if (const std::size_t offset = address_of(memory) - address_of(start); offset < buffer.size()) {
        return buffer.subspan(offset, std::min(bytes, std::dynamic_extent - 1), call.site);
      }
    }
    return {at(device, call), const_cast<std::int8_t*>(memory), bytes, call.site};
  }

  /// Gives the device's list to `body`, under the lock.
  template <std::invocable<CommandList<B>&> Body>
  auto append(int device, const Call& call, const Body& body) {
    at(device, call);
    const std::lock_guard lock{mutex_};
    return translating_errors([&] { return body(lists_[static_cast<std::size_t>(device)]); });
  }

  /// The same, and then waits: outside the lock, so that one thread's long copy holds up no other device.
  template <std::invocable<CommandList<B>&> Body>
  void run(int device, const Call& call, const Body& body) {
    const Event done = append(device, call, [&](CommandList<B>& list) {
      body(list);
      return list.record_event(call.site);
    });
    try {
      done.wait(call.site);
    } catch (const Error& error) {
      append(device, call, [&](CommandList<B>& list) { list.synchronize(call.site); });  // which lets it work again
      throw l0::L0Exception{error};
    }
  }

  /// Fixed by the constructor.
  std::vector<Device<B>> devices;

 private:
  template <template <class> class Owner>
  using Owners = std::map<const std::int8_t*, Owner<std::int8_t>>;

  void tell_tools(MemoryEvent event, std::int8_t* memory) const {
    Access::state(devices[0], Call{"L0Manager", {}})
        ->runtime()
        .host.memory(event, {reinterpret_cast<std::byte*>(memory)});
  }

  std::mutex mutex_;  // guards what follows
  std::vector<CommandList<B>> lists_;
  std::tuple<Owners<Buffer>, Owners<HostBuffer>> owners_;
};

}  // namespace hetero::detail::compat
