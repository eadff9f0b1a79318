// The first argument of cmake/kernels/entry.cl.
#pragma once

#include <cstddef>
#include <hetero/kernel/detail/layout.hpp>
#include <hetero/kernel/index.hpp>

namespace hetero::detail {

/// With the launch's bounds, this fits the 1 KiB that every device takes.
inline constexpr std::size_t max_argument_words = 120;
/// What a kernel with a group or a reducer takes of those: its pass, and two pointers to records.
inline constexpr std::size_t cooperation_words = 3;

/// A launch with reducers is several on a GPU: one clears the histograms, and some fold the results of the tiles.
enum class Pass : Word { items, clear, fold };

/// A launch passes only the words that its kernel has. The pass, if there is one, follows the values.
struct Packet {
  Index3 origin;
  Index3 end;
  Word words[max_argument_words];
};

}  // namespace hetero::detail
