// The rings between the ranks of one communicator, waking a rank, and the communicator's failure.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <concepts>
#include <cstdint>
#include <gsl/util>
#include <hetero/detail/list/blocker.hpp>
#include <hetero/detail/os/futex.hpp>
#include <hetero/detail/os/segment.hpp>
#include <hetero/mpi/communicator.hpp>
#include <hetero/mpi/detail/host_link.hpp>
#include <hetero/mpi/detail/wire_error.hpp>
#include <memory>
#include <mutex>
#include <vector>

namespace hetero::detail {

/// How often a communicator looks for the reasons why something might never finish.
inline constexpr std::chrono::milliseconds health_interval{20};
/// The most time that one such look counts, as nobody was asking during a longer pause.
inline constexpr Clock::duration longest_look = std::chrono::milliseconds{100};

/// Counts the time for which something has not moved, from the first look after it last did.
struct StallTimer {
  /// `elapsed` is the time since the last look. Returns the total.
  Clock::duration look(Clock::duration elapsed) noexcept {
    return stalled = std::exchange(moved, false) ? Clock::duration{} : stalled + elapsed;
  }

  bool moved = true;
  Clock::duration stalled{};
};

/// The start of a rank's segment.
struct ControlBlock {  // NOLINT(clang-analyzer-optin.performance.Padding): the busy words have a line to themselves
  /// A futex. The rank's thread sets `listening` and then looks for work, while others make work and then look at
  /// `listening`; all of that is sequentially consistent.
  alignas(cache_line) std::atomic<std::uint32_t> wakeups;
  /// The `HostLink::Tag` of each kind of ring that the thread wants to be woken for.
  std::atomic<std::uint32_t> listening;

  alignas(cache_line) std::atomic<bool> failed;  // publishes `error`
  /// Set by a peer whose `PeerBuffer` has gone, so that this rank lets go of it too.
  std::atomic<bool> buffer_freed;
  std::uint64_t nonce;
  /// Held by the rank's thread, so the kernel marks it when the process dies.
  RobustMutex liveness;
  WireError error;
};

struct Peer {
  bool has_left() const noexcept { return farewell.load() != Ring::open; }

  /// Null for a rank on another host.
  ControlBlock* control = nullptr;
  std::shared_ptr<Segment> segment;
  RingPair exchanges;
  RingPair messages;
  /// Only for a rank on another host.
  RingPair pieces;
  /// Of `messages.in`, for any thread. It is set only after this rank has heard of the peer's failure, if it had one.
  std::atomic<std::uint64_t> farewell{Ring::open};
};

class Fabric final : public RefCounted {
 public:
  /// Only allocates; `join` follows.
  Fabric(const std::shared_ptr<DeviceState>& home, MPI_Comm comm, const mpi::CommunicatorOptions& options,
         const Call& origin)
      : call{origin},
        rank{number_of(MPI_Comm_rank, comm)},
        timeout{options.timeout},
        peers(number_of(MPI_Comm_size, comm)),
        device{std::make_unique<DeviceMemory>(home, !options.stage_device_memory)},
        runtime_{&home->runtime()} {}

  /// Collective; if it throws on one rank, it does on all. Takes over `comm`, which is private, if that spans hosts.
  void join(MPI_Comm& comm) {
    MPI_Comm host = MPI_COMM_NULL;
    check_mpi(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host), call);
    const auto free_host = gsl::finally([&] { MPI_Comm_free(&host); });
    const std::size_t own_index = number_of(MPI_Comm_rank, host);
    std::vector<RankInfo> infos;
    on_every_rank(comm, call, [&] {
      infos.resize(number_of(MPI_Comm_size, host));
      const auto& segment = peers[rank].segment = Segment::create(ring_offset(2 * infos.size()), call);
      infos[own_index] = {rank, segment->id, static_cast<std::uint64_t>(Clock::now().time_since_epoch().count())};
      (new (segment->data) ControlBlock{})->nonce = infos[own_index].nonce;
    });
    check_mpi(MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, infos.data(), sizeof(RankInfo), MPI_BYTE, host), call);
    CpuSet cores = runtime_->processors;
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, host), call);
    oversubscribed = infos.size() > cores.count();
    on_every_rank(comm, call, [&] {
      attach_host(infos, own_index);
      link_other_hosts();
    });
    if (link) {
      link->take_over(comm, call);
    }
  }

  /// Tells the other ranks that this one will do nothing more, having started so many of MPI's collectives. Lets go of
  /// the device, which the events that keep this object must not keep.
  void leave(std::uint64_t collectives) noexcept {
    for (Peer& peer : peers) {
      peer.exchanges.out.close(collectives);
      peer.messages.out.close(collectives);
    }
    if (link) {
      link->retire(collectives);
    }
    device.reset();
  }

  Runtime& runtime() const noexcept { return *runtime_; }
  std::size_t size() const noexcept { return peers.size(); }
  ControlBlock& own() const noexcept { return *peers[rank].control; }
  bool is_overdue(Clock::duration stalled) const noexcept { return timeout != Clock::duration{} && stalled > timeout; }

  /// For a thread of the program. Returns whether anything moved.
  bool poll_link() const noexcept {
    const std::uint32_t moved = link ? link->poll() : 0;
    if ((moved & HostLink::messages) != 0) {
      wake();
    }
    return moved != 0;
  }

  /// For a thread that waits: repeats `step`, which says whether anything moved, until `end` is reached or until it has
  /// been idle for so long that the communicator's thread should take over.
  template <std::predicate Step>
  void drive(bool through_mpi, const Timeline& timeline, Position end, const Step& step) const {
    const std::chrono::microseconds idle_limit{oversubscribed || through_mpi ? 2000 : 200};
    const std::size_t looks_between_yields = oversubscribed ? 1 : through_mpi ? 32 : 128;
    Clock::time_point idle_since = never;
    for (std::size_t looks = 1; !timeline.reached(end); ++looks) {
      if (step()) {
        idle_since = never;
        looks = 0;
      } else if (looks < looks_between_yields) {
        cpu_relax();
      } else if (idle_since = std::min(idle_since, Clock::now()); Clock::now() - idle_since < idle_limit) {
        std::this_thread::yield();
        looks = 0;
      } else {
        break;
      }
    }
  }

  /// Wakes the thread of `peer`, if it is on this host and listens for `kind`.
  void wake(const Peer& peer, HostLink::Tag kind = HostLink::messages) const noexcept {
    ++fence_;  // a full fence, between the caller's stores to a ring and the look at `listening`
    if (peer.control != nullptr && (peer.control->listening.load() & kind) != 0) {
      peer.control->listening.store(0);
      ++peer.control->wakeups;
      futex_wake(peer.control->wakeups, Sharing::host);
    }
  }

  void wake() const noexcept { wake(peers[rank]); }

  Ref<Failure> failure() const noexcept { return own().failed.load() ? failure_ : Ref<Failure>{}; }

  /// The failure that ends exchange number `exchange`, if any. An exchange that the failing rank had finished is given
  /// a few seconds, and no more, as another rank may fail meanwhile.
  Ref<Failure> failure_of(Position exchange) const noexcept {
    Ref<Failure> cause = failure();
    return cause && exchange <= own().error.finished_exchanges && Clock::now() - failed_at_ < std::chrono::seconds{5}
               ? Ref<Failure>{}
               : cause;
  }

  Ref<Failure> failure_from(const WireError& error, const Call& failed) const noexcept {
    return runtime_->failures.make(failed, error.code, error.text.data());
  }

  /// Fails the communicator for good with `failure`, which it returns, unless it has failed before. The other ranks
  /// hear `error`.
  Ref<Failure> fail(Ref<Failure> failure, const WireError& error) noexcept {
    const std::lock_guard lock{mutex_};
    if (!failure_) {
      failure_ = failure;
      failed_at_ = Clock::now();
      own().error = error;
      if (link && (error.code == Errc::peer_lost || error.code == Errc::timeout)) {
        link->ranks_in_doubt.store(true);
      }
      own().failed.store(true);
      for (const Peer& peer : peers) {
        wake(peer);
      }
    }
    return failure;
  }

  void fail(const WireError& error, const Call& failed) noexcept {
    if (!own().failed.load()) {
      fail(failure_from(error, failed), error);
    }
  }

  /// The same, with the exception that is being handled.
  Ref<Failure> fail_with_exception(const Call& failed, Position finished_exchanges = 0) noexcept {
    WireError error = WireError::of(std::current_exception());
    error.finished_exchanges = finished_exchanges;
    return fail(runtime_->failures.make(std::current_exception(), failed.site), error);
  }

  /// Null if the wait for `.after` has ended well. Otherwise `work` is skipped, and as the other ranks cannot finish
  /// without it, the communicator fails.
  Ref<Failure> fail_if_skipped(const Blocker::Outcome& wait, const char* work, const Call& skipped,
                               Position finished_exchanges = 0) noexcept {
    if (!wait.cancelled && !wait.point.failure()) {
      return {};
    }
    WireError error{Errc::cancelled,
                    "rank ",
                    rank,
                    wait.cancelled ? " destroyed its communicator while " : " skipped ",
                    work,
                    wait.cancelled ? " waited for a counter: " : ", as the event before it failed: ",
                    skipped.name};
    error.finished_exchanges = finished_exchanges;
    const Ref<Failure> failure = wait.failure(skipped, error.text.data());
    runtime_->failures.note_dropped_work(*failure);
    return fail(failure, error);
  }

  /// On the communicator's thread. Takes on the failure of any rank of this host, and notes the ranks that have left.
  /// If `thoroughly`, also looks for a rank that has died.
  void check_peers(bool thoroughly) noexcept {
    for (std::size_t other = 0; other < size(); ++other) {
      Peer& peer = peers[other];
      const std::uint64_t farewell = peer.messages.in.farewell();  // first, as a rank fails before it leaves
      if (peer.control != nullptr && peer.control->failed.load()) {
        fail(peer.control->error, call);
      } else if (peer.control != nullptr && thoroughly && other != rank && peer.control->liveness.holder_has_died()) {
        fail({Errc::peer_lost, "rank ", other, " has died"}, call);
      } else if (farewell != Ring::open) {
        peer.farewell.store(farewell);
      }
    }
  }

  /// What made the communicator, for failures that belong to no later call.
  const Call call;
  const std::size_t rank;
  const Clock::duration timeout;
  std::vector<Peer> peers;
  /// The bytes that a slot carries. It shrinks as the ranks grow, which bounds the memory of the rings.
  const std::size_t payload = std::clamp(std::bit_floor(512 * kib / peers.size()), 2 * kib, Ring::max_payload);
  /// Until `leave`.
  std::unique_ptr<DeviceMemory> device;
  /// Null if every rank is on this host.
  Ref<HostLink> link;
  /// Whether this host's ranks outnumber their cores, so that spinning would delay the rank that is waited for.
  bool oversubscribed = false;
  /// Whether any rank of an intracommunicator stages its device's memory, so that all must cut long collectives alike.
  bool collectives_in_pieces = false;
  /// Set when the last handle has gone. What waits for a counter, and receives that nothing has matched, are cancelled.
  std::atomic<bool> closing{false};
  /// Set by the communicator's thread before it sleeps for long and looks for new work; whoever starts work reads it
  /// afterwards. Otherwise the thread comes by itself in a moment, and a caller that waits at once pays for no wake-up.
  std::atomic<bool> thread_sleeps{true};

 private:
  /// What a rank tells the others of its host.
  struct RankInfo {
    std::size_t rank;
    int segment;
    std::uint64_t nonce;
  };

  /// A rank's segment has the two rings that come from each rank of its host.
  std::size_t ring_offset(std::size_t index) const noexcept {
    return round_up(sizeof(ControlBlock), cache_line) + index * Ring::bytes_for(payload);
  }

  void attach_host(const std::vector<RankInfo>& infos, std::size_t own_index) {
    for (std::size_t index = 0; index < infos.size(); ++index) {
      Peer& peer = peers[infos[index].rank];
      peer.segment = peer.segment ? peer.segment : Segment::attach(infos[index].segment, call);
      peer.control = reinterpret_cast<ControlBlock*>(peer.segment->data);
      if (peer.segment->bytes < sizeof(ControlBlock) || peer.control->nonce != infos[index].nonce) {
        call.fail(Errc::unsupported, "rank ", infos[index].rank, " is on this host, but in another IPC namespace");
      }
      const auto rings = [&](std::size_t which) {
        return RingPair{.out = {peer.segment->data + ring_offset(2 * own_index + which), payload},
                        .in = {peers[rank].segment->data + ring_offset(2 * index + which), payload}};
      };
      peer.exchanges = rings(0);
      peer.messages = rings(1);
    }
  }

  void link_other_hosts() {
    for (std::size_t other = 0; other < size(); ++other) {
      if (Peer& peer = peers[other]; peer.control == nullptr) {
        link = link ? link : make_ref<HostLink>(payload, *device, call);
        peer.exchanges = link->add_rings(static_cast<int>(other), HostLink::exchanges);
        peer.messages = link->add_rings(static_cast<int>(other), HostLink::messages);
        peer.pieces = link->add_rings(static_cast<int>(other), HostLink::pieces);
      }
    }
  }

  const Ref<Runtime> runtime_;
  mutable std::atomic<std::uint32_t> fence_{0};
  std::mutex mutex_;
  // Written once, under `mutex_`, and published by `own().failed`.
  Ref<Failure> failure_;
  Clock::time_point failed_at_;
};

}  // namespace hetero::detail
