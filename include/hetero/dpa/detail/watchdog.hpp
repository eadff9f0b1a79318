// Fails a context whose launch or handler runs for too long.
#pragma once

#include <chrono>
#include <hetero/dpa/detail/context_state.hpp>

namespace hetero::detail {

/// All runs have the same limit, so only the oldest need be looked at. Safe from any thread.
class Watchdog final : public RefCounted, private Timer {
 public:
  struct Run : ListNode {
    std::string name;
    std::source_location site;
    Clock::time_point start = {};
  };

  Watchdog(Ref<ContextState> context, Clock::duration limit) noexcept : context_{std::move(context)}, limit_{limit} {}

  void set_running(Run& run, bool running) noexcept {
    const std::lock_guard lock{mutex_};
    if (!running) {
      runs_.erase(run);
      return;
    }
    run.start = Clock::now();
    runs_.push_back(run);
    if (!std::exchange(timer_set_, true)) {
      set_timer();
    }
  }

 private:
  void set_timer() noexcept {
    context_->runtime->timers.after(std::min<Clock::duration>(limit_ / 4, std::chrono::seconds{1}), *this, this);
  }

  void on_timer() noexcept override {
    std::unique_lock lock{mutex_};
    if (const Run* oldest = runs_.front(); oldest == nullptr) {
      timer_set_ = false;
    } else if (Clock::now() - oldest->start <= limit_) {
      set_timer();
    } else {
      const bool named = !oldest->name.empty();
      const Ref<Failure> overrun = context_->runtime->failures.make(
          {"watchdog", context_->log.site}, Errc::timeout, "the kernel ", named ? "'" : "", oldest->name,
          named ? "' " : "", "from ", oldest->site.file_name(), ":", oldest->site.line(), " has run for over ",
          limit_ / std::chrono::microseconds{1}, " us");
      lock.unlock();
      context_->fail(overrun, true);
    }
  }

  const Ref<ContextState> context_;
  const Clock::duration limit_;
  std::mutex mutex_;  // guards what follows
  IntrusiveList<Run> runs_;
  bool timer_set_ = false;
};

}  // namespace hetero::detail
