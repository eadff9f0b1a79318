#pragma once

#include <hetero/kernel.hpp>

#include "problem.hpp"

namespace k_means {

HETERO_KERNEL(label, hetero::Index i, const Pixel* pixels, const float* palette, unsigned* labels) {
  labels[i] = nearest(pixels[i], palette);
}

/// Each colour has four bins: its channels' sums, and its count. They are integers, so every device gives the same
/// bits.
HETERO_KERNEL(gather, hetero::Index i, const Pixel* pixels, const unsigned* labels,
              hetero::Histogram<std::uint64_t>& sums) {
  for (unsigned bin = 0; bin < 4; ++bin) {
    sums.add(4 * labels[i] + bin, bin < channels ? level(pixels[i], bin) : 1);
  }
}

HETERO_KERNEL(average, hetero::Index2 i, const std::uint64_t* sums, float* palette) {
  if (const std::uint64_t count = sums[4 * i.y + channels]; count != 0) {
    palette[channels * i.y + i.x] = static_cast<float>(sums[4 * i.y + i.x]) / static_cast<float>(count);
  }
}

}  // namespace k_means
