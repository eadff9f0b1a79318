// Pinned host memory for standard containers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <hetero/detail/core/allocate.hpp>
#include <hetero/core/any_device.hpp>
#include <hetero/detail/core/manager_state.hpp>
#include <memory>
#include <memory_resource>

namespace hetero {

/// Allocates from a device's pinned pool, and throws `Error` if it cannot. Like any memory resource, it must outlive
/// its containers. A command keeps their memory alive, as it does a `HostBuffer`'s.
class PinnedResource final : public std::pmr::memory_resource {
 public:
  PinnedResource() = default;
  explicit PinnedResource(const AnyDevice& device, detail::Site site = {})
      : device_{detail::Access::state(device, detail::Call{"PinnedResource", site})}, site_{site} {}

 private:
  detail::Call call() const noexcept { return {"PinnedResource", site_}; }

  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    const detail::BlockRequest request{detail::MemoryKind::pinned, std::max<std::size_t>(bytes, 1), alignment};
    void* memory = detail::allocate(*detail::usable(device_, call()), request, call()).release()->data;
    if (detail::Observer* observer = device_->manager->runtime()->observer) {
      observer->lent(memory);
    }
    return memory;
  }

  void do_deallocate(void* memory, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    if (device_->manager->runtime()->process.forked()) {
      return;
    }
    const detail::OwnedBlock owner{device_->manager->block_of(memory).get()};
    if (!owner) {
      call().fail(Errc::invalid_argument, detail::Hex{detail::address_of(memory)}, " was not allocated here");
    }
    if (detail::Observer* observer = device_->manager->runtime()->observer) {
      observer->returned(memory);
    }
  }

  bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override {
    const auto* pinned = dynamic_cast<const PinnedResource*>(&other);
    return pinned != nullptr && pinned->device_ == device_;
  }

  std::shared_ptr<detail::DeviceState> device_;
  detail::Site site_;
};

}  // namespace hetero
