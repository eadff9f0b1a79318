// A kernel's parameters and arguments, with their types erased.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/backend/launch.hpp>
#include <span>

namespace hetero::detail::gpu {

using detail::Argument;
using detail::ValueKind;

struct Parameter {
  ValueKind kind = ValueKind::other;
  std::size_t bytes = sizeof(void*);
};

/// A launch's arguments: those bound to the kernel, then those of the call.
struct Arguments {
  std::span<const Argument> bound = {};
  std::span<const Argument> given = {};

  std::size_t size() const noexcept { return bound.size() + given.size(); }
  const Argument& operator[](std::size_t index) const noexcept {
    return index < bound.size() ? bound[index] : given[index - bound.size()];
  }
};

using Sides = std::array<std::uint32_t, 3>;

struct Grid {
  Sides group_size;
  Sides groups;
};

/// The most that one launch may have on a device.
struct Limits {
  Grid grid;
  std::uint32_t group_items;
  std::size_t local_bytes;
};

}  // namespace hetero::detail::gpu
