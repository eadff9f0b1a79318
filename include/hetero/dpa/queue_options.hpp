// What every queue of posted work takes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/dpa/completion_queue.hpp>

namespace hetero::dpa {

/// These have DOCA's numbers, and combine with `|`.
enum class Submit : unsigned {
  /// It waits for the next operation that has `flush`.
  none = 0,
  flush = 1,
  /// If it succeeds, it is counted in the next completion and has none of its own.
  optimize_reports = 2,
};

/// The flags of both.
constexpr Submit operator|(Submit a, Submit b) noexcept {
  return static_cast<Submit>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}

/// Making a queue throws `invalid_argument` for a capacity of 0, or beyond the context's `limits`.
///
/// A post is checked at the call, and rethrows the context's failure. It throws `queue_full` if every slot is taken,
/// `out_of_range` for an extent that is not in one store or live mapping, `invalid_argument` for what a mapping does
/// not allow or for unknown flags, and `size_mismatch` or `overlap` for the two sides of a copy. What goes wrong later
/// arrives as a completion.
struct QueueOptions {
  /// Where its completions go. Without one there are none, and errors go to the Manager's `on_failure`.
  CompletionQueue completions = {};
  /// What its completions carry.
  std::uint64_t user_data = 0;
  /// Operations that are posted and have not completed; on a connection, as many receives again.
  std::size_t capacity = 256;
};

}  // namespace hetero::dpa
