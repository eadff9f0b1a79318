// Copies and fills of views, as those of regions.
#pragma once

#include <algorithm>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/list/sink.hpp>
#include <hetero/detail/memory/region_shape.hpp>
#include <hetero/detail/memory/strided.hpp>

namespace hetero::detail {

/// The first three dimensions, at position `w` of the fourth.
inline Region region_of(const Strided& to, const Strided& from, Index w) noexcept {
  const auto layout = [w](const Strided& side) -> Region::Layout {
    return {w * side.strides[3], side.strides[1], side.strides[2]};
  };
  return {to.extents[0], to.extents[1], to.extents[2], layout(to), layout(from)};
}

/// Both sides ascend, so one pass decides.
inline void refuse_overlap(const Strided& to, const Strided& from, const Call& call) {
  const auto box = [&](const Strided& side, Index w) {
    const Region region = region_of(side, side, w);
    return box_of(side.memory, region, region.source, side.element, "view", call);
  };
  for (Index i = 0, j = 0; i < to.extents[3] && j < to.extents[3];) {
    const Box a = box(to, i);
    const Box b = box(from, j);
    if (rows_overlap(a, b)) {
      call.fail(Errc::overlap, "the views at ", Hex{address_of(to.memory.data)}, " and ",
                Hex{address_of(from.memory.data)}, " overlap");
    }
    ++(address_of(a.data) + a.extent() < address_of(b.data) + b.extent() ? i : j);
  }
}

HETERO_DETAIL_INLINE void copy_strided(Sink& sink, Strided to, Strided from, const Call& call) {
  for (Strided* side : {&to, &from}) {
    if (side->strides[0] == 0 && side->size() == (side == &to ? from : to).size()) {
      const auto [x, y, z, w] = side->extents = (side == &to ? from : to).extents;
      side->strides = {1, x, x * y, x * y * z};
    }
  }
  if (const auto text =
          [](const Strided::Sides& sides) {
            return concat(sides[0], " x ", sides[1], " x ", sides[2], " x ", sides[3]);
          };
      to.extents != from.extents) {
    call.fail(Errc::size_mismatch, "the destination has ", text(to.extents), " elements and the source ",
              text(from.extents));
  }
  if (to.size() * to.element == std::max(to.memory.bytes, from.memory.bytes)) {  // neither has a gap
    sink.copy(to.memory, from.memory, to.element, call);
    return;
  }
  const OwnedSink batch = to.extents[3] > 1 ? open_recording(sink.device()) : nullptr;
  if (batch) {
    refuse_overlap(to, from, call);
  }
  for (Index w = 0; w < to.extents[3]; ++w) {
    const Region region = region_of(to, from, w);
    (batch ? *batch : sink).copy(to.memory, from.memory, to.element, call, nullptr, &region);
  }
  if (batch) {
    sink.replay(*batch, call);
  }
}

HETERO_DETAIL_INLINE void fill_strided(Sink& sink, const Strided& to, const void* pattern,
                                       void (Sink::*fill)(const Operand&, const void*, const Call&), const Call& call) {
  if (to.size() * to.element == to.memory.bytes) {
    (sink.*fill)(to.memory, pattern, call);
    return;
  }
  const auto part = [&](Index offset, const Strided::Sides& extents) {
    Strided some{to.memory, to.element, extents, to.strides};
    some.memory.data += offset * to.element;
    some.memory.bytes = span_of(extents, to.strides) * to.element;
    return some;
  };
  const OwnedSink batch = open_recording(sink.device());
  Strided::Sides filled{to.extents[0], 1, 1, 1};
  ((*batch).*fill)(part(0, filled).memory, pattern, call);
  // Each copy doubles what is filled, so there are few.
  for (std::size_t axis = 1; axis < filled.size(); ++axis) {
    while (filled[axis] < to.extents[axis]) {
      Strided::Sides more = filled;
      more[axis] = std::min(filled[axis], to.extents[axis] - filled[axis]);
      copy_strided(*batch, part(filled[axis] * to.strides[axis], more), part(0, more), call);
      filled[axis] += more[axis];
    }
  }
  sink.replay(*batch, call);
}

}  // namespace hetero::detail
