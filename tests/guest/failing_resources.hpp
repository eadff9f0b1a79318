// Replaces the program's `operator new` and `pthread_create` with ones that can be told to fail.
#pragma once

#include <cstdint>

namespace test {

enum class Resource {
  memory,
  /// Memory that this program's own code asks for, and not a driver or the standard library's shared object.
  own_memory,
  threads,
};

/// Grants so many more requests for `resource`, and then refuses one.
void refuse_after(Resource resource, std::int64_t requests);

/// Calls that off. Returns whether the request had been refused.
bool stop_refusing();

std::int64_t live_allocations();

}  // namespace test
