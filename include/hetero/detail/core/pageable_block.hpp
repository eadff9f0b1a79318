// Makes a layer's own host memory a block, which commands, transfers and mappings keep alive as they do a buffer.
#pragma once

#include <cstddef>
#include <hetero/detail/memory/device_state.hpp>
#include <memory>
#include <span>
#include <utility>

namespace hetero::detail {

/// `owner` goes when the result and all who use it have. Gives null for no bytes.
inline OwnedBlock adopt_pageable(const DeviceState& device, std::span<std::byte> memory,
                                 std::shared_ptr<const void> owner, const Call& call) {
  struct OneBlock final : DevicePort {
    DeviceProperties properties() const override { return {.max_allocation = memory.size()}; }
    void* allocate(MemoryKind /*kind*/, std::size_t /*bytes*/, std::size_t /*alignment*/,
                   const Call& /*call*/) override {
      return memory.data();
    }
    void free(void* /*memory*/, MemoryKind /*kind*/, std::size_t /*bytes*/,
              std::size_t /*alignment*/) noexcept override {
      owner = nullptr;
    }
    std::unique_ptr<Engine> open_engine(const DeviceState& /*owner*/, const ListOptions& /*options*/,
                                        const Call& /*call*/) override {
      return {};
    }

    std::span<std::byte> memory;
    std::shared_ptr<const void> owner;
  };
  const auto port = std::make_shared<OneBlock>();
  port->memory = memory;
  port->owner = std::move(owner);
  const auto pool = make_ref<Pool>(Ref{&device.runtime()}, Ref{&device.memory->addresses()}, port,
                                   Pool::Limits{.capacity = memory.size(), .cache = 0, .exact = true});
  return OwnedBlock{memory.empty() ? nullptr : pool->take_new({MemoryKind::pageable, memory.size(), cache_line}, call)};
}

}  // namespace hetero::detail
