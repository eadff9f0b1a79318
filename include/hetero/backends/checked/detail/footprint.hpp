// The memory that a command touches.
#pragma once

#include <algorithm>
#include <cstddef>
#include <hetero/detail/backend/command.hpp>
#include <hetero/detail/observe/probe.hpp>
#include <span>
#include <vector>

namespace hetero::detail::checked {

/// Of a launch. An argument that is not a pointer has no `data`.
struct Footprint {
  std::span<const MemoryAccess> arguments;
  /// For each: it is declared to be shared, or is a pointer of unknown extent.
  std::span<const bool> unchecked;
  bool captures = false;
};

class Described {
 public:
  virtual Footprint footprint() const noexcept = 0;

 protected:
  ~Described() = default;
};

inline Footprint footprint_of(const Command& command) noexcept {
  return command.kind == Command::Kind::launch ? dynamic_cast<const Described&>(command).footprint() : Footprint{};
}

/// All but what the program has declared to be shared, and what a kernel reaches through pointers.
inline std::vector<MemoryAccess> accesses_of(const Command& command) {
  if (command.kind == Command::Kind::copy) {
    const CopyShape& shape = command.as<CopyCommand>().shape;
    const auto side = [&](const std::byte* data, Pitch pitch, bool writes) {
      return MemoryAccess{
          const_cast<std::byte*>(data), shape.width, shape.height, shape.depth, pitch.row, pitch.slice, writes};
    };
    return {side(shape.from, shape.from_pitch, false), side(shape.to, shape.to_pitch, true)};
  }
  if (command.kind == Command::Kind::fill) {
    return {{.data = command.as<FillCommand>().to, .width = command.as<FillCommand>().bytes, .writes = true}};
  }
  const Footprint footprint = footprint_of(command);
  std::vector<MemoryAccess> accesses;
  for (std::size_t index = 0; index < footprint.arguments.size(); ++index) {
    if (const MemoryAccess& argument = footprint.arguments[index]; argument.data != nullptr) {
      // An argument of no bytes conflicts with nothing, but gives the launch a place in the order, for other findings.
      accesses.push_back(footprint.unchecked[index] || argument.width == 0 ? MemoryAccess{.data = argument.data, .height = 0}
                                                                          : argument);
    }
  }
  return accesses;
}

/// Whether it is a kernel that may write more than `accesses_of` says.
inline bool has_unknown_writes(const Command& command) noexcept {
  const Footprint footprint = footprint_of(command);
  return footprint.captures || std::ranges::find(footprint.unchecked, true) != footprint.unchecked.end();
}

}  // namespace hetero::detail::checked
