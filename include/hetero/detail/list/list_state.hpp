// The state behind a CommandList. list_issue.ipp says what each command does, and list_schedule.ipp which thread does
// it.
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <hetero/detail/list/blocker.hpp>
#include <hetero/detail/list/in_flight.hpp>
#include <hetero/detail/list/parallel_loop.hpp>
#include <hetero/detail/list/pending_writes.hpp>
#include <hetero/detail/list/sink.hpp>
#include <hetero/detail/memory/device_state.hpp>
#include <memory>
#include <source_location>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace hetero::detail {

/// A command is appended, then issued (run, skipped, or given to the device), then retired (destroyed, and its position
/// published). Whichever thread holds `executing_` issues and retires. A command that cannot go on parks the list,
/// which then holds no thread until `resume`.
///
/// The flags and counts are sequentially consistent. Parking sets `parked_` and then tests its condition, while the
/// other side meets the condition and then clears `parked_`; so a needless resume can happen, but a missed one cannot.
/// Each run of the task, and each waiting thread that helps, calls `schedule` after it has stopped counting as one, so
/// whoever makes work runnable need only see that one exists.
///
/// References are for those who can ask about failures: the handle, the Manager and events. Those that nobody saw are
/// reported when the last goes. Threads that only run the list hold a `Pin`, so that they never delay the report.
class ListState final : public Timeline, public Sink, private Task, private Continuation, private Closable {
 public:
  /// Keeps the object. Once the list has been closed, a pin must not be turned into a reference.
  struct Pin {
    ListState* operator->() const noexcept { return list; }
    ListState& operator*() const noexcept { return *list; }

    Ref<RefCounted> count;
    ListState* list = nullptr;
  };

  ListState(const DeviceState& device, Engine engine, std::uint64_t user_bit)
      : Timeline{device.runtime()},
        Sink{device},
        Task{pins_},
        runtime_{&device.runtime()},
        planner_{engine.planner},
        user_bit_{user_bit},
        queue_{std::move(engine.queue)},
        courier_{std::move(engine.courier)} {}

  /// `list` is the state of a `CommandList`, not of a `Recorder`.
  static ListState& of(Sink& list) noexcept { return static_cast<ListState&>(list); }

  /// The list holds `device` until it is closed.
  void open(std::shared_ptr<DeviceState> device, Probe probe) noexcept {
    device_ = std::move(device);
    probe_ = std::move(probe);
  }

  /// For a list that a layer uses: closing it does not wait for the deferred destructors of others.
  void keep_to_itself() noexcept { waits_for_deferred_ = false; }

  // For the thread that uses the list.

  /// The point at which everything appended so far has finished.
  Point end(std::source_location site);
  Point last_command() noexcept { return {Ref<Timeline>{this}, count_, last_probe_}; }
  /// Idle, and not failed.
  bool settled() const noexcept { return reached(count_) && failed_until() != endless; }
  /// Whether the appender may move `bytes` itself, at once.
  bool can_skip_queue(std::size_t bytes) const noexcept {
    return bytes <= small_bytes && !on_device() && !probe_ && settled();
  }
  /// A plain range may lie in a GPU's buffer, if the Manager has a GPU.
  bool can_touch(const Operand& memory) const noexcept {
    return courier_ && memory.block == nullptr ? host_can_touch(block_of(*pool_, memory).get())
                                               : host_can_touch(memory.block);
  }
  void note_use(Allocation& block) noexcept override { block.note_users(user_bit_); }
  void synchronize(const Call& call);
  /// Cancels what waits for a counter, and waits for the rest, or defers that. Then drops the handle's reference.
  void close() noexcept override;
  /// Only while the list is open, on a device that runs on its own.
  const DeviceQueue& queue() const noexcept { return *queue_; }

  // For any thread.

  using Timeline::wait;
  Pin pin() noexcept { return {Ref<RefCounted>{&pins_}, this}; }
  const Probe& probe() const noexcept { return probe_; }
  std::uint64_t user_bit() const noexcept { return user_bit_; }
  Position appended() const noexcept { return appended_.load(); }
  bool runnable() const noexcept { return appended() > issued() && !parked_.load() && !executing_.load(); }
  bool closing() const noexcept { return closing_.load(); }
  bool device_lost() const noexcept { return device_lost_.load(); }
  /// For a scheduler: issues the next command, if it can go.
  void step_once() noexcept;

  /// Waits for `point`. Returns its failure, unless the list has recovered from that.
  Ref<Failure> await_outcome(Position point, const Call& call);
  /// Lets the list work again after a failure at `point`. The caller holds `own_references` to it.
  void resume_after(Position point, std::size_t own_references);
  /// For the `synchronize` of a device or a Manager, which has found a failure at `point`. Returns whether that is news
  /// to this thread.
  bool is_news(Position point) noexcept;

  /// That `synchronize` is about to throw it. The list works again if this thread uses it, or once it does.
  void reported(Position point);

  /// Whether `point` lies ahead, and the list will get there without anybody updating a counter.
  bool will_reach(Position point) noexcept { return !reached(point) && !held(blocker(point)); }
  /// The same, but false once a host function has stopped the list for a second: it may be waiting for the caller.
  bool is_progressing(Position point) noexcept;

  bool in_host_function() const noexcept { return !call_returned_.load(); }
  bool may_stall() const noexcept override { return in_host_function(); }
  bool runs_work() const noexcept override { return true; }
  Point blocker(Position point) noexcept override;
  Blocker* sole_blocker() noexcept override { return &blocker_; }
  Ref<Marker> marker(Position point) noexcept override {
    return failure_at(point) ? Ref<Marker>{} : in_flight_.marker_at(point);
  }
  void help(Position point) noexcept override;

 private:
  using Kind = Command::Kind;

  /// An appender runs no user code, not even a destructor. A caller is a thread for host functions, and may block.
  enum class Role { appender, runner, caller };

  /// The references count as one pin together.
  struct Pins final : RefCounted {
    explicit Pins(ListState& owner) noexcept : list{&owner} {}
    void expire() noexcept override { delete list; }

    ListState* list;
  };

  /// Watches a device's progress.
  struct Poller final : detail::Timer {
    explicit Poller(ListState& owner) noexcept : list{&owner} {}
    void on_timer() noexcept override { list->poll(delay, seen); }

    ListState* list;
    Clock::duration delay{};
    Position seen = 0;
  };

  ~ListState() override = default;

  void expire() noexcept override {
    forget_failures();
    pins_.release();
  }

  bool on_device() const noexcept { return planner_ == nullptr; }
  // Relaxed: without the lock it is only a hint, and whoever holds the lock looks again after `unlock`.
  Position issued() const noexcept { return issued_.load(std::memory_order_relaxed); }
  bool unretired() const noexcept { return retired_ < issued(); }
  bool has_work() const noexcept { return runnable() || loop_.joinable(); }
  bool try_lock() noexcept { return !executing_.exchange(true); }
  void unlock() noexcept { executing_.store(false); }
  /// An appender gives a device its commands itself.
  bool lock_as_appender() noexcept { return on_device() && !parked_.load() && try_lock(); }

  void prepare_writes(std::span<const WrittenRange> written) override { writes_.prepare(written, *this); }
  void commit_writes() noexcept override { writes_.commit(*device_->writes, count_, pins_); }

  void fire() noexcept override { resume(); }
  void resume() noexcept {
    parked_.store(false);
    schedule();
  }

  // In list_schedule.ipp.
  void publish(const Command& command) noexcept override;
  void note_replay(RecordingState& recording) override;
  bool copy_now(const Operand& to, const Operand& from, const CopyShape* strided, const Call& call) noexcept override;
  bool fill_now(const Operand& to, const FillCommand& fill) override;
  void run(std::size_t unit) noexcept override;
  void schedule() noexcept;
  bool submit_copy(const Operand& to, const Operand& from, const CopyShape* strided, const Call& call) noexcept;
  inline void end_append(bool locked) noexcept;
  void limit_backlog() noexcept;
  inline void step(Position limit, TimeSlice* slice, Role role = Role::runner) noexcept;
  inline bool execute_once(Position limit, TimeSlice* slice = nullptr, Role role = Role::runner) noexcept;
  inline void poll_if_needed() noexcept;
  inline void poll_after(Clock::duration delay) noexcept;
  void poll(Clock::duration delay, Position seen) noexcept;
  bool attempt_close(Clock::duration timeout) noexcept override;
  void label(std::string_view text, bool replayed) override;
  inline void note_user() noexcept;
  void change_user() noexcept;

  // In detail/core/scratch.ipp.
  Ref<Allocation> claim_scratch(const ScratchSize& size, const Call& call) override;

  // In list_calls.ipp.
  void serve_calls(const Command& first) noexcept;
  inline void run_call(const Command& command) noexcept;

  // In list_issue.ipp, under the lock.
  inline void execute(Role role, Position limit, TimeSlice* slice = nullptr) noexcept;
  inline void retire() noexcept;
  inline bool issue(Role role, Position position) noexcept;
  [[gnu::always_inline]] inline bool issue_at_once(const CopyCommand& copy, Position position) noexcept;
  bool start_run(const CopyCommand& first) noexcept;
  inline void submit(const Command& command, Scratch scratch, Position position);
  inline bool run_on_host(const Command& command, Position position);
  inline bool run_blocking(const Command& command, Role role);
  inline bool run_native(const Command& command, Position position, Role role);
  inline bool complete(const std::exception_ptr& exception);
  inline void mark(const MarkCommand& command, Position position);
  inline bool wait_for(const WaitCommand& command, Position position);
  inline void fail(Position position, std::source_location site, bool of_device) noexcept;
  template <std::predicate Ready>
  bool park_unless(Ready ready) noexcept;
  template <std::invocable Query>
  void watch_device(Query query) noexcept;

  // Grouped by who writes them, so that the appender and the runner share few cache lines.
  const Ref<Runtime> runtime_;
  Planner* const planner_;
  const std::uint64_t user_bit_;
  Probe probe_;
  std::atomic<bool> closing_{false};
  ParallelLoop loop_;

  alignas(cache_line) std::atomic<Position> appended_{0};

  alignas(cache_line) std::atomic<bool> parked_{false};
  std::atomic<bool> executing_{false};
  bool started_ = false;  // the next command has begun: its loop is open, its function called, or its point set
  bool polling_ = false;
  std::atomic<Position> issued_{0};
  Position retired_ = 0;
  Position last_begun_ = 0;         // that the tools have heard of
  std::source_location last_site_;  // of the last command that the device was given
  CopyRun* run_ = nullptr;          // the latest, which lives while `run_end_` is in flight
  Position run_end_ = 0;
  std::unique_ptr<DeviceQueue> queue_;
  std::unique_ptr<Courier> courier_;
  std::unique_ptr<Job> job_;  // of the command whose loop is open
  InFlight in_flight_;
  Blocker blocker_{*this};

  std::exception_ptr call_exception_;
  std::atomic<bool> call_returned_{true};
  std::atomic<bool> has_caller_{false};  // which is looking for the next host function
  SpinningPair helper_and_caller_;
  const Command* next_call_ = nullptr;  // that the caller has taken for itself
  std::string label_;                   // kept only for a tool
  std::atomic<bool> device_lost_{false};
  Poller poller_{*this};
  bool waits_for_deferred_ = true;
  SpinLock watch_lock_;           // guards the next four
  std::int64_t told_thread_ = 0;  // which does not use the list, and has been thrown its failure
  Position told_position_ = 0;
  Position watched_position_ = endless;  // for `is_progressing`
  Clock::time_point watched_since_;
  Pins pins_{*this};

  alignas(cache_line) Position count_ = 0;  // the appender's own copy of `appended_`
  Probe last_probe_;
  Allocation* scratch_ = nullptr;      // the latest block, which only its commands keep
  std::atomic<std::int64_t> user_{0};  // the last of the program's threads to append
  std::atomic<std::size_t> runs_{0};   // of the task, queued or running
  std::atomic<std::size_t> helpers_{0};
  alignas(cache_line) PendingWrites::OfList writes_;
};

/// Destroying it closes the list.
using OwnedList = std::unique_ptr<ListState, CloseSink>;

}  // namespace hetero::detail
