// The one description of strided memory.
#pragma once

#include <cstddef>

namespace hetero::detail {

/// `depth` slices of `height` rows of `width` bytes. A pitch is the distance from one row or slice to the next, and no
/// two rows overlap. Contiguous memory is one row.
struct Box {
  std::byte* data = nullptr;
  std::size_t width = 0;
  std::size_t height = 1;
  std::size_t depth = 1;
  std::size_t row_pitch = 0;
  std::size_t slice_pitch = 0;

  std::size_t rows() const noexcept { return height * depth; }
  std::size_t bytes() const noexcept { return width * rows(); }
  /// From the first byte to the last.
  std::size_t extent() const noexcept { return (depth - 1) * slice_pitch + (height - 1) * row_pitch + width; }
  /// Rows count through all slices.
  std::byte* row(std::size_t index) const noexcept {
    return index < height ? data + index * row_pitch : data + index / height * slice_pitch + index % height * row_pitch;
  }
  /// A box of the same size at `place`, without gaps.
  Box packed_at(std::byte* place) const noexcept { return {place, width, height, depth, width, width * height}; }
};

/// Two boxes of one size.
struct CopyShape {
  static CopyShape contiguous(void* to, const void* from, std::size_t bytes) noexcept {
    return {{static_cast<std::byte*>(to), bytes}, {static_cast<std::byte*>(const_cast<void*>(from)), bytes}};
  }

  Box to;
  Box from;
};

}  // namespace hetero::detail
