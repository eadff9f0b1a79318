// Cutting a copy, or a launch's range, into pieces that a driver or a staging buffer can take.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/backends/gpu/arguments.hpp>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/base/box.hpp>
#include <hetero/kernel/detail/order.hpp>

namespace hetero::detail::gpu {

/// Halves the outermost dimension, at a power of two, until each piece `fits`. A single byte must.
template <std::predicate<const CopyShape&> Fits, std::invocable<const CopyShape&> Visit>
void for_each_piece(const CopyShape& shape, const Fits& fits, const Visit& visit) {
  if (fits(shape)) {
    visit(shape);
    return;
  }
  CopyShape head = shape;
  CopyShape tail = shape;
  for (const auto side : {&CopyShape::to, &CopyShape::from}) {
    const Box& box = shape.*side;
    const auto dimension = box.depth > 1 ? &Box::depth : box.height > 1 ? &Box::height : &Box::width;
    const std::size_t pitch = box.depth > 1 ? box.slice_pitch : box.height > 1 ? box.row_pitch : 1;
    const std::size_t cut = std::bit_floor(box.*dimension - 1);
    (head.*side).*dimension = cut;
    (tail.*side).*dimension -= cut;
    (tail.*side).data += cut * pitch;
  }
  for_each_piece(head, fits, visit);
  for_each_piece(tail, fits, visit);
}

/// Calls `visit(origin, grid)` for each launch that it takes to cover `range` with groups of `threads`, each of which
/// does `covered` of it.
template <std::invocable<const Index3&, const Grid&> Visit>
void for_each_grid(const Index3& range, const Sides& threads, const Sides& covered, const Limits& limits,
                   const Visit& visit) {
  constexpr Index longest_side = Index{1} << 31U;  // a device may count its work-items in 32 bits
  const std::array end{range.x, range.y, range.z};
  const auto length = [&](std::size_t axis, Index from) {
    return std::min(std::min<Index>(limits.grid.groups[axis], longest_side / threads[axis]) * covered[axis],
                    end[axis] - from);
  };
  const auto groups = [&](std::size_t axis, Index from) {
    return static_cast<std::uint32_t>(divide_up(length(axis, from), covered[axis]));
  };
  for (Index z = 0; z < range.z; z += length(2, z)) {
    for (Index y = 0; y < range.y; y += length(1, y)) {
      for (Index x = 0; x < range.x; x += length(0, x)) {
        visit(Index3{x, y, z}, Grid{threads, {groups(0, x), groups(1, y), groups(2, z)}});
      }
    }
  }
}

/// The group for a launch of plain items. Whole groups overshoot the range, and the entry point skips what is beyond
/// it.
inline Sides group_for(const Index3& range, const Limits& limits) noexcept {
  const std::array end{range.x, range.y, range.z};
  Sides group{};
  Index room = std::min<Index>(lane_count, limits.group_items);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    // A short line keeps the full size too, as some drivers compile a kernel again for each size.
    const bool line = axis == 0 && range.y == 1 && range.z == 1;
    const Index wanted = line ? room : std::bit_ceil(std::min(end[axis], room));
    const Index side = std::min({wanted, room, Index{limits.grid.group_size[axis]}});
    room /= side;
    group[axis] = static_cast<std::uint32_t>(side);
  }
  return group;
}

}  // namespace hetero::detail::gpu
