// The memory calls of L0Manager, over any backend.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <hetero/compat/exception.hpp>
#include <hetero/detail/memory/device_state.hpp>
#include <hetero/hetero.hpp>
#include <map>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): the names are those that existing code calls
namespace l0 {

/// Safe from any thread. Each device runs its copies and fills in the order of the calls. Devices that are neither a
/// GPU nor a CPU are left out, and memory that was never freed goes with the manager.
///
/// Every error is an `L0Exception`. A call that takes a device's index throws `out_of_range` if there is no such
/// device. A copy or a fill throws `out_of_range` if it leaves its allocation, and `invalid_argument` for a null
/// pointer unless it has 0 bytes. One that blocks also throws any failure of the device's earlier work.
template <hetero::Backend B>
class BasicManager {
  using Site = hetero::detail::Site;
  using Call = hetero::detail::Call;
  using Kind = hetero::detail::MemoryKind;
  using List = hetero::CommandList<B>;

 public:
  /// Throws what `hetero::Manager<B>` does, and `no_device` if no device is left.
  BasicManager(Site site = {}) : BasicManager{typename B::Options{}, site} {}

  /// The same, with options.
  explicit BasicManager(const typename B::Options& options, Site site = {}) try {
    const hetero::Manager<B> manager{options, site};
    for (const hetero::Device<B>& device : manager.devices()) {
      if (device.properties().type != hetero::DeviceType::other) {
        devices_.push_back(device);
        lists_.push_back(device.create_command_list({}, site));
      }
    }
    if (devices_.empty()) {
      Call{"L0Manager", site}.fail(hetero::Errc::no_device, "none of ", manager.device_count(), " devices is a GPU");
    }
  } catch (const hetero::Error& error) {
    throw L0Exception{error};
  }

  BasicManager(const BasicManager&) = delete;
  BasicManager& operator=(const BasicManager&) = delete;
  virtual ~BasicManager() = default;

  /// At least 1.
  int getDeviceCount() const noexcept { return static_cast<int>(devices_.size()); }

  /// In bytes, after `memory_limit`.
  std::size_t getTotalMem(int device, Site site = {}) const {
    return at(device, {"getTotalMem", site}).memory_stats().capacity;
  }

  /// In bytes, for an empty device.
  std::size_t getMaxAllocationSize(int device, Site site = {}) const {
    const auto& chosen = at(device, {"getMaxAllocationSize", site});
    return std::min(chosen.properties().max_allocation, chosen.memory_stats().capacity);
  }

  /// The unit in which callers lay out their buffers, and to which allocations are aligned.
  std::size_t getPageSize(int device, Site site = {}) const {
    at(device, {"getPageSize", site});
    return page_bytes;
  }

  /// Only checks the index: no device is ever current.
  void setContext(int device, Site site = {}) const { at(device, {"setContext", site}); }

  /// From the device's pool. 0 bytes give null. Throws `out_of_memory`.
  std::int8_t* allocateDeviceMem(std::size_t bytes, int device, Site site = {}) {
    return allocate(Kind::device, bytes, device, {"allocateDeviceMem", site});
  }

  /// The same, from the pinned pool of device 0.
  std::int8_t* allocatePinnedHostMem(std::size_t bytes, Site site = {}) {
    return allocate(Kind::pinned, bytes, 0, {"allocatePinnedHostMem", site});
  }

  /// Null is ignored, and any other pointer that does not start a live device allocation is `invalid_argument`. A copy
  /// that is still running keeps the memory until it ends.
  void freeDeviceMem(std::int8_t* memory, Site site = {}) { release(Kind::device, memory, {"freeDeviceMem", site}); }

  /// The same, for pinned memory.
  void freePinnedHostMem(std::int8_t* memory, Site site = {}) {
    release(Kind::pinned, memory, {"freePinnedHostMem", site});
  }

  /// `source` must stay as it is until `synchronizeStream`, or a blocking call on the same device, has returned.
  void copyHostToDeviceAsync(std::int8_t* destination, const std::int8_t* source, std::size_t bytes, int device,
                             Site site = {}) {
    const Call call{"copyHostToDeviceAsync", site};
    append(device, call, [&](List& list) {
      list.copy(span_at(destination, bytes, device, call), host_span(source, bytes, call), site);
    });
  }

  /// Blocks.
  void copyHostToDevice(std::int8_t* destination, const std::int8_t* source, std::size_t bytes, int device,
                        Site site = {}) {
    const Call call{"copyHostToDevice", site};
    run(device, call, [&](List& list) {
      list.copy(span_at(destination, bytes, device, call), host_span(source, bytes, call), site);
    });
  }

  /// Blocks.
  void copyDeviceToHost(std::int8_t* destination, const std::int8_t* source, std::size_t bytes, int device,
                        Site site = {}) {
    const Call call{"copyDeviceToHost", site};
    run(device, call, [&](List& list) {
      list.copy(host_span(destination, bytes, call), span_at(source, bytes, device, call), site);
    });
  }

  /// Blocks, and follows the earlier work of both devices. Throws `overlap` if the ranges do.
  void copyDeviceToDevice(std::int8_t* destination, const std::int8_t* source, std::size_t bytes,
                          int destination_device, int source_device, Site site = {}) {
    const Call call{"copyDeviceToDevice", site};
    synchronizeStream(source_device, site);
    run(destination_device, call, [&](List& list) {
      list.copy(span_at(destination, bytes, destination_device, call), span_at(source, bytes, source_device, call),
                site);
    });
  }

  /// Blocks.
  void setDeviceMem(std::int8_t* memory, unsigned char value, std::size_t bytes, int device, Site site = {}) {
    const Call call{"setDeviceMem", site};
    run(device, call,
        [&](List& list) { list.fill(span_at(memory, bytes, device, call), static_cast<std::int8_t>(value), site); });
  }

  /// Blocks.
  void zeroDeviceMem(std::int8_t* memory, std::size_t bytes, int device, Site site = {}) {
    setDeviceMem(memory, 0, bytes, device, site);
  }

  /// Waits for the device's copies, and throws their failure.
  void synchronizeStream(int device, Site site = {}) const {
    run(device, {"synchronizeStream", site}, [](List& /*list*/) {});
  }

  /// The same for every device. An `L0Manager` also waits for each device's `command_queue()`.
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
  using Blocks = std::map<std::int8_t*, hetero::detail::OwnedBlock, std::less<>>;

  static constexpr std::size_t page_bytes = 4096;

  const hetero::Device<B>& at(int device, const Call& call) const {
    if (device < 0 || device >= getDeviceCount()) {
      throw L0Exception{call.error(hetero::Errc::out_of_range,
                                   hetero::detail::concat("there is no device ", device, " among ", devices_.size()))};
    }
    return devices_[static_cast<std::size_t>(device)];
  }

  std::int8_t* allocate(Kind kind, std::size_t bytes, int device, const Call& call) try {
    const auto& state = hetero::detail::Access::state(at(device, call), call);
    if (bytes == 0) {
      return nullptr;
    }
    hetero::detail::OwnedBlock block = hetero::detail::allocate(*state, {kind, bytes, page_bytes}, call);
    const std::lock_guard lock{mutex_};
    auto* memory = reinterpret_cast<std::int8_t*>(block->data);
    const auto& kept = blocks_[memory] = std::move(block);
    state->runtime().host.memory(hetero::detail::MemoryEvent::raw, {kept->data});
    return memory;
  } catch (const hetero::Error& error) {
    throw L0Exception{error};
  }

  void release(Kind kind, std::int8_t* memory, const Call& call) try {
    std::unique_lock lock{mutex_};
    const auto found = blocks_.find(memory);
    const auto entry =
        found != blocks_.end() && found->second->kind == kind ? blocks_.extract(found) : Blocks::node_type{};
    lock.unlock();
    if (entry) {
      entry.mapped()->pool->runtime().host.memory(hetero::detail::MemoryEvent::returned, {entry.mapped()->data});
    } else if (memory != nullptr && (kind != Kind::device || !free_foreign(memory, call))) {
      call.fail(hetero::Errc::invalid_argument, hetero::detail::Hex{hetero::detail::address_of(memory)},
                " is not the start of a live allocation of this kind");
    }
  } catch (const hetero::Error& error) {
    throw L0Exception{error};
  }

  template <class Byte>
  static std::span<Byte> host_span(Byte* memory, std::size_t bytes, const Call& call) {
    if (memory == nullptr && bytes != 0) {
      call.fail(hetero::Errc::invalid_argument, "the host pointer is null");
    }
    return {memory, bytes};
  }

  /// Under the lock. Device memory that was allocated here is checked against its bounds; any other is taken on trust.
  hetero::DeviceSpan<std::int8_t> span_at(const std::int8_t* memory, std::size_t bytes, int device, const Call& call) {
    if (auto found = blocks_.upper_bound(memory); found != blocks_.begin()) {
      const auto& [start, block] = *--found;
      const std::size_t offset = hetero::detail::address_of(memory) - hetero::detail::address_of(start);
      if (offset < block->bytes && block->kind == Kind::device) {
        const hetero::detail::MemorySpan<std::int8_t> whole{start, block->bytes, block.get(), block->generation.load()};
        return hetero::detail::Access::make<hetero::DeviceSpan<std::int8_t>>(
            whole.subview(offset, std::min(bytes, std::dynamic_extent - 1), call));
      }
    }
    return {at(device, call), const_cast<std::int8_t*>(memory), bytes, call.site};
  }

  /// Gives the device's list to `body`, under the lock.
  template <std::invocable<List&> Body>
  auto append(int device, const Call& call, const Body& body) const try {
    at(device, call);
    const std::lock_guard lock{mutex_};
    return body(lists_[static_cast<std::size_t>(device)]);
  } catch (const hetero::Error& error) {
    throw L0Exception{error};
  }

  /// The same, and then waits: outside the lock, so that one thread's long copy holds up no other device.
  template <std::invocable<List&> Body>
  void run(int device, const Call& call, const Body& body) const {
    const hetero::Event done = append(device, call, [&](List& list) {
      body(list);
      return list.record_event(call.site);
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
  Blocks blocks_;
};

}  // namespace l0
// NOLINTEND(readability-identifier-naming)
