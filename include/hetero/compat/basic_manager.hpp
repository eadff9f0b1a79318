// The memory calls of L0Manager, over any backend.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/compat/exception.hpp>
#include <hetero/core/buffer.hpp>
#include <hetero/core/manager.hpp>
#include <map>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): the names are those that existing code calls
namespace l0 {

/// Safe from any thread. Each device runs its copies and fills in the order of the calls. Devices that are neither a
/// GPU nor a CPU are left out, and memory that was never freed goes with the manager.
template <hetero::Backend B>
class BasicManager {
  using Site = hetero::detail::Site;
  using Call = hetero::detail::Call;

 public:
  BasicManager(Site site = {}) : BasicManager{typename B::Options{}, site} {}

  explicit BasicManager(const typename B::Options& options, Site site = {}) {
    hetero::detail::compat::translating_errors([&] {
      const hetero::Manager<B> manager{options, site};
      for (std::size_t index = 0; index < manager.device_count(); ++index) {
        if (const auto device = manager.device(index); device.properties().type != hetero::DeviceType::other) {
          devices_.push_back(device);
          lists_.push_back(device.create_command_list({}, site));
        }
      }
      if (devices_.empty()) {
        Call{"L0Manager", site}.fail(hetero::Errc::no_device, "none of ", manager.device_count(), " devices is a GPU");
      }
    });
  }

  BasicManager(const BasicManager&) = delete;
  BasicManager& operator=(const BasicManager&) = delete;
  virtual ~BasicManager() = default;

  int getDeviceCount() const noexcept { return static_cast<int>(devices_.size()); }
  std::size_t getTotalMem(int device, Site site = {}) const {
    return at(device, {"getTotalMem", site}).memory_stats().capacity;
  }

  std::size_t getMaxAllocationSize(int device, Site site = {}) const {
    const auto& chosen = at(device, {"getMaxAllocationSize", site});
    return std::min(chosen.properties().max_allocation, chosen.memory_stats().capacity);
  }

  /// The unit in which callers lay out their buffers, and to which allocations are aligned.
  std::size_t getPageSize(int device, Site site = {}) const {
    at(device, {"getPageSize", site});
    return page_size;
  }

  /// Only checks the index: no device is ever current.
  void setContext(int device, Site site = {}) const { at(device, {"setContext", site}); }

  /// 0 bytes give null.
  std::int8_t* allocateDeviceMem(std::size_t bytes, int device, Site site = {}) {
    return allocate(on_devices_, at(device, {"allocateDeviceMem", site}), bytes, site);
  }

  std::int8_t* allocatePinnedHostMem(std::size_t bytes, Site site = {}) {
    return allocate(pinned_, devices_[0], bytes, site);
  }

  /// Null is ignored. A copy that is still running keeps the memory until it ends.
  void freeDeviceMem(std::int8_t* memory, Site site = {}) {
    if (!release(on_devices_, memory) && !free_foreign(memory, {"freeDeviceMem", site})) {
      fail_to_free(memory, {"freeDeviceMem", site});
    }
  }

  void freePinnedHostMem(std::int8_t* memory, Site site = {}) {
    if (!release(pinned_, memory)) {
      fail_to_free(memory, {"freePinnedHostMem", site});
    }
  }

  /// `source` must stay as it is until `synchronizeStream`, or a blocking call on the same device, has returned.
  void copyHostToDeviceAsync(std::int8_t* destination, const std::int8_t* source, std::size_t bytes, int device,
                             Site site = {}) {
    const Call call{"copyHostToDeviceAsync", site};
    append(device, call, [&](List& list) {
      list.copy(span_at(destination, bytes, device, call), host_span(source, bytes, call), site);
    });
  }

  void copyHostToDevice(std::int8_t* destination, const std::int8_t* source, std::size_t bytes, int device,
                        Site site = {}) {
    const Call call{"copyHostToDevice", site};
    run(device, call, [&](List& list) {
      list.copy(span_at(destination, bytes, device, call), host_span(source, bytes, call), site);
    });
  }

  void copyDeviceToHost(std::int8_t* destination, const std::int8_t* source, std::size_t bytes, int device,
                        Site site = {}) {
    const Call call{"copyDeviceToHost", site};
    run(device, call, [&](List& list) {
      list.copy(host_span(destination, bytes, call), span_at(source, bytes, device, call), site);
    });
  }

  void copyDeviceToDevice(std::int8_t* destination, const std::int8_t* source, std::size_t bytes,
                          int destination_device, int source_device, Site site = {}) {
    const Call call{"copyDeviceToDevice", site};
    synchronizeStream(source_device, site);
    run(destination_device, call, [&](List& list) {
      list.copy(span_at(destination, bytes, destination_device, call), span_at(source, bytes, source_device, call),
                site);
    });
  }

  void setDeviceMem(std::int8_t* memory, unsigned char value, std::size_t bytes, int device, Site site = {}) {
    const Call call{"setDeviceMem", site};
    run(device, call,
        [&](List& list) { list.fill(span_at(memory, bytes, device, call), static_cast<std::int8_t>(value), site); });
  }

  void zeroDeviceMem(std::int8_t* memory, std::size_t bytes, int device, Site site = {}) {
    setDeviceMem(memory, 0, bytes, device, site);
  }

  void synchronizeStream(int device, Site site = {}) const {
    run(device, {"synchronizeStream", site}, [](List& /*list*/) {});
  }

  void synchronizeDevices(Site site = {}) const {
    for (int device = 0; device < getDeviceCount(); ++device) {
      synchronizeStream(device, site);
    }
    synchronize_queues({"synchronizeDevices", site});
  }

 protected:
  const std::vector<hetero::Device<B>>& devices() const noexcept { return devices_; }

  /// For device memory that this class did not allocate. Returns whether it was freed.
  virtual bool free_foreign(std::int8_t* /*memory*/, const Call& /*call*/) { return false; }

  /// For work that did not come through this class.
  virtual void synchronize_queues(const Call& /*call*/) const {}

 private:
  using List = hetero::CommandList<B>;
  template <template <class> class Buffer>
  using Owners = std::map<const std::int8_t*, Buffer<std::int8_t>>;

  static constexpr std::size_t page_size = 4096;

  const hetero::Device<B>& at(int device, const Call& call) const {
    if (device < 0 || device >= getDeviceCount()) {
      throw L0Exception{call.error(hetero::Errc::out_of_range,
                                   hetero::detail::concat("there is no device ", device, " among ", devices_.size()))};
    }
    return devices_[static_cast<std::size_t>(device)];
  }

  template <class Buffer>
  std::int8_t* allocate(std::map<const std::int8_t*, Buffer>& owners, const hetero::Device<B>& device,
                        std::size_t bytes, Site site) {
    if (bytes == 0) {
      return nullptr;
    }
    auto buffer = hetero::detail::compat::translating_errors(
        [&] { return Buffer{device, bytes, {.alignment = page_size}, site}; });
    std::int8_t* memory = buffer.data();
    const std::lock_guard lock{mutex_};
    owners.emplace(memory, std::move(buffer));
    if (hetero::detail::Observer* watching = observer()) {
      watching->lent(memory);
    }
    return memory;
  }

  template <class Buffer>
  bool release(std::map<const std::int8_t*, Buffer>& owners, const std::int8_t* memory) {
    std::unique_lock lock{mutex_};
    const auto freed_outside_lock = owners.extract(memory);
    lock.unlock();
    if (hetero::detail::Observer* watching = observer(); watching != nullptr && !freed_outside_lock.empty()) {
      watching->returned(memory);
    }
    return memory == nullptr || !freed_outside_lock.empty();
  }

  hetero::detail::Observer* observer() const {
    return hetero::detail::Access::state(devices_[0], Call{"L0Manager", {}})->manager->runtime()->observer;
  }

  [[noreturn]] static void fail_to_free(const void* memory, const Call& call) {
    using namespace hetero::detail;
    throw L0Exception{
        call.error(hetero::Errc::invalid_argument,
                   concat(Hex{address_of(memory)}, " is not the start of a live allocation of this kind"))};
  }

  /// Under the lock. Memory that was allocated here is checked against its bounds; any other is taken on trust.
  hetero::DeviceSpan<std::int8_t> span_at(const std::int8_t* memory, std::size_t bytes, int device, const Call& call) {
    if (auto owner = on_devices_.upper_bound(memory); owner != on_devices_.begin()) {
      auto& [start, buffer] = *--owner;
      const std::size_t offset = hetero::detail::address_of(memory) - hetero::detail::address_of(start);
      if (offset < buffer.size()) {
        return buffer.subspan(offset, std::min(bytes, std::dynamic_extent - 1), call.site);
      }
    }
    return {at(device, call), const_cast<std::int8_t*>(memory), bytes, call.site};
  }

  template <class Byte>
  static std::span<Byte> host_span(Byte* memory, std::size_t bytes, const Call& call) {
    if (memory == nullptr && bytes != 0) {
      call.fail(hetero::Errc::invalid_argument, "the host pointer is null");
    }
    return {memory, bytes};
  }

  template <std::invocable<List&> Body>
  void append(int device, const Call& call, const Body& body) const {
    at(device, call);
    const std::lock_guard lock{mutex_};
    hetero::detail::compat::translating_errors([&] { body(lists_[static_cast<std::size_t>(device)]); });
  }

  /// Waits outside the lock, so that one thread's long copy holds up no other device.
  template <std::invocable<List&> Body>
  void run(int device, const Call& call, const Body& body) const {
    hetero::Event done;
    append(device, call, [&](List& list) {
      body(list);
      done = list.record_event(call.site);
    });
    try {
      done.wait(call.site);
    } catch (const hetero::Error& error) {
      append(device, call, [&](List& list) { list.synchronize(call.site); });  // which lets the list work again
      throw L0Exception{error};
    }
  }

  std::vector<hetero::Device<B>> devices_;
  mutable std::mutex mutex_;  // guards what follows
  mutable std::vector<List> lists_;
  Owners<hetero::Buffer> on_devices_;
  Owners<hetero::HostBuffer> pinned_;
};

}  // namespace l0
// NOLINTEND(readability-identifier-naming)
