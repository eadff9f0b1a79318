// The state behind a CommandList. list_issue.ipp takes each command to its end, and list_state.ipp has the other
// bodies.
#pragma once

#include <atomic>
#include <hetero/detail/list/blocker.hpp>
#include <hetero/detail/list/in_flight.hpp>
#include <hetero/detail/list/list_threads.hpp>
#include <hetero/detail/list/pending_writes.hpp>
#include <hetero/detail/list/recovery.hpp>
#include <hetero/detail/list/run_lock.hpp>
#include <memory>
#include <string>

namespace hetero::detail {

/// Orders commands, and carries their failures. A command is appended, then issued (skipped, or given to the engine or
/// to `HostFunctions`), then retired (destroyed, and its position published). The holder of `lock_` issues and retires.
///
/// References are for those who can ask about failures: the handle, the Manager and events. Failures that nobody saw
/// are reported when the last reference goes. Threads that only run the list hold a `Pin`, so that they never delay the
/// report.
class ListState final : public Timeline, public Sink {
 public:
  /// Keeps the object. Once the list has been closed, a pin must not be turned into a reference.
  struct Pin {
    ListState* operator->() const noexcept { return list; }
    ListState& operator*() const noexcept { return *list; }

    Ref<RefCounted> count;
    ListState* list = nullptr;
  };

  ListState(const DeviceState& device, std::unique_ptr<Engine> engine, std::uint64_t user_bit)
      : Timeline{device.runtime()},
        Sink{device},
        pins_{*this},
        closer_{*this},
        engine_{std::move(engine)},
        memory_{.user_bit = user_bit} {}

  /// `list` is the state of a `CommandList`, not of a `Recorder`.
  static ListState& of(Sink& list) noexcept { return static_cast<ListState&>(list); }

  /// The list holds `device` until it is closed.
  void open(std::shared_ptr<DeviceState> device, Probe probe) noexcept {
    device_ = std::move(device);
    tools_.list = std::move(probe);
  }

  /// For a layer's own list: closing it will not wait for the deferred destructors of other objects.
  void skip_deferred_on_close() noexcept { closer_.waits_for_deferred = false; }

  // For the thread that uses the list.

  /// The point at which everything appended so far has finished.
  Point end(std::source_location site);
  Point last_command() noexcept { return {Ref<Timeline>{this}, count_, tools_.last_command}; }
  /// Idle, and not failed.
  bool settled() const noexcept { return reached(count_) && failed_until() != endless; }
  void synchronize(const Call& call);
  /// Cancels what waits for a counter, and waits for the rest, or defers that. Then drops the handle's reference.
  void close() noexcept override;
  /// Only while the list is open.
  Engine& engine() const noexcept { return *engine_; }

  // For any thread.

  using Timeline::wait;
  Pin pin() noexcept { return {Ref<RefCounted>{&pins_}, this}; }
  const Probe& probe() const noexcept { return tools_.list; }
  std::uint64_t user_bit() const noexcept { return memory_.user_bit; }
  Position appended() const noexcept { return appended_.load(); }
  bool runnable() const noexcept { return appended() > issued() && lock_.open(); }
  bool closing() const noexcept { return closer_.closing.load(); }
  bool device_lost() const noexcept { return recovery_.device_lost.load(); }
  bool in_host_function() const noexcept { return host_functions_.running(); }
  /// For a scheduler: issues the next command, if it can go.
  void step_once() noexcept;

  /// Waits for `point`. Returns its failure, unless the list has recovered from that.
  Ref<Failure> await_outcome(Position point, const Call& call);
  /// Lets the list work again after a failure at `point`. The caller holds `own_references` to the list.
  void resume_after(Position point, std::size_t own_references);
  /// Whether the `synchronize` of a device or a Manager has already thrown this thread the failure at `end`.
  bool was_thrown(Position end) noexcept { return recovery_.was_thrown(end); }
  /// Such a `synchronize` is about to throw this thread the failure at `end`. The list works again now if this thread
  /// is its user, and otherwise when this thread next appends.
  void note_thrown(Position end);

  /// Whether `point` lies ahead, and the list will get there without anybody updating a counter.
  bool will_reach(Position point) noexcept { return !reached(point) && !held(blocker(point)); }
  /// The same, but false once a host function has stopped the list for a second: it may be waiting for the caller.
  bool is_progressing(Position point) noexcept;

  bool may_stall() const noexcept override { return in_host_function(); }
  bool runs_work() const noexcept override { return true; }
  Point blocker(Position point) noexcept override;
  Blocker* sole_blocker() noexcept override { return &blocker_; }
  void help(Position point) noexcept override { runner_.help(point); }
  Ref<Marker> marker(Position point) noexcept override {
    return failure_at(point) ? Ref<Marker>{} : in_flight_.marker_at(point);
  }

 private:
  friend HostFunctions;
  friend ListRunner;
  friend Poller;
  using Kind = Command::Kind;

  /// An appender runs no user code, not even a destructor.
  enum class Role { appender, runner };

  /// Owns the list. All references count as one pin together.
  struct Pins final : RefCounted {
    explicit Pins(ListState& owner) noexcept : list{&owner}, runtime{&owner.runtime()} {}
    void expire() noexcept override { delete list; }

    ListState* list;
    Ref<Runtime> runtime;
  };

  struct Closer final : Closable {
    explicit Closer(ListState& owner) noexcept : list{owner} {}
    bool attempt_close(Clock::duration timeout) noexcept override { return list.attempt_close(timeout); }

    ListState& list;
    bool waits_for_deferred = true;
    std::atomic<bool> closing{false};
  };

  /// Empty unless the Manager has a tool.
  struct Tools {
    Probe list;
    Probe last_command;
    Position last_begun = 0;
    std::string label;
  };

  struct MemoryUse {
    /// Marks the blocks that the list uses.
    std::uint64_t user_bit;
    /// The latest block of scratch memory, which only the commands keep alive.
    Allocation* scratch = nullptr;
    PendingWrites::OfList writes = {};
  };

  ~ListState() override = default;

  void expire() noexcept override {
    forget_failures();
    pins_.release();
  }

  // Relaxed: without the lock it is only a hint, and whoever holds the lock looks again after unlocking.
  Position issued() const noexcept { return issued_.load(std::memory_order_relaxed); }
  bool unretired() const noexcept { return retired_ < issued(); }

  void note_use(Allocation& block) noexcept override { block.note_users(user_bit()); }
  void prepare_writes(std::span<const WrittenRange> written) override { memory_.writes.prepare(written, *this); }
  void commit_writes() noexcept override { memory_.writes.commit(*device_->writes, count_, pins_); }
  const Command* note_replay(RecordingState& recording) override;
  void publish(const Command& command) noexcept override;
  void label(std::string_view text, bool replayed) override;
  bool can_skip_queue(const Operand& to, const Operand& from) const noexcept override;
  void run_now(const Command& command) override;
  bool join_last_copy(const Operand& to, const Operand& from, const Call& call) noexcept override;
  Ref<Allocation> claim_scratch(const ScratchSize& size, const Call& call) override;
  /// The appender gives a GPU its commands itself.
  bool lock_as_appender() noexcept { return !on_host && !lock_.parked() && lock_.try_lock(); }
  inline void unlock_as_appender() noexcept;
  void limit_backlog() noexcept;
  void resume_for_new_user() noexcept;
  bool attempt_close(Clock::duration timeout) noexcept;

  // In list_issue.ipp. All but the first are called under the lock.
  inline bool try_execute(Position limit, TimeSlice* slice = nullptr) noexcept;
  inline void execute(Role role, Position limit, TimeSlice* slice = nullptr) noexcept;
  inline void retire() noexcept;
  inline bool drained() noexcept;
  inline bool issue(Role role, Position position) noexcept;
  inline bool submit(const Command& command, Position position);
  inline bool run_blocking(const Command& command, Position position);
  inline void mark(const MarkCommand& command, Position position);
  inline bool wait_for(const WaitCommand& command, Position position);
  inline void fail(Position position, std::exception_ptr exception, std::source_location site, bool of_device) noexcept;
  template <std::invocable Query>
  void query_device(Query query) noexcept;

  // Grouped by who writes them, so that the appender and the runner share few cache lines.
  Pins pins_;
  Closer closer_;
  alignas(cache_line) std::unique_ptr<Engine> engine_;
  Tools tools_;
  ListRunner runner_{*this, pins_};

  alignas(cache_line) std::atomic<Position> appended_{0};

  alignas(cache_line) RunLock lock_;
  bool started_ = false;  // the next command has begun: its loop is open, its function called, or its point set
  std::atomic<Position> issued_{0};
  Position retired_ = 0;
  InFlight in_flight_;
  Blocker blocker_{runner_};
  HostFunctions host_functions_{*this};
  Poller poller_{*this};
  StallWatch stall_;

  alignas(cache_line) Recovery recovery_;
  MemoryUse memory_;
};

/// Destroying it closes the list.
using OwnedList = std::unique_ptr<ListState, CloseSink>;

}  // namespace hetero::detail
