// What every GPU has in common, and the primitives that its backend supplies.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/backends/gpu/arguments.hpp>
#include <hetero/backends/gpu/peers.hpp>
#include <hetero/detail/backend/contract.hpp>
#include <hetero/detail/memory/device_state.hpp>
#include <hetero/kernel/detail/code.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <source_location>
#include <string>

namespace hetero::detail::gpu {

class EntryPoint;
class Stream;

/// Safe from any thread.
class Device : public DevicePort {
 public:
  /// Where a pointer leads. The device can reach the first two. `unknown` is pageable memory, or another driver's.
  enum class Location { reachable, pinned, other_device, unknown };

  static bool reaches(Location where) noexcept { return where == Location::reachable || where == Location::pinned; }

  /// `remedy` is for memory that no device has.
  [[noreturn]] static void refuse_pointer(const std::string& what, const void* pointer, Location where,
                                          std::size_t device, const char* remedy, const Call& call) {
    const bool elsewhere = where == Location::other_device;
    call.fail(Errc::invalid_argument, what, ", at ", Hex{address_of(pointer)}, ", is ",
              elsewhere ? "on a device" : "pageable or another driver's memory", " that device ", device,
              " cannot reach", elsewhere ? "" : remedy);
  }

  static Device& of(const DeviceState& device) noexcept { return static_cast<Device&>(device.port()); }
  static const Device& of(const Allocation& block) noexcept { return static_cast<const Device&>(block.pool->port()); }

  /// Whether a fill or a kernel can use the block, which may be null.
  bool can_address(const Allocation* block) const noexcept {
    return of_gpu(block) && (&of(*block) == this || (of(*block).driver_ == driver_ && can_address_remote(*block)));
  }

  /// A copy takes any host memory too.
  bool can_copy(const Allocation* block) const noexcept { return on_host(block) || can_address(block); }

  static bool on_host(const Allocation* block) noexcept { return !of_gpu(block) || block->kind == MemoryKind::pinned; }

  /// Whether this device's memory of that kind lies in the host's.
  bool is_pinned(MemoryKind kind) const noexcept {
    return kind == MemoryKind::pinned || (kind == MemoryKind::shared && !shares_by_paging);
  }

  /// The kernel cache: builds the module of `code` unless an earlier call has succeeded. A build holds up only those
  /// who want the same module.
  std::shared_ptr<const EntryPoint> kernel_of(const DeviceState& owner, const KernelCode& code,
                                              std::source_location site) {
    return cached(code.digest, [&] { return build(owner, code, {concat("launch of ", code.name).c_str(), site}); });
  }

  /// The kernel of mover.hpp, for a unit of 1, 4 or 8 bytes. Null if it could not be built, which is tried once.
  std::shared_ptr<const EntryPoint> mover(const DeviceState& owner, unsigned unit) noexcept try {
    const auto build_it = [&] {
      const std::string module = mover_module(unit);
      const ConstantArray<std::byte> bytes{reinterpret_cast<const std::byte*>(module.data()), module.size()};
      KernelCode code{};
      code.modules = {bytes, bytes};
      return build(owner, code, {"move", {}});
    };
    return cached(unit, [&] { return std::exchange(mover_tried_[unit], true) ? nullptr : build_it(); });
  } catch (...) {
    return nullptr;
  }

  /// How many of the pool's blocks the driver has been given back.
  std::size_t frees() const noexcept { return frees_.load(); }

  /// Drivers ignore or refuse a large alignment, so it is met by padding when the first address will not do.
  void* allocate(MemoryKind kind, std::size_t bytes, std::size_t alignment, const Call& call) final {
    std::byte* memory = allocate_unaligned(kind, bytes, call);
    if (address_of(memory) % alignment != 0) {
      free(memory, kind, bytes, alignment);
      memory = allocate_unaligned(kind, bytes + alignment, call);
    }
    return memory + (-address_of(memory) % alignment);
  }

  void free(void* memory, MemoryKind kind, std::size_t /*bytes*/, std::size_t /*alignment*/) noexcept final {
    ++frees_;
    release(memory, kind);
  }

  /// Pinned memory that no pool counts. It must not outlive the device.
  std::shared_ptr<std::byte[]> allocate_staging(std::size_t bytes, const Call& call) const {
    std::byte* memory = allocate_unaligned(MemoryKind::pinned, bytes, call);
    if (memory == nullptr) {
      call.fail(Errc::out_of_memory, "the driver has no room for ", bytes, " bytes of pinned memory to stage through");
    }
    return {memory, [this](std::byte* start) { release(start, MemoryKind::pinned); }};
  }

  DeviceProperties properties() const final { return properties_; }
  std::unique_ptr<Engine> open_engine(const DeviceState& owner, const ListOptions& options, const Call& call) final;
  std::unique_ptr<PreparedLaunch> prepare(const LaunchRequest& request) final;
  void close() noexcept final { cache_.clear(); }

  /// The start of a driver's allocation, or null if memory is short.
  virtual std::byte* allocate_unaligned(MemoryKind kind, std::size_t bytes, const Call& call) const = 0;
  /// Frees the allocation that `memory` lies in.
  virtual void release(void* memory, MemoryKind kind) const noexcept = 0;
  /// On a device without a copy engine, `copy_engine` makes no difference.
  virtual std::unique_ptr<Stream> open_stream(bool copy_engine, const Call& call) const = 0;
  virtual Location locate(const void* pointer, const Call& call) const = 0;

  // The backend's constructor sets these.
  Limits limits{};
  bool has_copy_engine = false;
  /// Whether large copies to and from pageable memory go through pinned memory of our own.
  bool stages_pageable = false;
  /// Otherwise shared memory is pinned memory.
  bool shares_by_paging = true;
  /// Whether a kernel's atomics work on pinned memory.
  bool host_atomics = false;

 protected:
  /// Devices that are given the same `driver` are of one class, and may be able to use each other's memory.
  explicit Device(const void* driver) noexcept : driver_{driver} {}

  DeviceProperties properties_{};
  mutable Peers peers_;

 private:
  struct CachedKernel {
    std::mutex mutex;
    std::shared_ptr<const EntryPoint> entry;
  };

  template <std::invocable Build>
  std::shared_ptr<const EntryPoint> cached(std::uint64_t digest, const Build& make) {
    std::unique_lock cache_lock{cache_mutex_};
    CachedKernel& kernel = cache_[digest];
    cache_lock.unlock();
    const std::lock_guard lock{kernel.mutex};
    return kernel.entry ? kernel.entry : kernel.entry = make();
  }

  virtual std::string mover_module(unsigned unit) const = 0;
  /// `block` is of another device of the same driver.
  virtual bool can_address_remote(const Allocation& block) const noexcept = 0;
  /// The only kernel of the module in this device's format. `owner` is this device.
  virtual std::shared_ptr<const EntryPoint> build(const DeviceState& owner, const KernelCode& code,
                                                  const Call& call) const = 0;

  const void* driver_;
  std::array<bool, 9> mover_tried_{};  // by unit; each under its kernel's lock
  std::atomic<std::size_t> frees_{0};
  std::mutex cache_mutex_;
  std::map<std::uint64_t, CachedKernel> cache_;  // by digest
};

}  // namespace hetero::detail::gpu
