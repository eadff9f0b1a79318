// The state behind a Communicator, and its thread.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <hetero/core/work_options.hpp>
#include <hetero/mpi/detail/exchanges.hpp>
#include <hetero/mpi/detail/operations.hpp>
#include <hetero/mpi/detail/services.hpp>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

namespace hetero::detail {

/// Handles, domains, plans, imported counters and connections share it. When the last goes, it cancels an exchange that
/// waits for a counter, waits for the rest, and tells the other ranks; it never waits for them to do the same.
class Session final : Immovable, private CallerPoll, private Closable {
 public:
  /// What a session is made from. It frees the communicators that have not been taken over.
  struct Setup : Immovable {
    ~Setup() {
      free_unless_null(own);
      free_unless_null(for_calls);
    }

    /// All the ranks, for the library's own messages.
    MPI_Comm own = MPI_COMM_NULL;
    /// The user's groups, for the user's calls.
    MPI_Comm for_calls = MPI_COMM_NULL;
    std::vector<int> partners;
    Clock::duration timeout{};
    bool direct_memory = false;
  };

  /// Collective. If it throws on one rank, it does on all.
  static std::shared_ptr<Session> open(const std::shared_ptr<DeviceState>& device, Setup& setup, const Call& call) {
    const Ref<Fabric> fabric = Fabric::join(*device, setup.own, setup.direct_memory, call);
    std::unique_ptr<Session> unstarted;
    try {
      unstarted = std::make_unique<Session>(device, fabric, setup, call);
      if (!unstarted->operations->fully_threaded()) {
        device->runtime().caller_polls.add(*unstarted);  // our thread may not call MPI, so the program's waits do
      }
      device->runtime().run_blocking([raw = unstarted.get()] { raw->serve(); });
    } catch (...) {
      fabric->leave(0);  // which the others find in the exchange below
      fabric->close();
      throw;
    }
    unstarted->thread_started_.park();
    std::shared_ptr<Session> session{unstarted.release(), close};
    session->identity = session->allgather(AddressSpace::fresh_serial(), call).front();
    return session;
  }

  Session(const std::shared_ptr<DeviceState>& home, Ref<Fabric> ranks, Setup& setup, const Call& call)
      : device{home},
        partners{std::move(setup.partners)},
        fabric{std::move(ranks)},
        exchanges{make_ref<Exchanges>(fabric, home, setup.timeout != Clock::duration::zero())},
        services{*fabric, home},
        operations{make_ref<Operations>(setup.for_calls, fabric, home, call)},
        timeout_{setup.timeout} {
    ++runtime().communicators;
  }

  ~Session() {
    --runtime().communicators;
    runtime().caller_polls.remove(*this);
    if (const Ref<Failure> failure = fabric->failure(); failure && unwinding_) {
      failure->silence();
    }
    exchanges->close();
    operations->close();
    fabric->close();
  }

  Runtime& runtime() const noexcept { return fabric->runtime(); }

  /// Throws if the communicator cannot be used.
  void check(const Call& call) const {
    runtime().process.check(call);
    if (const Ref<Failure> failure = fabric->failure()) {
      failure->rethrow();
    }
  }

  Event start(std::shared_ptr<const Pattern> pattern, const WorkOptions& options, const Call& call) const {
    return Access::make<Event>(exchanges->start(std::move(pattern), Access::state(options.after, call),
                                                Access::state(options.then, call), call));
  }

  Event post(MpiCall&& what, const WorkOptions& options, const Call& call) {
    const Update& then = Access::state(options.then, call);
    const bool urgent = what.is_slow() || then.owner;
    const Point end = operations->post(std::move(what), Access::state(options.after, call), then, call);
    // Otherwise the thread comes by itself in a moment, and a caller that waits at once pays for no wake-up.
    if (urgent || exchanges->thread_sleeps.load()) {
      fabric->wake();
    }
    return Access::make<Event>(end);
  }

  /// A blocking exchange. If the checked backend gives up the wait, the exchange must first let go of its buffers.
  void run(std::shared_ptr<const Pattern> pattern, const Call& call) const {
    const Point exchange = exchanges->start(std::move(pattern), {}, {}, call);
    try {
      await(exchange, never, call);
    } catch (...) {
      fabric->fail(WireError::of(std::current_exception()), call);
      exchange.timeline->wait(exchange.position);
    }
    exchange.rethrow_failure();
  }

  /// Collective.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  std::vector<T> allgather(const T& own, const Call& call) const {
    refuse_wait_inside_work(call);
    std::vector<T> all(fabric->size());
    auto pattern = std::make_shared<Pattern>(
        Pattern{.send = {.buffer = address_of(&own)}, .receive = {.buffer = address_of(all.data())}});
    for (std::size_t rank = 0; rank < all.size(); ++rank) {
      pattern->send.blocks.push_back({0, TypeMap{sizeof own}});
      pattern->receive.blocks.push_back({static_cast<std::ptrdiff_t>(rank * sizeof own), TypeMap{sizeof own}});
    }
    run(std::move(pattern), call);
    return all;
  }

  /// Collective. If `make` throws on one rank, this throws on all. So does a lack of memory to tell them, which fails
  /// the communicator: this rank may be halfway through a call that the others go on with.
  template <std::invocable Make>
  auto agree(const Call& call, Make make) const try {
    struct Outcome {
      std::invoke_result_t<Make> value;
      std::optional<WireError> problem;
    } own{};
    std::vector<decltype(own.value)> values;
    try {
      values.reserve(fabric->size());
      own.value = make();
    } catch (...) {
      own.problem = WireError::of(std::current_exception());
    }
    for (const Outcome& outcome : allgather(own, call)) {
      if (outcome.problem) {
        outcome.problem->throw_from(values.size(), call);
      }
      values.push_back(outcome.value);
    }
    return values;
  } catch (const std::bad_alloc&) {
    fabric->fail(WireError::out_of_memory(), call);
    check(call);
    throw;
  }

  /// Memory that the ranks of this host fetch from directly.
  std::shared_ptr<const Segment> create_peer_segment(std::size_t bytes, const Call& call) {
    const auto memory = std::make_shared<PeerSegment>(Segment::create(bytes, call), fabric);
    std::shared_ptr<const Segment> handle{memory, memory->segment.get()};
    const std::lock_guard lock{mutex_};
    std::erase_if(peer_segments_, [](const auto& entry) { return entry.expired(); });
    peer_segments_.push_back(handle);
    return handle;
  }

  std::shared_ptr<const Segment> peer_segment_at(const void* pointer) const {
    const std::lock_guard lock{mutex_};
    for (const auto& entry : peer_segments_) {
      if (auto segment = entry.lock(); segment && address_of(pointer) - address_of(segment->data) < segment->bytes) {
        return segment;
      }
    }
    return nullptr;
  }

  const std::shared_ptr<DeviceState> device;
  /// The rank that each block of an exchange is for.
  const std::vector<int> partners;
  const Ref<Fabric> fabric;
  const Ref<Exchanges> exchanges;
  Services services;
  /// After all that can throw, as MPI keeps it until it is closed.
  const Ref<Operations> operations;
  /// The same on every rank; a descriptor carries it.
  std::uint64_t identity = 0;

 private:
  using Micros = std::chrono::microseconds;

  /// When it goes, the peers that have attached it are told to let go.
  struct PeerSegment : Immovable {
    PeerSegment(std::shared_ptr<Segment> memory, Ref<Fabric> ranks) noexcept
        : segment{std::move(memory)}, fabric{std::move(ranks)} {}

    ~PeerSegment() {
      if (!fabric->runtime().process.forked()) {
        ++fabric->own().buffers_freed;
        fabric->wake_all();
      }
    }

    std::shared_ptr<Segment> segment;
    Ref<Fabric> fabric;
  };

  static void close(Session* session) noexcept {
    if (Runtime& runtime = session->runtime(); !runtime.process.forked()) {
      const auto keeps_manager = session->device;
      session->unwinding_ = std::uncaught_exceptions() != 0;
      session->operations->closing.store(true);
      session->exchanges->closing.store(true);
      runtime.finish_or_defer(*session, nullptr, true);
    }
  }

  bool attempt_close(Clock::duration timeout) noexcept override {
    fabric->wake();
    if (!ended_.load()) {
      std::this_thread::sleep_for(timeout / 10);
      return false;
    }
    delete this;
    return true;
  }

  bool poll() noexcept override {
    keep_mpi_moving();
    const bool carried = fabric->link() != nullptr && fabric->link()->poll() != 0 && (fabric->wake(), true);
    return operations->step() || carried;
  }

  bool pending() const noexcept { return exchanges->pending() || operations->pending(); }

  bool waits_for_peers() const noexcept {
    return exchanges->pending() || services.messenger.pending() || services.depends_on_peers();
  }

  /// The rank that this one waits for may be in a call of MPI that cannot end until MPI runs here, even if this rank
  /// has returned from the same call. Polling a link has that effect already.
  void keep_mpi_moving() noexcept {
    if (fabric->link() == nullptr && waits_for_peers()) {
      operations->make_progress();
    }
  }

  /// It keeps out of the way of a thread of the program that is waiting, and so taking these steps.
  bool step() noexcept {
    const bool driving = exchanges->unattended();
    const std::uint32_t carried = fabric->link() != nullptr && !exchanges->attended() ? fabric->link()->poll() : 0;
    const bool served = services.step() || (carried & HostLink::messages) != 0;
    const bool operated = operations->unattended() && operations->step();
    return (driving && (exchanges->try_step() || carried != 0)) || served || operated;
  }

  /// Looks for the reasons why something might never finish.
  void check_health(bool thoroughly) noexcept {
    fabric->check_host(thoroughly);
    exchanges->drop_freed_buffers();
    if (thoroughly) {
      // While this rank may not call MPI, silence says nothing about the others.
      const auto now = Clock::now();
      unpolled_at_ = fabric->link() != nullptr && !fabric->link()->was_polled() ? now : unpolled_at_;
      const Clock::duration timeout = now - unpolled_at_ > timeout_ ? timeout_ : Clock::duration::zero();
      exchanges->check_stall(timeout);
      services.messenger.check_stall(timeout);
      operations->check_stall(timeout_, partners,
                              [&](std::size_t rank) { return services.messenger.collectives_of(rank); });
      services.fail_waits(fabric->failure());
    }
    if (const HostLink* link = fabric->link(); link != nullptr && link->lost_rank() >= 0) {
      fabric->fail({Errc::peer_lost, "MPI cannot reach rank ", link->lost_rank()});
    } else if (thoroughly && ((link != nullptr && link->finalized() && exchanges->pending()) ||
                              (operations->finalized() && operations->pending()))) {
      fabric->fail({Errc::invalid_state, "rank ", fabric->rank(), " has called MPI_Finalize"});
    }
    services.abort_if_failed();
  }

  /// When the thread must look again, even if nobody wakes it, having been idle for `idle`.
  Clock::time_point wake_time(Clock::duration idle, bool recently_started) const noexcept {
    const auto now = Clock::now();
    const HostLink* link = fabric->link();
    if (exchanges->closing.load()) {
      return now + Micros{100};
    }
    const bool calls_mpi = operations->fully_threaded() && !operations->finalized();
    if (calls_mpi && (link != nullptr || operations->needs_polling())) {
      // MPI cannot wake a thread.
      return now + std::min<Clock::duration>(idle / 4, recently_started ? Micros{250} : mpi_interval);
    }
    if (recently_started) {
      return now + Micros{250};
    }
    if (calls_mpi && exchanges->pending()) {
      return now + mpi_interval;
    }
    const bool watchful = link != nullptr || operations->pending() || waits_for_peers();
    return watchful ? now + health_interval : never;
  }

  void serve() noexcept {
    const WorkScope scope;
    ControlBlock& own = fabric->own();
    own.liveness.lock();
    thread_started_.unpark();
    Clock::time_point busy_at = Clock::now();
    Clock::time_point checked_at = busy_at;
    Clock::time_point started_at{};
    Clock::time_point leave_by = never;
    for (Position seen = 0;;) {
      const bool moved = step();
      const auto now = Clock::now();
      busy_at = moved ? now : busy_at;
      if (now - checked_at >= health_interval) {
        checked_at = now;
        check_health(true);
        keep_mpi_moving();
      }
      if (exchanges->closing.load() && !pending()) {
        leave_by = std::min(leave_by, now + std::chrono::seconds{1});  // for the answers to its last updates
        if ((!moved && !services.messenger.pending()) || now > leave_by) {
          break;
        }
      }
      if (now - busy_at < Micros{fabric->oversubscribed() ? 0 : 20} || moved) {
        continue;
      }
      exchanges->thread_sleeps.store(true);
      const std::uint32_t wakeups = own.wakeups.load();
      const bool driving = exchanges->unattended();
      const Position started = exchanges->started() + operations->posted();
      own.listening.store(ControlBlock::messages | (driving ? ControlBlock::exchanges : 0));
      if (std::exchange(seen, started) != started) {
        started_at = now;
        // What it has just taken over may end at any moment.
        busy_at = driving || operations->unattended() ? now : busy_at;
      }
      const bool recently_started = now - started_at < health_interval;
      exchanges->thread_sleeps.store(!recently_started);
      if (!step() && driving == exchanges->unattended()) {
        check_health(false);  // a peer's failure wakes only a thread that listens
        if (now - busy_at >= mpi_interval) {
          keep_mpi_moving();  // no sooner, as it may have to wait for MPI's lock
        }
        futex_wait(own.wakeups, wakeups, wake_time(now - busy_at, recently_started), Sharing::host);
      }
      own.listening.store(0);
    }
    leave();
    own.liveness.unlock();
    ended_.store(true);
  }

  void leave() noexcept {
    services.abort_if_failed();
    services.step();  // tells other hosts of a failure that has only just come
    services.fail_waits(runtime().failures.cancellation(fabric->call(), "the communicator was destroyed"));
    fabric->leave(operations->collectives_started());
  }

  static constexpr std::chrono::milliseconds health_interval{20};
  static constexpr Micros mpi_interval{1000};

  const Clock::duration timeout_;
  bool unwinding_ = false;  // when its last handle went
  Parker thread_started_;
  std::atomic<bool> ended_{false};
  Clock::time_point unpolled_at_;
  mutable std::mutex mutex_;
  std::vector<std::weak_ptr<const Segment>> peer_segments_;
};

}  // namespace hetero::detail
