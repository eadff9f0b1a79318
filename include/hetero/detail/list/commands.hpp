// The commands that a list runs by itself, and those that stand for others.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/detail/backend/command.hpp>
#include <hetero/detail/backend/marker.hpp>
#include <hetero/detail/list/point.hpp>
#include <memory>
#include <mutex>
#include <source_location>
#include <span>
#include <type_traits>
#include <utility>

namespace hetero::detail {

/// A copy from host memory that it owns.
struct OwningCopy final : CopyCommand {
  OwningCopy(std::source_location where, const CopyShape& what, Ref<Allocation> to, std::shared_ptr<const void> owner,
             const Probe& tools) noexcept
      : CopyCommand{where, what, std::move(to), {}}, source{std::move(owner)}, host{tools} {}

  // Whoever gets these addresses from the heap next has no race with this.
  ~OwningCopy() override { host.memory(MemoryEvent::freed, shape.from); }

  std::shared_ptr<const void> source;
  const Probe& host;
};

struct FunctionArgument {
  Ref<Allocation> block;
  std::byte* data;
  std::size_t bytes;
  bool writes;
};

struct FunctionCommand : Command {
  using Command::Command;
  virtual void invoke() const = 0;
  /// The memory that the function has been given.
  virtual std::span<const FunctionArgument> arguments() const noexcept { return {}; }
};

template <std::invocable Function>
struct FunctionCommandOf : FunctionCommand {
  template <class From>
  FunctionCommandOf(std::source_location where, From&& from)
      : FunctionCommand{Kind::call, where}, function(std::forward<From>(from)) {}
  void invoke() const override {
    if constexpr (std::invocable<const Function&>) {
      function();
    } else {
      const std::lock_guard lock{turn};
      function();
    }
  }

  mutable Function function;
  /// Replays on several lists take turns in a function that changes itself.
  [[no_unique_address]] mutable std::conditional_t<std::invocable<const Function&>, std::false_type, std::mutex> turn;
};

template <class Handle, std::invocable<Handle> Function>
struct NativeOf final : NativeCommand {
  template <class From>
  NativeOf(std::source_location where, From&& from)
      : NativeCommand{Kind::native, where}, function(std::forward<From>(from)) {}
  void invoke(void* queue) const override { function(static_cast<Handle>(queue)); }

  Function function;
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
struct ClockReading final : RefCounted {
  Tick time;
};

struct MarkCommand final : Command {
  MarkCommand(std::source_location where, Ref<ClockReading> result) noexcept
      : Command{Kind::mark, where}, reading{std::move(result)} {}

  /// Null if the time is not wanted.
  Ref<ClockReading> reading;
};

/// Stands for a command that is stored elsewhere: in a recording, or on the heap because of its size.
struct ForwardCommand final : Command {
  ForwardCommand(const Command& command, Ref<RefCounted> owner, Ref<Allocation> scratch_of_replay = {}) noexcept
      : Command{Kind::forward, command.site},
        target{&resolve(command)},
        storage{std::move(owner)},
        scratch_block{std::move(scratch_of_replay)} {}

  static const Command& resolve(const Command& command) noexcept {
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a command is never a temporary
    return command.kind == Kind::forward ? *command.as<ForwardCommand>().target : command;
  }

  Scratch scratch() const noexcept override { return scratch_block ? scratch_in(scratch_block) : target->scratch(); }

  const Command* target;
  Ref<RefCounted> storage;
  Ref<Allocation> scratch_block;
};

}  // namespace hetero::detail
