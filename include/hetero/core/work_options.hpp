// What the non-blocking calls of every layer take.
#pragma once

#include <hetero/core/counter.hpp>
#include <hetero/detail/base/default_value.hpp>

namespace hetero {

/// Write it in the call, or as a local variable. The members are references because GCC 12 destroys an aggregate's
/// members twice when it is written inside `co_await`.
struct WorkOptions {
  /// The work starts once this has finished, and is skipped if it has failed.
  const Event& after = detail::default_value<Event>();
  /// Made once the work has finished, so whoever sees the counter move sees the result. Failed work fails the counter.
  const CounterUpdate& then = detail::default_value<CounterUpdate>();
};

}  // namespace hetero
