// What commands need to know about memory. All need the lock.
#pragma once

#include "state.hpp"

namespace soft_ze {

/// The allocation, live or recently freed, whose pages hold `pointer`; null for the application's own memory.
Allocation* allocation_at(const void* pointer);

enum class Origin { anywhere, driver };

/// Checks that `target` may use the range, notes the use in `command`, and returns where the bytes really are.
std::byte* reach(const Target& target, Command& command, const void* pointer, std::size_t size, Origin origin);

/// Moves device memory to the address that the application knows, and back. A kernel runs between the two.
void expose(const Allocation& allocation);
void hide(const Allocation& allocation);

}  // namespace soft_ze
