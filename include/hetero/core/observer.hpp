// Who hears of all that a Manager does, and who may decide when it happens. Usually there is neither.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <hetero/base/error.hpp>
#include <hetero/base/ref.hpp>
#include <hetero/base/runtime.hpp>
#include <hetero/base/waiting.hpp>
#include <span>
#include <string_view>

namespace hetero::detail {

class Activity;
class Stream;
class Timeline;
struct Allocation;
struct Command;
struct Loop;
struct Point;

/// What an observer knows of a list, a piece of work, a counter or a condition. It owns nothing of the library's, so
/// it may die under any lock.
class Note : public RefCounted {};

/// Something that work waits for. It has no note if it is another Manager's, or if its layer acts as the host.
struct Edge {
  Note* note = nullptr;
  bool reached = true;
};

/// `depth` slices of `height` rows of `width` bytes, read or written.
struct Touch {
  std::byte* data = nullptr;
  std::size_t width = 0;
  std::size_t height = 1;
  std::size_t depth = 1;
  std::size_t row_pitch = 0;
  std::size_t slice_pitch = 0;
  bool writes = false;

  std::size_t bytes() const noexcept { return width * height * depth; }
  std::size_t extent() const noexcept { return (depth - 1) * slice_pitch + (height - 1) * row_pitch + width; }
};

/// Who touches the memory of a layer's work: the device, in one step, or a thread of the host, at any time until it
/// ends.
enum class Mover { device, host };

/// Any thread may call it, under a counter's lock too. Whatever has no note is done by "the host": all of the
/// program's threads, and the layers that do not describe their work.
class Observer : public RefCounted {
 public:
  /// The commands of a layer's own list carry out work that has been described already.
  virtual Ref<Note> opened(std::size_t device, bool of_layer, const Call& call) = 0;
  virtual void labelled(Note& /*list*/, std::string_view /*label*/) {}
  /// Returns the note of the point just after the command.
  virtual Ref<Note> appended(Note& list, const Command& command, Edge awaited) noexcept = 0;
  /// Each command starts and finishes once, in order, even if it is skipped. It finishes before anybody can see that.
  virtual void starting(Note& list) noexcept = 0;
  virtual void finished(Note& list, bool failed) noexcept = 0;
  virtual void closed(Note& /*list*/) noexcept {}

  /// This thread has spent the time since `start` on a list's command, or on the work of `call`.
  virtual void worked(Note& /*list*/, Clock::time_point /*start*/) noexcept {}
  virtual void worked_for(const Call& /*call*/, Clock::time_point /*start*/) noexcept {}

  /// A layer's work, ordered only by `after`. It ends once, and begins before that unless it is skipped.
  virtual Ref<Note> posted(std::span<const Touch> touches, Mover mover, const std::array<Edge, 2>& after,
                           const Call& call) = 0;
  virtual void began(Note& work) noexcept = 0;
  virtual void ended(Note& /*work*/, bool /*failed*/) noexcept {}
  /// The note of the point at which both have finished.
  virtual Ref<Note> joined(Note& earlier, Note& later) = 0;
  /// The host is about to touch memory. Throws if it may not.
  virtual void accessing(std::span<const Touch> touches, const Call& call) = 0;

  /// The note of a counter, or of a condition on one.
  virtual Ref<Note> relay() = 0;
  /// `author` is a list, a layer's work, or null for the host.
  virtual void updated(Note& counter, Note* author) noexcept = 0;
  virtual void met(Note& condition, Note& counter) noexcept = 0;

  /// The host has learnt that a point is reached, a counter's value, or how far a list has come.
  virtual void seen(Note& /*note*/) noexcept {}
  /// The same, at the end of a wait, which this may fail.
  virtual void waited(Note* /*note*/) {}

  /// May refuse the allocation.
  virtual void allocating(std::size_t /*device*/, std::size_t /*bytes*/, const Call& /*call*/) {}
  virtual void allocated(const Allocation& /*block*/, const Call& /*call*/) noexcept {}
  virtual void freed(const Allocation& /*block*/) noexcept {}
  /// The program has got a raw pointer, which it must give back.
  virtual void lent(const void* /*memory*/) noexcept {}
  virtual void returned(const void* /*memory*/) noexcept {}

  /// The Manager is ending. Buffers, counters and events may outlive it, and still call.
  virtual void close() noexcept = 0;
};

/// Tells the observer, if there is one, that this thread has spent a scope on the work of a call.
class TimeSpent : Immovable {
 public:
  TimeSpent(const Runtime& runtime, const Call& call) noexcept
      : observer_{runtime.observer}, call_{call}, start_{observer_ != nullptr ? Clock::now() : Clock::time_point{}} {}

  ~TimeSpent() {
    if (observer_ != nullptr) [[unlikely]] {
      observer_->worked_for(call_, start_);
    }
  }

 private:
  Observer* observer_;
  Call call_;
  Clock::time_point start_;
};

/// Runs every command and every step of an activity, when it chooses and on a thread of its own. Lists then use no
/// worker, and waits do not help. All but `run`, `poll` and `wait` may be called under a timeline's lock.
class Pacer : Immovable {
 public:
  virtual void enrol(Stream& list, bool of_layer) = 0;
  virtual void withdraw(Stream& list) noexcept = 0;
  /// `announces` says that the program could notice the command without waiting for it.
  virtual void appending(Stream& list, std::uint64_t position, bool announces) noexcept = 0;
  /// The list may have become runnable.
  virtual void roused(Stream& list) noexcept = 0;
  /// Carries out the copy, fill or launch that is starting.
  virtual void run(const Loop& loop) = 0;

  virtual void post(Activity& activity) noexcept = 0;

  /// Somebody needs `timeline` to reach `position`.
  virtual void want(const Timeline& timeline, std::uint64_t position) noexcept = 0;
  /// Somebody is looking for progress, without waiting.
  virtual void poll() noexcept = 0;
  /// Waits until one of `points` is reached, or the deadline. With a `call`, throws if that can never be.
  virtual void wait(std::span<const Point> points, Clock::time_point deadline, const Call* call) = 0;

 protected:
  Pacer() = default;
  ~Pacer() = default;
};

/// A backend's own observer, which also sets the pace.
class Conductor : public Observer {
 public:
  /// Called once, before anything else. `runtime` outlives the conductor's threads, which `close` ends.
  virtual Pacer& attach(Runtime& runtime) = 0;
};

}  // namespace hetero::detail
