// Pinned host memory for standard containers.
#pragma once

#include <cstddef>
#include <hetero/core/any_device.hpp>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/core/raw_memory.hpp>
#include <memory>
#include <memory_resource>

namespace hetero {

/// Allocates from a device's pinned pool, and throws `Error` if it cannot. Like any memory resource, it must outlive
/// its containers. A command keeps their memory alive, as it does a `HostBuffer`'s. Safe from any thread. Two of one
/// device are equal, where there is RTTI to tell.
class PinnedResource final : public std::pmr::memory_resource {
 public:
  /// Allocating from it throws `invalid_state`.
  PinnedResource() = default;

  /// Throws `invalid_state` if `device` is empty.
  explicit PinnedResource(const AnyDevice& device, detail::Site site = {})
      : device_{detail::Access::state(device, detail::Call{"PinnedResource", site})}, site_{site} {}

 private:
  detail::Call call() const noexcept { return {"PinnedResource", site_}; }

  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    return detail::allocate_raw(*detail::usable(device_, call()), detail::MemoryKind::pinned, bytes, alignment, call());
  }

  void do_deallocate(void* memory, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    if (!detail::free_raw(*device_, memory)) {
      call().fail(Errc::invalid_argument, detail::Hex{detail::address_of(memory)}, " was not allocated here");
    }
  }

  bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override {
#if defined(__cpp_rtti)
    const auto* pinned = dynamic_cast<const PinnedResource*>(&other);
    return pinned != nullptr && pinned->device_ == device_;
#else
    return this == &other;
#endif
  }

  std::shared_ptr<detail::DeviceState> device_;
  detail::Site site_;
};

}  // namespace hetero
