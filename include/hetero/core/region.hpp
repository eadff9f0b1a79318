// The shape of a 2D or 3D copy.
#pragma once

#include <cstddef>

namespace hetero {

/// `depth` slices of `height` rows of `width` elements, and where they lie on each side.
struct Region {
  /// In elements. A pitch is the distance from one row or slice to the next; 0 means that they touch.
  struct Layout {
    std::size_t offset = 0;
    std::size_t row_pitch = 0;
    std::size_t slice_pitch = 0;
  };

  std::size_t width = 0;
  std::size_t height = 1;
  std::size_t depth = 1;
  Layout destination = {};
  Layout source = {};
};

}  // namespace hetero
