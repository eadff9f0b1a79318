// Cutting a copy into pieces that a driver, or a staging buffer, can take.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <hetero/detail/backend/command.hpp>

namespace hetero::detail::ze {

/// From the first byte of one side of `shape` to its last.
inline std::size_t extent_of(const CopyShape& shape, const Pitch& pitch) noexcept {
  return ((shape.depth - 1) * pitch.slice) + ((shape.height - 1) * pitch.row) + shape.width;
}

/// Halves the outermost dimension, at a power of two, until each piece `fits`. A single byte must.
template <std::predicate<const CopyShape&> Fits, std::invocable<const CopyShape&> Visit>
void for_each_piece(const CopyShape& shape, const Fits& fits, const Visit& visit) {
  if (fits(shape)) {
    visit(shape);
    return;
  }
  const auto dimension = shape.depth > 1    ? &CopyShape::depth
                         : shape.height > 1 ? &CopyShape::height
                                            : &CopyShape::width;
  const auto stride = [&](const Pitch& pitch) {
    return shape.depth > 1 ? pitch.slice : shape.height > 1 ? pitch.row : 1;
  };
  CopyShape head = shape;
  head.*dimension = std::bit_floor(shape.*dimension - 1);
  CopyShape tail = shape;
  tail.*dimension -= head.*dimension;
  tail.to += head.*dimension * stride(shape.to_pitch);
  tail.from += head.*dimension * stride(shape.from_pitch);
  for_each_piece(head, fits, visit);
  for_each_piece(tail, fits, visit);
}

}  // namespace hetero::detail::ze
