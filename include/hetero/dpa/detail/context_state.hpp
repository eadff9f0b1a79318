// What the parts of a context share: their failure, their end, and the watchdog.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <exception>
#include <hetero/detail/base/shared_map.hpp>
#include <hetero/detail/list/timeline.hpp>
#include <hetero/dpa/detail/context_member.hpp>
#include <hetero/dpa/detail/log.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <source_location>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

namespace hetero::detail {

inline constexpr std::size_t max_threads = std::size_t{1} << 20U;
inline constexpr std::size_t max_capacity = std::size_t{1} << 24U;

inline std::size_t checked_capacity(std::size_t capacity, const Call& call) {
  if (capacity == 0 || capacity > max_capacity) {
    call.fail(Errc::invalid_argument, "the capacity ", capacity, " is outside [1, ", max_capacity, "]");
  }
  return capacity;
}

/// Members refer to it, and may outlive the context's handles.
class ContextState final : public RefCounted, private Timer {
 public:
  ContextState(Runtime& runtime, const dpa::ContextOptions& options, const Call& call)
      : log{options, call},
        runtime_{&runtime},

        max_run_time_{options.max_run_time},
        site_{call.site} {}

  Runtime& runtime() const noexcept { return *runtime_; }

  Ref<Failure> failure() const noexcept {
    if (!failed_.load()) {
      return {};
    }
    const std::lock_guard lock{mutex_};
    return failure_;
  }

  /// Throws why the context cannot be used, if it cannot.
  void rethrow_failure() const {
    if (const Ref<Failure> cause = failure()) {
      cause->rethrow();
    }
  }

  const Failures& failures() const noexcept { return runtime_->failures; }

  /// Keeps `member` alive until `remove`.
  template <std::derived_from<ContextMember> R>
  void add(R& member) {
    std::unique_lock lock{mutex_};
    if (const Ref<Failure> cause = failure_) {
      lock.unlock();
      cause->rethrow();
    }
    ContextMember& added = member;
    added.counted_ = &member;
    added.serial_ = ++added_;
    members_.emplace(added.serial_, Member{&added, Ref{added.counted_}});
  }

  void remove(ContextMember& member) noexcept {
    Members::node_type released_outside_lock;
    const std::lock_guard lock{mutex_};
    released_outside_lock = members_.extract(member.serial_);
  }

  /// A kernel has thrown `exception`. Returns what has ended it: the context's first failure, or its cancellation.
  Ref<Failure> kernel_failed(const std::exception_ptr& exception, std::source_location site) noexcept {
    if (exception != cause()->exception()) {
      fail(failures().make(exception, site), false);
    }
    return cause();
  }

  /// A launch has failed, perhaps only because its event did.
  void record_failed_launch(const Ref<Failure>& cause) noexcept {
    const std::lock_guard lock{mutex_};
    failed_launch_ = failed_launch_ ? failed_launch_ : cause;
  }

  Ref<Failure> take_failed_launch() noexcept {
    const std::lock_guard lock{mutex_};
    return std::exchange(failed_launch_, {});
  }

  /// Starts the watchdog's clock for `member`, if there is a watchdog.
  void watch(ContextMember& member) noexcept {
    if (watched()) {
      member.running_since.store(Clock::now());
      if (!watching_.exchange(true)) {
        schedule_watchdog();
      }
    }
  }

  void unwatch(ContextMember& member) const noexcept {
    if (watched()) {
      member.running_since.store(never);
    }
  }

  /// `queue` waits for a transfer or an event, and so needs a thread to go on; or it has stopped doing so.
  void set_in_flight(ContextMember& queue, bool in_flight) noexcept {
    const std::lock_guard lock{mutex_};
    in_flight ? in_flight_.push_back(queue.in_flight_) : in_flight_.erase(queue.in_flight_);
    in_flight ? ++queues_in_flight_ : --queues_in_flight_;
    count_transfer(in_flight);
  }

  void count_transfer(bool started) noexcept { started ? ++transfers_ : --transfers_; }

  /// Whether no queue can write memory any more, so that the frames of cancelled kernels may go.
  bool queues_idle() const noexcept { return queues_stopped_.load() && transfers_.load() == 0; }

  /// Its queues' completions may depend on the transfers of `other`.
  void add_peer(ContextState& other) {
    const std::lock_guard lock{mutex_};
    if (peers_.size() >= 2 * peers_kept_) {
      std::erase_if(peers_, [](const auto& entry) { return entry.second->queues_idle(); });
      peers_kept_ = peers_.size();
    }
    if (&other != this && !failure_) {
      peers_.emplace(&other, Ref{&other});
      has_peers_.store(true);
    }
  }

  /// Moves some transfers on. Returns whether one is on its way, which is exact only once the context is closing.
  bool progress() noexcept {
    const std::size_t most = closing() ? SIZE_MAX : 16;
    bool moving = progress_own(most);
    if (has_peers_.load()) {
      for_each_unlocked(peers_, mutex_, [&](const auto& peer) { moving |= peer.second->progress_own(most); });
    }
    return moving;
  }

  /// Whether its last handle has gone. What is parked is then failed with `cancellation`.
  bool closing() const noexcept { return closing_.load(); }
  const Ref<Failure>& cancellation() const noexcept { return cancellation_; }

  /// Ends a kernel that polls for what may never come, as one that waits for it would be.
  void cancel_if_closing() const {
    if (closing_.load()) {
      cancellation_->rethrow();
    }
  }

  std::vector<Point> launch_ends() const {
    std::vector<Point> ends;
    for_each_member([&](ContextMember& member) {
      if (Point end = member.launch_end(); end.timeline) {
        ends.push_back(std::move(end));
      }
    });
    return ends;
  }

  /// Ends `member`, whose last handle has gone.
  void close(ContextMember& member) noexcept { runtime_->finish_or_defer(member, member.counted_, false); }

  /// One attempt to end the context. Launches finish or are cancelled first, as they may need the rest. The frames of
  /// cancelled ones go last, as the queues may be writing into them.
  bool try_close(Clock::duration timeout) noexcept {
    if (std::uncaught_exceptions() != 0) {
      cancellation_->silence();
    }
    closing_.store(true);
    const auto all_members = [&](bool launches, auto test) {
      bool all = true;
      for_each_member([&](ContextMember& member) {
        all &= static_cast<bool>(member.launch_end().timeline) != launches || test(member);
      });
      return all;
    };
    const auto closed = [&](ContextMember& member) { return member.try_close(cancellation_); };
    const auto gone = [](const ContextMember& /*launch*/) { return false; };
    if (!pause_unless(all_members(true, closed) && all_members(false, closed) &&
                          (queues_stopped_.store(true), all_members(true, gone)),
                      timeout)) {
      return false;
    }
    try {
      log.flush({"Context", site_});
    } catch (...) {
      failures().make(std::current_exception(), site_);  // dropped, and so reported
    }
    std::unique_lock lock{mutex_};
    const auto released_outside_lock =
        std::tuple{std::exchange(failure_, cancellation_), std::exchange(failed_launch_, {}),
                   std::exchange(members_, {}), std::exchange(peers_, {})};
    failed_.store(true);
    lock.unlock();
    return true;
  }

  /// The first failure stands. A later one is dropped here, and so goes to the failure handler.
  void fail(const Ref<Failure>& cause, bool at_once) noexcept {
    std::unique_lock lock{mutex_};
    const Ref<Failure> first = failure_ ? failure_ : cause;
    if (!failure_) {
      cause->keep_for_host();
      failure_ = cause;
    }
    failed_.store(true);
    lock.unlock();
    if (first.get() == cause.get() || at_once) {
      for_each_member([&](ContextMember& member) { member.abort(first, at_once); });
      queues_stopped_.store(true);
    }
  }

  Log log;

 private:
  friend ContextMember;

  struct Member {
    ContextMember* member;
    Ref<const RefCounted> kept;
  };

  /// In the order in which they came, which is usually that in which they wait for each other.
  using Members = std::map<std::uint64_t, Member>;

  static bool pause_unless(bool done, Clock::duration timeout) noexcept {
    if (!done && timeout != Clock::duration::zero()) {
      std::this_thread::sleep_for(timeout / 10);
    }
    return done;
  }

  template <std::invocable<ContextMember&> Visit>
  void for_each_member(Visit visit) const {
    for_each_unlocked(members_, mutex_, [&](const Members::value_type& entry) { visit(*entry.second.member); });
  }

  Ref<Failure> cancelled(const char* reason) const noexcept {
    return failures().cancellation({"Context", site_}, reason);
  }
  Ref<Failure> cause() const noexcept { return failed_.load() ? failure() : cancellation_; }
  bool watched() const noexcept { return max_run_time_ != Clock::duration::zero(); }

  /// Takes up to `most` queues in turn, so that a poll does not cost more with each queue that waits.
  bool progress_own(std::size_t most) noexcept {
    bool moving = false;
    for (most = std::min(most, queues_in_flight_.load()); most != 0; --most) {
      std::unique_lock lock{mutex_};
      ContextMember::InFlightLink* next = in_flight_.front();
      if (next == nullptr) {
        break;
      }
      in_flight_.erase(*next);
      in_flight_.push_back(*next);
      const Member queue{next->member, Ref{next->member->counted_}};
      lock.unlock();
      moving |= queue.member->progress();
    }
    return moving;
  }

  void schedule_watchdog() noexcept {
    runtime_->timers.after(std::min<Clock::duration>(max_run_time_ / 4, std::chrono::seconds{1}), *this, this);
  }

  /// The watchdog. Lowers `watching_` before it reads the clocks, and `watch` does the reverse, so no run goes
  /// unwatched.
  void on_timer() noexcept override {
    watching_.store(false);
    bool running = false;
    Ref<Failure> overrun;
    for_each_member([&](const ContextMember& member) {
      const Clock::time_point since = member.running_since.load();
      if (!overrun && since != never && Clock::now() - since > max_run_time_) {
        const auto [name, site] = member.name();
        const bool named = *name != '\0';
        overrun = failures().make({"watchdog", site_}, Errc::timeout, "the kernel ", named ? "'" : "", name,
                                  named ? "' " : "", "from ", site.file_name(), ":", site.line(), " has run for over ",
                                  std::chrono::duration_cast<std::chrono::microseconds>(max_run_time_).count(), " us");
      }
      running |= since != never;
    });
    if (overrun) {
      fail(overrun, true);
    } else if (running && !watching_.exchange(true)) {
      schedule_watchdog();
    }
  }

  const Ref<Runtime> runtime_;

  const Clock::duration max_run_time_;

  const std::source_location site_;
  const Ref<Failure> cancellation_ = cancelled("the context was destroyed");
  std::atomic<bool> closing_{false};
  std::atomic<bool> queues_stopped_{false};
  std::atomic<std::size_t> transfers_{0};
  std::atomic<bool> failed_{false};
  std::atomic<bool> watching_{false};
  std::atomic<bool> has_peers_{false};

  mutable std::mutex mutex_;
  Ref<Failure> failure_;
  Ref<Failure> failed_launch_;
  Members members_;
  std::uint64_t added_ = 0;
  IntrusiveList<ContextMember::InFlightLink> in_flight_;
  std::atomic<std::size_t> queues_in_flight_{0};
  std::size_t peers_kept_ = 0;
  std::map<const ContextState*, Ref<ContextState>> peers_;
};

inline ContextMember::ContextMember(ContextState& context) noexcept : context_{&context} {}
inline ContextState& ContextMember::context() const noexcept { return *context_; }

inline bool ContextMember::attempt_close(Clock::duration timeout) noexcept {
  const bool closed = try_close(context_->cancelled("its last handle was destroyed"));
  if (closed) {
    context_->remove(*this);
  }
  return ContextState::pause_unless(closed, timeout);
}

/// What a context gives to the things that are made from it.
struct ContextBinding {
  Ref<ContextState> context;
  std::shared_ptr<DomainState> domain;
  std::shared_ptr<DeviceState> device;
};

/// The binding that a context's own handles share.
class ContextOwner final : public ContextBinding, private Closable {
 public:
  explicit ContextOwner(ContextBinding binding) noexcept : ContextBinding{std::move(binding)} {}

  /// For the last handle.
  static void close(ContextOwner* owner) noexcept {
    if (Runtime& runtime = owner->context->runtime(); !runtime.process.forked()) {
      const auto keeps_manager = owner->device;
      runtime.finish_or_defer(*owner, nullptr, true);
    }
  }

 private:
  bool attempt_close(Clock::duration timeout) noexcept override {
    return context->try_close(timeout) && (delete this, true);
  }
};

}  // namespace hetero::detail
