// What the non-blocking calls of every layer take.
#pragma once

#include <hetero/core/counter.hpp>
#include <hetero/detail/base/option.hpp>

namespace hetero {

/// A plain value, which owns its members: it may be stored, returned and changed. Until it goes, `then` keeps its
/// counter awaitable.
struct WorkOptions {
  /// The work starts once this has finished, and is skipped if it has failed.
  detail::Option<Event> after = {};
  /// Made once the work has finished, so whoever sees the counter move sees the result. Failed work fails the counter.
  detail::Option<CounterUpdate> then = {};
};

}  // namespace hetero
