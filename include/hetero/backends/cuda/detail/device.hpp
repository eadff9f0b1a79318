// One device: what the driver says about it, and its memory.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/backends/cuda/detail/events.hpp>
#include <hetero/backends/gpu/device.hpp>
#include <hetero/backends/gpu/reaper.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace hetero::detail::cu {

/// By the driver's ordinals. A device that the Manager does not have is null.
using Contexts = std::vector<std::shared_ptr<const Context>>;

class Device final : public gpu::Device {
 public:
  Device(Contexts all, std::size_t ordinal, const Call& call)
      : gpu::Device{&all[ordinal]->api()}, context{all[ordinal]}, all_{std::move(all)} {
    using enum Attribute;
    const auto get = [&](Attribute which) { return attribute(api(), context->device, which, call); };
    std::array<char, 256> name{};
    std::size_t bytes = 0;
    api().cuDeviceGetName(call, name.data(), name.size() - 1, context->device);
    api().cuDeviceTotalMem_v2(call, &bytes, context->device);
    properties_ = {name.data(), DeviceType::gpu, get(multiprocessors), bytes, bytes, /*fp64=*/true};
    limits = {.grid = {{get(max_block_x), get(max_block_y), get(max_block_z)},
                       {get(max_grid_x), get(max_grid_y), get(max_grid_z)}},
              .group_items = get(max_threads_per_block),
              .local_bytes = get(max_shared_memory_per_block)};
    stages_pageable = true;
    groups_may_wait = true;
    mpi_query = "MPIX_Query_cuda_support";
    this->integrated = get(Attribute::integrated) != 0;
    longest_pitch = get(max_pitch);
    shares_by_paging = get(concurrent_managed_access) != 0;  // or the host could not touch it while any kernel runs
    host_atomics = get(host_native_atomics) != 0;
  }

  static Device& of(const DeviceState& device) noexcept { return static_cast<Device&>(device.port()); }

  static std::uint32_t attribute(const Api& api, int device, Attribute which, const Call& call) {
    int value = 0;
    api.cuDeviceGetAttribute(call, &value, which, device);
    return static_cast<std::uint32_t>(value);
  }

  const Api& api() const noexcept { return context->api(); }
  std::shared_ptr<void> make_current(const Call& call) const override {
    return std::make_shared<Current>(*context, call);
  }

  std::byte* allocate_unaligned(MemoryKind kind, std::size_t bytes, const Call& call) const override {
    const Current driver{*context, call};
    const auto attempt = [&](const auto& function, auto... flags) {
      void* memory = nullptr;
      const auto once = [&] { return function.succeeds(call, Result::out_of_memory, &memory, bytes, flags...); };
      return once() || (reaper_.finish() && once()) ? static_cast<std::byte*>(memory) : nullptr;
    };
    return is_pinned(kind)              ? attempt(driver->cuMemHostAlloc, host_portable)
           : kind == MemoryKind::shared ? attempt(driver->cuMemAllocManaged, attach_global)
                                        : attempt(driver->cuMemAlloc_v2);
  }

  void release(void* memory, MemoryKind kind) const noexcept override {
    clean_up_later([memory, pinned = is_pinned(kind)](const Api& api) {
      void* start = memory;
      auto wanted = PointerAttribute::range_start;
      void* answer = static_cast<void*>(&start);
      api.cuPointerGetAttributes.raw(1, &wanted, &answer, memory);
      (pinned ? api.cuMemFreeHost : api.cuMemFree_v2).raw(start);
    });
  }

  /// As `Context::clean_up`, on the reaper's thread: for what the driver frees only once the whole device is idle.
  template <std::invocable<const Api&> Destroy>
  void clean_up_later(const Destroy& destroy) const noexcept {
    if (!api().process.forked()) {
      reaper_.add([owner = context.get(), destroy] { owner->clean_up(destroy); });
    }
  }

  void finish_frees() noexcept override { reaper_.finish(); }

  Location locate(const void* pointer, const Call& call) const override {
    MemoryType type{};
    unsigned managed = 0;
    unsigned ordinal = 0;
    PointerAttribute wanted[]{PointerAttribute::memory_type, PointerAttribute::is_managed,
                              PointerAttribute::device_ordinal};
    void* answers[]{&type, &managed, &ordinal};
    Current(*context, call)->cuPointerGetAttributes(call, 3, wanted, answers, pointer);
    if (managed == 0 && type != MemoryType::device) {
      return type == MemoryType::unknown ? Location::unknown : Location::pinned;
    }
    const bool reachable = managed != 0 || (ordinal < all_.size() && all_[ordinal] && reaches(*all_[ordinal]));
    return reachable ? Location::reachable : Location::other_device;
  }

  std::unique_ptr<gpu::Stream> open_stream(bool copy_engine, const Call& call) const override;

  const std::shared_ptr<const Context> context;
  const Ref<Events> events = make_ref<Events>(context);
  std::size_t longest_pitch = 0;

 private:
  std::shared_ptr<const gpu::EntryPoint> build(const DeviceState& owner, const KernelCode& code,
                                               const Call& call) const override;
  std::string mover_module(unsigned unit) const override;

  bool can_address_remote(const Allocation& block) const noexcept override {
    return block.kind != MemoryKind::device || reaches(*static_cast<const Device&>(gpu::Device::of(block)).context);
  }

  /// Access goes one way, may have run out, and may have been turned on by somebody else.
  bool reaches(const Context& peer) const noexcept {
    return &peer == context.get() || peers_.reaches(&peer, [&] {
      const Call call{};
      int possible = 0;
      api().cuDeviceCanAccessPeer(call, &possible, context->device, peer.device);
      const Result result = possible != 0 ? Current(*context, call)->cuCtxEnablePeerAccess.raw(peer.handle(call), 0)
                                          : Result::not_supported;
      return result == Result::success || result == Result::peer_access_already_enabled;
    });
  }

  const Contexts all_;
  mutable gpu::Reaper reaper_;  // last, as its jobs need the context
};

}  // namespace hetero::detail::cu
