// One device of a Manager, with the backend erased.
#pragma once

#include <cstddef>
#include <hetero/detail/memory/pool.hpp>
#include <hetero/detail/memory/view.hpp>

namespace hetero::detail {

class ManagerState;
class PendingWrites;

/// A `std::shared_ptr` to a device keeps its whole Manager alive.
struct DeviceState {
  ManagerState* manager;
  std::size_t index;
  DeviceProperties properties;
  /// Device and shared memory.
  Ref<Pool> memory;
  Ref<Pool> pinned;
  /// Shared by all the Manager's devices.
  PendingWrites* writes;

  Runtime& runtime() const noexcept { return memory->runtime(); }
  DevicePort& port() const noexcept { return memory->port(); }
};

/// Throws unless `memory` is borrowed, or of the Manager that `pool` belongs to.
inline void check_owner(const Pool& pool, const Operand& memory, const Call& call) {
  if (memory.block != nullptr && &memory.block->pool->runtime() != &pool.runtime()) {
    call.fail(Errc::invalid_argument, "the ", memory.bytes, " bytes at ", Hex{address_of(memory.data)},
              " belong to another Manager");
  }
}

/// The block that `memory` is in, if it is of the Manager that `pool` belongs to.
inline Ref<Allocation> block_of(const Pool& pool, const Operand& memory) noexcept {
  return memory.block != nullptr || memory.bytes == 0 ? Ref{memory.block} : pool.addresses().block_of(memory.data);
}

}  // namespace hetero::detail
