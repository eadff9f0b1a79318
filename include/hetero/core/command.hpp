// The commands of a list. Running one does not change it, so a recorded one can be replayed on many lists at once.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hetero/base/ref.hpp>
#include <hetero/core/counter_state.hpp>
#include <hetero/core/event.hpp>
#include <hetero/core/marker.hpp>
#include <hetero/core/pool.hpp>
#include <source_location>
#include <utility>

namespace hetero::detail {

struct Command : Immovable {
  /// A backend sees only the first three.
  enum class Kind : std::uint8_t { copy, fill, launch, call, wait, signal, mark, forward, jump };

  Command(Kind what, std::source_location where) noexcept : site{where}, kind{what} {}
  virtual ~Command() = default;

  /// What the user called, for a command that is not a forward or a jump.
  Call call() const noexcept {
    constexpr std::array names{"copy", "fill", "launch", "call", "wait", "signal", "event"};
    return {names[static_cast<std::size_t>(kind)], site};
  }

  /// Of a launch.
  virtual std::size_t items() const noexcept { return 0; }

  template <std::derived_from<Command> Derived>
  const Derived& as() const noexcept {
    return static_cast<const Derived&>(*this);
  }

  std::source_location site;
  Kind kind;
  std::uint16_t positions = 1;  // how many commands of its list it stands for
  std::uint32_t stride = 0;     // to the next command in its queue
};

/// The distances, in bytes, from one row to the next and from one slice to the next.
struct Pitch {
  std::size_t row = 0;
  std::size_t slice = 0;
};

/// `depth` slices of `height` rows of `width` bytes; none is 0, and no two rows overlap. A plain copy is one row.
struct CopyShape {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  std::size_t width = 0;
  std::size_t height = 1;
  std::size_t depth = 1;
  Pitch to_pitch = {};
  Pitch from_pitch = {};

  std::size_t bytes() const noexcept { return width * height * depth; }
};

struct CopyCommand final : Command {
  CopyCommand(std::source_location where, const CopyShape& what, Ref<Allocation> to, Ref<Allocation> from) noexcept
      : Command{Kind::copy, where}, shape{what}, to_block{std::move(to)}, from_block{std::move(from)} {}

  CopyShape shape;
  /// Null for borrowed host memory.
  Ref<Allocation> to_block;
  Ref<Allocation> from_block;
};

/// All that is kept of consecutive copies that a device has been given: their blocks, each counted once.
struct CopyRun final : Command {
  explicit CopyRun(std::source_location where) noexcept : Command{Kind::copy, where} { positions = 0; }

  /// Takes on one more copy, if it has room. `user_bit` is the list's.
  [[gnu::always_inline]] bool extend(const CopyCommand& copy, std::uint64_t user_bit) noexcept {
    const auto hold = [&](Allocation* block) {
      for (Ref<Allocation>& held : blocks) {
        if (block == nullptr || held.get() == block) {
          return true;
        }
        if (!held) {
          held = Ref{block};
          block->note_users(user_bit);
          return true;
        }
      }
      return false;
    };
    const bool room = positions < UINT16_MAX && hold(copy.to_block.get()) && hold(copy.from_block.get());
    positions = static_cast<std::uint16_t>(positions + (room ? 1 : 0));
    return room;
  }

  std::array<Ref<Allocation>, 5> blocks;  // fills a cache line
};

/// `bytes` is a multiple of `pattern_bytes`, and not 0.
struct FillCommand : Command {
  FillCommand(std::source_location where, std::byte* start, std::size_t length, Ref<Allocation> owner) noexcept
      : Command{Kind::fill, where}, to{start}, bytes{length}, block{std::move(owner)} {}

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

/// A backend's launch, with the blocks of its arguments.
template <std::derived_from<Command> Launch, std::size_t Count>
struct Holding final : Launch {
  template <class... Args>
  Holding(std::array<Ref<Allocation>, Count> held, std::size_t items, Args&&... args)
      : Launch(std::forward<Args>(args)...), item_count{items}, blocks{std::move(held)} {}

  std::size_t items() const noexcept override { return item_count; }

  std::size_t item_count;
  std::array<Ref<Allocation>, Count> blocks;
};

struct CallCommand : Command {
  using Command::Command;
  virtual void invoke() const = 0;
};

template <std::invocable Function>
struct CallOf final : CallCommand {
  template <class From>
  CallOf(std::source_location where, From&& from)
      : CallCommand{Kind::call, where}, function(std::forward<From>(from)) {}
  void invoke() const override { function(); }

  mutable Function function;
};

struct WaitCommand final : Command {
  WaitCommand(std::source_location where, Point awaited) noexcept
      : Command{Kind::wait, where}, point{std::move(awaited)} {}

  Point point;
};

struct SignalCommand final : Command {
  SignalCommand(std::source_location where, Update change) noexcept
      : Command{Kind::signal, where}, update{std::move(change)} {}

  Update update;
};

/// Written before the mark's position is reached, and read after.
struct Stamp final : RefCounted {
  Tick time;
};

struct MarkCommand final : Command {
  MarkCommand(std::source_location where, Ref<Stamp> result) noexcept
      : Command{Kind::mark, where}, stamp{std::move(result)} {}

  /// Null if the time is not wanted.
  Ref<Stamp> stamp;
};

/// Stands for a command that is stored elsewhere: in a recording, or on the heap because of its size.
struct ForwardCommand final : Command {
  ForwardCommand(const Command& command, Ref<RefCounted> owner) noexcept
      : Command{Kind::forward, command.site}, target{&resolve(command)}, storage{std::move(owner)} {}

  static const Command& resolve(const Command& command) noexcept {
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a command is never a temporary
    return command.kind == Kind::forward ? *command.as<ForwardCommand>().target : command;
  }

  const Command* target;
  Ref<RefCounted> storage;
};

}  // namespace hetero::detail
