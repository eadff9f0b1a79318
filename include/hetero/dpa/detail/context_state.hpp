// What the parts of a context share: their failure and their end.
#pragma once

#include <atomic>
#include <hetero/detail/base/shared_map.hpp>
#include <hetero/detail/list/blocker.hpp>
#include <hetero/dpa/detail/log.hpp>
#include <hetero/dpa/detail/waiting_queues.hpp>
#include <map>
#include <mutex>
#include <tuple>

namespace hetero::detail {

inline constexpr std::size_t max_threads = std::size_t{1} << 20U;
inline constexpr std::size_t max_capacity = std::size_t{1} << 24U;

inline std::size_t checked_capacity(std::size_t capacity, const Call& call) {
  if (capacity == 0 || capacity > max_capacity) {
    call.fail(Errc::invalid_argument, "the capacity ", capacity, " is outside [1, ", max_capacity, "]");
  }
  return capacity;
}

/// Members refer to it, and may outlive the context's handles. Safe from any thread.
class ContextState final : public RefCounted, private Timer {
 public:
  ContextState(Runtime& owner, const dpa::ContextOptions& options, const Call& call)
      : runtime{&owner}, log{options, call} {}

  /// Why the context cannot be used, or null.
  Ref<Failure> failure() const noexcept {
    if (!failed_.load()) {
      return {};
    }
    const std::lock_guard lock{mutex_};
    return failure_;
  }

  void rethrow_failure() const {
    if (const Ref<Failure> cause = failure()) {
      cause->rethrow();
    }
  }

  /// Keeps `member` alive until `remove`. Rethrows the context's failure.
  void add(ContextMember& member, bool is_launch) {
    std::unique_lock lock{mutex_};
    if (failure_) {
      lock.unlock();
      rethrow_failure();
    }
    member.serial_ = ++added_;
    (is_launch ? launches_ : others_).emplace(added_, Ref{&member});
  }

  /// The caller holds a reference to `member`, so no destructor runs under the lock.
  void remove(const ContextMember& member) noexcept {
    const std::lock_guard lock{mutex_};
    if (launches_.erase(member.serial_) == 0) {
      others_.erase(member.serial_);
    }
  }

  /// The first failure stands. A later one is dropped here, and so goes to the failure handler.
  void fail(const Ref<Failure>& cause, bool at_once) noexcept {
    std::unique_lock lock{mutex_};
    const bool first = !failed_.exchange(true);
    if (first) {
      cause->keep_for_host();
      failure_ = cause;
    }
    const Ref<Failure> standing = failure_;
    lock.unlock();
    if (first || at_once) {
      const auto abort = [&](const Members::value_type& entry) { entry.second->abort(standing, at_once); };
      for_each_unlocked(launches_, mutex_, abort);
      for_each_unlocked(others_, mutex_, abort);
      queues_stopped_.store(true);
    }
    if (first) {
      on_timer();
    }
  }

  /// A kernel has thrown `exception`. Returns what has ended it: the context's first failure, or its cancellation.
  Ref<Failure> kernel_failed(const std::exception_ptr& exception, std::source_location site) noexcept {
    Ref<Failure> known = failed_.load() ? failure() : cancellation;
    if (exception == known->exception()) {
      return known;
    }
    fail(runtime->failures.make(exception, site), false);
    return failure();
  }

  /// A launch is skipped because its event has failed. The next `synchronize` throws the first such `cause`.
  void note_skipped_launch(const Ref<Failure>& cause) noexcept {
    const std::lock_guard lock{mutex_};
    skipped_ = skipped_ ? skipped_ : cause;
  }

  void synchronize(const Call& call) {
    std::vector<Point> ends;
    for_each_unlocked(launches_, mutex_, [&](const auto& entry) { ends.push_back(entry.second->end()); });
    for (const Point& end : ends) {
      await(end, never, call);
    }
    rethrow_failure();
    std::unique_lock lock{mutex_};
    if (const Ref<Failure> skipped = std::exchange(skipped_, {})) {
      lock.unlock();
      skipped->rethrow();
    }
  }

  /// A poll has found nothing. It writes only once between two looks, so that pollers do not share a busy cache line.
  void note_vain_poll() noexcept {
    if (const std::uint64_t look = looks.load(); polled_at_look.load() != look) {
      polled_at_look.store(look);
    }
  }

  /// Whether every launch waits for a counter, and none for work that will end by itself.
  bool launches_held() const noexcept {
    bool all = true;
    for_each_unlocked(launches_, mutex_, [&](const auto& entry) { all = all && held(entry.second->end()); });
    return all;
  }

  /// Whether no queue can write memory any more, so that the frames of cancelled kernels may go.
  bool queues_idle() const noexcept { return queues_stopped_.load() && operations.load() == 0; }

  /// One attempt to end the context. Launches finish or are cancelled first, as they may need the rest. The frames of
  /// cancelled ones go last, as the queues may be writing into them.
  bool try_close() noexcept {
    if (std::uncaught_exceptions() != 0) {
      cancellation->silence();
    }
    closing.store(true);
    if (!try_close_all(launches_) || !try_close_all(others_)) {
      return false;
    }
    queues_stopped_.store(true);
    if (has_launches()) {
      return false;
    }
    try {
      log.flush_trace({"Context", log.site});
    } catch (...) {
      runtime->failures.make(std::current_exception(), log.site);  // dropped, and so reported
    }
    std::unique_lock lock{mutex_};
    const std::tuple released_outside_lock{std::exchange(failure_, cancellation), std::exchange(skipped_, {}),
                                           std::exchange(others_, {})};
    failed_.store(true);
    lock.unlock();
    return true;
  }

  const Ref<Runtime> runtime;
  Log log;
  /// Its last handle has gone. What is parked is then failed with `cancellation`.
  std::atomic<bool> closing{false};
  const Ref<Failure> cancellation = runtime->failures.cancellation({"Context", log.site}, "the context was destroyed");
  /// Those that its queues hold, and the sends that are filling its receives.
  std::atomic<std::size_t> operations{0};
  /// How often a full completion queue has looked for polls, from 1; and that count at the last poll that found
  /// nothing.
  std::atomic<std::uint64_t> looks{1};
  std::atomic<std::uint64_t> polled_at_look{0};
  WaitingQueues waiting_queues;

 private:
  /// In the order in which they came, which is usually that in which they wait for each other.
  using Members = std::map<std::uint64_t, Ref<ContextMember>>;

  bool try_close_all(const Members& members) const noexcept {
    bool closed = true;
    for_each_unlocked(members, mutex_, [&](const auto& entry) { closed &= entry.second->try_close(cancellation); });
    return closed;
  }

  bool has_launches() const noexcept {
    const std::lock_guard lock{mutex_};
    return !launches_.empty();
  }

  /// After a failure, wakes the launches until they have ended. Nothing else tells them that the queues are idle, or
  /// that what they await has come to depend on a counter.
  void on_timer() noexcept override {
    if (has_launches()) {
      try_close_all(launches_);
      runtime->timers.after(std::chrono::milliseconds{10}, *this, this);
    }
  }

  std::atomic<bool> queues_stopped_{false};
  std::atomic<bool> failed_{false};
  mutable std::mutex mutex_;  // guards what follows
  Ref<Failure> failure_;
  Ref<Failure> skipped_;
  Members launches_;
  Members others_;
  std::uint64_t added_ = 0;
};

inline ContextMember::ContextMember(const ContextBinding& home) noexcept
    : Timeline{*home.context->runtime}, context{home.context} {}

}  // namespace hetero::detail
