// Checks a Region, and turns it into bytes.
#pragma once

#include <cstddef>
#include <hetero/core/region.hpp>
#include <hetero/detail/base/box.hpp>
#include <hetero/detail/memory/view.hpp>

namespace hetero::detail {

/// One side of a region that is not empty.
inline Box box_of(const Operand& memory, const Region& region, const Region::Layout& layout, std::size_t element,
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

  return {memory.data + layout.offset * element,
          region.width * element,
          region.height,
          region.depth,
          checked_product(row, element, call),
          checked_product(slice, element, call)};
}

/// Rows may interleave, as when one half of an image is copied to the other. Both sides ascend, so one pass decides.
inline bool rows_overlap(const Box& a, const Box& b) noexcept {
  if (!intersect(a.data, a.extent(), b.data, b.extent())) {
    return false;
  }
  for (std::size_t i = 0, j = 0; i < a.rows() && j < b.rows();
       ++(address_of(a.row(i)) < address_of(b.row(j)) ? i : j)) {
    if (intersect(a.row(i), a.width, b.row(j), b.width)) {
      return true;
    }
  }
  return false;
}

/// The shape of a region that is not empty. One without gaps on either side becomes a single row.
inline CopyShape shape_of(const Operand& destination, const Operand& source, const Region& region, std::size_t element,
                          const Call& call) {
  const Box to = box_of(destination, region, region.destination, element, "destination", call);
  const Box from = box_of(source, region, region.source, element, "source", call);
  if (rows_overlap(to, from)) {
    call.fail(Errc::overlap, "the regions at ", Hex{address_of(to.data)}, " and ", Hex{address_of(from.data)},
              " overlap");
  }
  const bool packed = to.extent() == to.bytes() && from.extent() == from.bytes();
  return packed ? CopyShape::contiguous(to.data, from.data, to.bytes()) : CopyShape{to, from};
}

}  // namespace hetero::detail
