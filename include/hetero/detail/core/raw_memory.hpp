// Memory that the program holds by a bare pointer, and must give back.
#pragma once

#include <cstddef>
#include <hetero/detail/backend/allocation.hpp>
#include <hetero/detail/base/call.hpp>

namespace hetero::detail {

struct DeviceState;

void* allocate_raw(const DeviceState& device, MemoryKind kind, std::size_t bytes, std::size_t alignment,
                   const Call& call);

/// Returns false if `memory` is in no block of the device's Manager. In a forked child it does nothing.
bool free_raw(const DeviceState& device, void* memory) noexcept;

}  // namespace hetero::detail
