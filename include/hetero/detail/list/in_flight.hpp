// Follows the commands that a device has been given, by the markers between them.
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <hetero/detail/backend/contract.hpp>
#include <hetero/detail/list/commands.hpp>
#include <hetero/detail/sync/waiting.hpp>
#include <mutex>

namespace hetero::detail {

/// Only the thread that executes the list calls it, `marker_at` aside.
class InFlight {
 public:
  bool busy() const noexcept { return last_given_ > last_finished_; }

  /// The device has been given the command at `position`, which was appended at `site`.
  void add(Position position, std::source_location site) noexcept {
    last_given_ = position;
    last_site_ = site;
  }

  /// The device has been given `copy`, which keeps its blocks alive until the next marker has been reached.
  void note_blocks(const CopyCommand& copy) noexcept {
    held_ = {copy.to_block.get(), copy.from_block.get(), held_[0], held_[1]};
    sharers_ = 0;
  }

  /// Whether one more copy may rely on the latest copies to keep its blocks alive. Only so many in a row may, so that
  /// the list's positions still tell how far ahead of the device the appender is.
  bool share_blocks(const Allocation* to, const Allocation* from) noexcept {
    constexpr int most_sharers = 31;
    const auto held = [&](const Allocation* block) {
      return block != nullptr && (block == held_[0] || block == held_[1] || block == held_[2] || block == held_[3]);
    };
    return held(to) && held(from) && ++sharers_ <= most_sharers;
  }

  /// Where an error of the device is reported.
  std::source_location last_site() const noexcept { return last_site_; }

  void mark(Engine& engine, Position position, ClockReading* reading) {
    const Mark mark{.position = position, .marker = engine.mark(reading != nullptr), .reading = reading};
    try {
      const std::lock_guard lock{lock_};
      marks_.push_back(mark);
    } catch (const std::bad_alloc&) {
      // As `Engine::mark` does, this throws only once the device has let go of the commands' memory.
      mark.marker->settle();
      throw;
    }
    last_given_ = last_marked_ = position;
    held_ = {};
  }

  /// Markers are not free, so a run of commands gets one only when somebody looks for its end.
  void mark_end(Engine& engine) {
    if (last_marked_ < last_given_) {
      mark(engine, last_given_, nullptr);
    }
  }

  /// The last position that the device is known to have finished.
  Position last_finished() const noexcept { return last_finished_; }

  /// Calls `fail(marker)` for one that brings a failure, while `last_finished` is still the position before it.
  template <std::invocable<const Marker&> Fail>
  void poll(const Fail& fail) {
    while (!marks_.empty() && marks_.front().marker->reached()) {
      if (marks_.front().marker->failure) {
        fail(*marks_.front().marker);
      }
      if (marks_.front().reading != nullptr) {
        marks_.front().reading->time = marks_.front().marker->time();
      }
      last_finished_ = marks_.front().position;
      pop();
    }
  }

  /// After an error. The device may still be at work, so this waits for all that it was given.
  void abandon(Engine& engine) noexcept {
    try {
      mark_end(engine);
    } catch (...) {  // NOLINT(bugprone-empty-catch): it has waited, and the first error is the one to report
    }
    if (!marks_.empty()) {
      marks_.back().marker->settle();
    }
    while (!marks_.empty()) {
      pop();
    }
    engine.abandon();
    last_finished_ = last_marked_ = last_given_;
    held_ = {};
  }

  Ref<Marker> marker_at(Position position) noexcept {
    const std::lock_guard lock{lock_};
    const auto mark =
        // NOLINTNEXTLINE(modernize-use-ranges): that form is slower to compile
        std::partition_point(marks_.begin(), marks_.end(), [=](const Mark& one) { return one.position < position; });
    return mark != marks_.end() && mark->position == position ? mark->marker : Ref<Marker>{};
  }

 private:
  struct Mark {
    Position position;
    Ref<Marker> marker;
    ClockReading* reading;  // its command keeps it alive
  };

  void pop() noexcept {
    const Ref<Marker> released_outside_lock = marks_.front().marker;
    const std::lock_guard lock{lock_};
    marks_.pop_front();
  }

  SpinLock lock_;  // guards changes to `marks_` against `marker_at`
  std::deque<Mark> marks_;
  Position last_given_ = 0;
  Position last_marked_ = 0;
  Position last_finished_ = 0;
  std::source_location last_site_;
  std::array<const Allocation*, 4> held_{};  // by copies that no marker follows yet
  int sharers_ = 0;
};

}  // namespace hetero::detail
