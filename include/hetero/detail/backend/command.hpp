// The commands that a backend runs. Running one does not change it, so a recorded one can be replayed on many lists at
// once.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hetero/detail/backend/allocation.hpp>
#include <hetero/detail/base/box.hpp>
#include <hetero/detail/base/call.hpp>
#include <source_location>
#include <span>
#include <utility>

namespace hetero::detail {

/// Working memory that belongs to the list which runs a command. A list's commands run in order, so they share it.
using Scratch = std::span<std::byte>;

/// All of `block`, which may be null.
inline Scratch scratch_in(const Ref<Allocation>& block) noexcept {
  return block ? Scratch{block->data, block->bytes} : Scratch{};
}

/// How much scratch memory a command takes. It runs faster with `wanted`, which is no less than `least`.
struct ScratchSize {
  std::size_t least = 0;
  std::size_t wanted = least;

  /// Enough for both.
  void cover(const ScratchSize& other) noexcept {
    least = other.least > least ? other.least : least;
    wanted = other.wanted > wanted ? other.wanted : wanted;
  }
};

struct Command : Immovable {
  /// A backend sees only the first five. A `batch` is an engine's own, and stands for a whole recording.
  enum class Kind : std::uint8_t { copy, fill, launch, native, batch, call, wait, signal, mark, forward, jump };

  Command(Kind what, std::source_location where) noexcept : site{where}, kind{what} {}
  virtual ~Command() = default;

  /// What the user called, for a command that is not a forward or a jump.
  Call call() const noexcept {
    constexpr std::array names{"copy", "fill", "launch", "native", "replay", "call", "wait", "signal", "event"};
    return {names[static_cast<std::size_t>(kind)], site};
  }

  /// Empty in a recording, whose commands get theirs at each replay.
  virtual Scratch scratch() const noexcept { return {}; }

  template <std::derived_from<Command> Derived>
  const Derived& as() const noexcept {
    return static_cast<const Derived&>(*this);
  }

  std::source_location site;
  Kind kind;
  std::uint32_t stride = 0;  // to the next command in its queue
};

struct CopyCommand : Command {
  CopyCommand(std::source_location where, const CopyShape& what, Ref<Allocation> to, Ref<Allocation> from) noexcept
      : Command{Kind::copy, where}, shape{what}, to_block{std::move(to)}, from_block{std::move(from)} {}

  CopyShape shape;
  /// Null for borrowed host memory.
  Ref<Allocation> to_block;
  Ref<Allocation> from_block;
};

/// `bytes` is a multiple of `pattern_bytes`, and not 0.
struct FillCommand : Command {
  FillCommand(std::source_location where, std::byte* start, std::size_t length, Ref<Allocation> owner) noexcept
      : Command{Kind::fill, where}, to{start}, bytes{length}, block{std::move(owner)} {}

  /// The size of the pattern, once one that repeats itself has been shortened.
  std::size_t period() const noexcept {
    std::size_t size = pattern_bytes;
    while (size % 2 == 0 && std::memcmp(pattern, pattern + (size / 2), size / 2) == 0) {
      size /= 2;
    }
    return size;
  }

  std::byte* to;
  std::size_t bytes;
  const std::byte* pattern = nullptr;
  std::size_t pattern_bytes = 0;
  /// Null for borrowed host memory.
  Ref<Allocation> block;
};

template <std::size_t Bytes>
struct FillWith final : FillCommand {
  FillWith(std::source_location where, std::byte* start, std::size_t length, Ref<Allocation> owner,
           const void* value) noexcept
      : FillCommand{where, start, length, std::move(owner)} {
    pattern = static_cast<const std::byte*>(std::memcpy(storage.data(), value, Bytes));
    pattern_bytes = Bytes;
  }

  std::array<std::byte, Bytes> storage;
};

/// The user's own calls to the driver. `queue` is the driver's handle of the list's queue.
struct NativeCommand : Command {
  using Command::Command;
  virtual void invoke(void* queue) const = 0;
};

}  // namespace hetero::detail
