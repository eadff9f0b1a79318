// The shape of a 2D or 3D copy, and its checks.
#pragma once

#include <cstddef>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/backend/command.hpp>
#include <hetero/detail/memory/view.hpp>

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

namespace detail {

/// One side of a region, in bytes.
struct Rows {
  std::byte* first;
  Pitch pitch;
  std::size_t extent;  // from the first byte to the last

  std::byte* row(std::size_t index, std::size_t height) const noexcept {
    return first + index / height * pitch.slice + index % height * pitch.row;
  }
};

inline Rows rows_of(const Operand& memory, const Region& region, const Region::Layout& layout, std::size_t element,
                    const char* side, const Call& call) {
  const std::size_t row = layout.row_pitch != 0 ? layout.row_pitch : region.width;
  if (row < region.width) {
    call.fail(Errc::invalid_argument, "the ", side, "'s row pitch ", row, " is less than the width ", region.width);
  }
  const std::size_t packed_slice = checked_product(row, region.height, call);
  const std::size_t slice_extent = packed_slice - row + region.width;
  const std::size_t slice = layout.slice_pitch != 0 ? layout.slice_pitch : packed_slice;
  if (slice < slice_extent) {
    call.fail(Errc::invalid_argument, "the ", side, "'s slice pitch ", slice, " is less than the ", slice_extent,
              " elements that a slice covers");
  }
  const std::size_t extent = checked_sum(checked_product(slice, region.depth - 1, call), slice_extent, call);
  if (const std::size_t end = checked_sum(layout.offset, extent, call); end > memory.bytes / element) {
    call.fail(Errc::out_of_range, "the region ends at element ", end, ", but the ", side, " has ",
              memory.bytes / element);
  }
  const Pitch pitch{checked_product(row, element, call), checked_product(slice, element, call)};
  return {.first = memory.data + layout.offset * element, .pitch = pitch, .extent = extent * element};
}

/// Rows may interleave, as when one half of an image is copied to the other. Both sides ascend, so one pass decides.
inline bool rows_overlap(const Rows& a, const Rows& b, const CopyShape& shape) noexcept {
  if (!intersect(a.first, a.extent, b.first, b.extent)) {
    return false;
  }
  const std::size_t count = shape.height * shape.depth;
  for (std::size_t i = 0, j = 0; i < count && j < count;) {
    const std::byte* row_a = a.row(i, shape.height);
    const std::byte* row_b = b.row(j, shape.height);
    if (intersect(row_a, shape.width, row_b, shape.width)) {
      return true;
    }
    ++(address_of(row_a) < address_of(row_b) ? i : j);
  }
  return false;
}

/// The shape of a region that is not empty. One without gaps on either side becomes a single row.
inline CopyShape shape_of(const Operand& destination, const Operand& source, const Region& region, std::size_t element,
                          const Call& call) {
  const Rows to = rows_of(destination, region, region.destination, element, "destination", call);
  const Rows from = rows_of(source, region, region.source, element, "source", call);
  const CopyShape shape{to.first, from.first, region.width * element, region.height, region.depth,
                        to.pitch, from.pitch};
  if (rows_overlap(to, from, shape)) {
    call.fail(Errc::overlap, "the regions at ", Hex{address_of(to.first)}, " and ", Hex{address_of(from.first)},
              " overlap");
  }
  const bool packed = to.extent == shape.bytes() && from.extent == shape.bytes();
  return packed ? CopyShape{.to = to.first, .from = from.first, .width = shape.bytes()} : shape;
}

}  // namespace detail
}  // namespace hetero
