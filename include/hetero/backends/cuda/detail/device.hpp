// One device: what the driver says about it, and its memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <hetero/backends/cuda/detail/events.hpp>
#include <hetero/backends/gpu/device.hpp>
#include <hetero/backends/gpu/peers.hpp>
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
      : context{all[ordinal]}, events{make_ref<Events>(context)}, all_{std::move(all)} {
    using enum Attribute;
    const auto get = [&](Attribute which) { return attribute(api(), context->device, which, call); };
    std::array<char, 256> name{};
    api().cuDeviceGetName(call, name.data(), name.size() - 1, context->device);
    api().cuDeviceTotalMem_v2(call, &properties_.memory, context->device);
    properties_.name = name.data();
    properties_.type = DeviceType::gpu;
    properties_.compute_units = get(multiprocessors);
    properties_.max_allocation = properties_.memory;
    properties_.fp64 = true;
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
  DeviceProperties properties() const override { return properties_; }
  std::shared_ptr<void> make_current(const Call& call) const override {
    return std::make_shared<Current>(*context, call);
  }

  std::byte* allocate_unaligned(MemoryKind kind, std::size_t bytes, const Call& call) const override {
    const Current driver{*context, call};
    const auto attempt = [&](const auto& function, auto... flags) -> std::byte* {
      void* memory = nullptr;
      Result result = function.raw(&memory, bytes, flags...);
      if (result == Result::out_of_memory && reaper.finish()) {
        result = function.raw(&memory, bytes, flags...);
      }
      if (result == Result::out_of_memory) {
        return nullptr;
      }
      function.check(result, call);
      return static_cast<std::byte*>(memory);
    };
    return is_pinned(kind)              ? attempt(driver->cuMemHostAlloc, host_portable)
           : kind == MemoryKind::shared ? attempt(driver->cuMemAllocManaged, attach_global)
                                        : attempt(driver->cuMemAlloc_v2);
  }

  void free(void* memory, MemoryKind kind, std::size_t /*bytes*/, std::size_t /*alignment*/) noexcept override {
    release(memory, is_pinned(kind));
  }

  void finish_frees() noexcept override { reaper.finish(); }

  std::shared_ptr<std::byte[]> allocate_staging(std::size_t bytes, const Call& call) const override {
    void* memory = nullptr;
    Current { *context, call } -> cuMemHostAlloc(call, &memory, bytes, host_portable);
    return {static_cast<std::byte*>(memory), [this](std::byte* start) { release(start, true); }};
  }

  Location locate(const void* pointer, const Call& call) const override {
    MemoryType type{};
    unsigned managed = 0;
    unsigned ordinal = 0;
    std::array wanted{PointerAttribute::memory_type, PointerAttribute::is_managed, PointerAttribute::device_ordinal};
    std::array<void*, 3> answers{&type, &managed, &ordinal};
    Current { *context, call } -> cuPointerGetAttributes(call, wanted.size(), wanted.data(), answers.data(), pointer);
    if (managed != 0) {
      return Location::reachable;
    }
    if (type != MemoryType::device) {
      return type == MemoryType::unknown ? Location::unknown : Location::pinned;
    }
    return ordinal < all_.size() && all_[ordinal] && reaches(*all_[ordinal]) ? Location::reachable
                                                                             : Location::other_device;
  }

  std::unique_ptr<gpu::Stream> open_stream(bool copy_engine, const Call& call) const override;

  const std::shared_ptr<const Context> context;
  const Ref<Events> events;
  std::size_t longest_pitch = 0;
  /// Its jobs need the context, so it comes after that.
  mutable gpu::Reaper reaper;

 private:
  std::shared_ptr<const gpu::EntryPoint> build(const DeviceState& owner, const EmbeddedModule& module,
                                               const Call& call) const override;

  bool can_address_remote(const Allocation& block) const noexcept override {
    const gpu::Device& other = gpu::Device::of(block);
    return (block.kind != MemoryKind::device || reaches(*static_cast<const Device&>(other).context));
  }

  /// Access goes one way, may have run out, and may have been turned on by somebody else.
  bool reaches(const Context& peer) const noexcept {
    return &peer == context.get() || peers_.reaches(&peer, [&] {
      try {
        const Call call{};
        int possible = 0;
        api().cuDeviceCanAccessPeer(call, &possible, context->device, peer.device);
        const Result result = possible != 0 ? Current {
          *context, call
        } -> cuCtxEnablePeerAccess.raw(peer.handle(call), 0) : Result::not_supported;
        return result == Result::success || result == Result::peer_access_already_enabled;
      } catch (const std::exception&) {
        return false;
      }
    });
  }

  void release(void* memory, bool pinned) const noexcept {
    reaper.add([owner = context.get(), memory, pinned] {
      owner->clean_up([&](const Api& api) {
        void* start = memory;
        auto wanted = PointerAttribute::range_start;
        void* answer = static_cast<void*>(&start);
        api.cuPointerGetAttributes.raw(1, &wanted, &answer, memory);
        (pinned ? api.cuMemFreeHost : api.cuMemFree_v2).raw(start);
      });
    });
  }

  const Contexts all_;
  DeviceProperties properties_{};
  mutable gpu::Peers peers_;
};

}  // namespace hetero::detail::cu
