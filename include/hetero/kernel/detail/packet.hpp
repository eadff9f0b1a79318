// What a GPU's kernel is told of its launch, beside the closure and the arguments.
#pragma once

#include <cstddef>
#include <hetero/kernel/assert.hpp>
#include <hetero/kernel/detail/layout.hpp>
#include <hetero/kernel/detail/report.hpp>
#include <hetero/kernel/index.hpp>

namespace hetero::detail {

/// With the header, this fits the 1 KiB that every device takes.
inline constexpr std::size_t max_argument_words = 120;
/// What a kernel with a group or a reducer takes of those: its pass, and two pointers to records.
inline constexpr std::size_t cooperation_words = 3;

/// A launch with reducers is several on a GPU: one clears the histograms, and some fold the results of the tiles.
enum class Pass : Word { items, clear, fold };

struct LaunchHeader {
  Index3 origin;
  /// For plain items it counts from `origin`, and no side is above 2^31. In the fold pass, `x` is the number of
  /// records.
  Index3 end;
  Pass pass;
  /// The records of the pass before, and those of this one. The last pass has none, and writes the results.
  const std::byte* from;
  std::byte* to;
  /// Null unless this kernel prints, or it or one before it may fail.
  Report* report;
  /// What the host knows the launch by. It is odd if there is a report, which is the quicker to test, and otherwise 0.
  Word launch;
  /// Only a counted launch has these: where its count is, how many groups it has, and the number of this fold pass,
  /// from 1. Its `end.x` is the capacity.
  const Index* count;
  Index groups;
  Index fold;
};

/// Fails the kernel unless `count` fits.
inline Index checked_count(Index count, Index capacity) {
  if (count > capacity) {
    fail_index("the count % is above its capacity of %", count, capacity);
  }
  return count;
}

}  // namespace hetero::detail
