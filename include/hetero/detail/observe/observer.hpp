// What a tool implements to hear of all that a Manager does: the timeline, and the checked backend.
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <hetero/detail/base/box.hpp>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/clock.hpp>
#include <hetero/detail/base/ref.hpp>
#include <new>
#include <span>
#include <string_view>

namespace hetero::detail {

class ListState;
class Observer;
struct Command;
struct Edge;

/// What one observer keeps about a list, a command, a layer's work, a counter or a condition. It owns nothing of the
/// library's, so it may die under any lock.
struct ToolData : RefCounted {
  Observer* observer = nullptr;
  /// The next observer's data about the same thing.
  Ref<ToolData> sibling;
  bool is_list = false;
};

struct MemoryAccess : Box {
  bool writes = false;
};

/// Who touches the memory of a layer's work: the device, in one step, or a thread of the host, at any time until it
/// ends.
enum class Agent { device, host };

/// `raw` and `returned` say that the program has got a pointer which it must give back, and that it has done so.
enum class MemoryEvent { allocated, freed, raw, returned };

/// Only `Probe` calls it, from any thread, under a counter's lock too. Each call starts with the data of its subject.
/// An observer is itself the data of "the host": the program's threads, and layers that do not describe their work.
class Observer : public ToolData {
 public:
  /// The commands of an `internal` list carry out a layer's work, which has been described already.
  virtual Ref<ToolData> open_list(ToolData& host, ListState& list, std::size_t device, bool internal,
                                  const Call& call) = 0;
  virtual void label(ToolData& /*list*/, std::string_view /*text*/) {}
  virtual void name_process(ToolData& /*host*/, std::string_view /*name*/) {}
  /// Gives the data of the point just after the command.
  virtual Ref<ToolData> append(ToolData& list, const Command& command, const Edge& awaited) = 0;
  /// A layer's work, ordered only by its two edges.
  virtual Ref<ToolData> post(ToolData& host, std::span<const MemoryAccess> accesses, Agent agent, const Edge& first,
                             const Edge& second, const Call& call) = 0;
  /// Gives the data of the point at which `earlier` and `later` have both finished.
  virtual Ref<ToolData> join(ToolData& earlier, const Edge& later) = 0;
  /// Gives the data of a counter, or of a condition on one.
  virtual Ref<ToolData> make_counter(ToolData& host) = 0;

  /// A list's next command, or a layer's work, begins and ends. A skipped command does both, but skipped work of a
  /// layer only ends. `end` is called before any other thread can learn that the work has finished.
  virtual void begin(ToolData& subject) = 0;
  virtual void end(ToolData& subject, bool failed) = 0;
  /// This thread has spent the time since `start` on a list's command, or as the host on `call`.
  virtual void ran(ToolData& /*subject*/, const Call& /*call*/, Clock::time_point /*start*/) {}
  /// A list, a layer's work or the host has changed a counter, or a counter has met a condition.
  virtual void update(ToolData& counter, const Edge& author) = 0;

  /// The host is about to touch memory. Throws if it may not.
  virtual void access(ToolData& host, std::span<const MemoryAccess> accesses, const Call& call) = 0;
  /// The host has learnt how far `subject` has come. If that `ends_wait`, the tool may throw, and so fail the wait.
  virtual void see(ToolData& subject, bool ends_wait) = 0;

  /// An allocation is about to be made. Throws to refuse it.
  virtual void request(ToolData& /*host*/, std::size_t /*device*/, std::size_t /*bytes*/, const Call& /*call*/) {}
  virtual void memory(ToolData& /*host*/, MemoryEvent /*event*/, Box /*block*/, const Call& /*call*/) {}

  /// A list has ended.
  virtual void close(ToolData& /*list*/) {}

  /// The Manager has ended. Buffers, counters and events may outlive that, and still call.
  virtual void shut_down() noexcept = 0;

  /// A call has thrown `std::bad_alloc`, so the tool has lost track. It hears nothing more but `shut_down`.
  virtual void give_up() noexcept = 0;

  /// Runs `action` unless the tool has given up. `std::bad_alloc` ends the tool, and not the work that it watches.
  template <std::invocable Action>
  void unless_memory_is_short(Action action) try {
    if (!gave_up.load()) {
      action();
    }
  } catch (const std::bad_alloc&) {
    if (!gave_up.exchange(true)) {
      give_up();
    }
  }

  std::atomic<bool> gave_up{false};
};

}  // namespace hetero::detail
