// The rings between the ranks of one communicator, waking a rank, and the communicator's failure.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <gsl/util>
#include <hetero/detail/core/manager_state.hpp>
#include <hetero/detail/os/futex.hpp>
#include <hetero/detail/os/segment.hpp>
#include <hetero/detail/os/thread.hpp>
#include <hetero/mpi/detail/host_link.hpp>
#include <hetero/mpi/detail/wire_error.hpp>
#include <memory>
#include <mutex>
#include <source_location>
#include <thread>
#include <utility>
#include <vector>

namespace hetero::detail {

/// The start of a rank's segment.
struct ControlBlock {  // NOLINT(clang-analyzer-optin.performance.Padding): the busy words have a line to themselves
  /// The bits of `listening`.
  static constexpr std::uint32_t exchanges = HostLink::exchanges;
  static constexpr std::uint32_t messages = HostLink::messages;

  /// A futex. The rank's thread sets `listening` and then looks for work, while others make work and then look at
  /// `listening`; all of that is sequentially consistent.
  alignas(cache_line) std::atomic<std::uint32_t> wakeups;
  std::atomic<std::uint32_t> listening;

  alignas(cache_line) std::atomic<bool> left;  // publishes `collectives`
  /// How many of MPI's it had started by then.
  std::uint64_t collectives;
  std::atomic<bool> failed;  // publishes `error`
  /// Rises when a `PeerBuffer` goes, so that peers let go of it too.
  std::atomic<std::uint32_t> buffers_freed;
  std::uint64_t nonce;
  /// Held by the rank's thread, so the kernel marks it when the process dies.
  RobustMutex liveness;
  WireError error;
};

class Fabric final : public RefCounted {
 public:
  struct Peer {
    /// Whether it is on this host, and has destroyed its communicator. It has written its last slots by then.
    bool left() const noexcept { return control != nullptr && control->left.load(); }

    /// Null for a rank on another host.
    ControlBlock* control = nullptr;
    RingPair exchanges;
    RingPair messages;
    std::shared_ptr<Segment> segment;
    /// Null for a rank on this host.
    PieceQueue* pieces_in = nullptr;
    PieceQueue* pieces_out = nullptr;
  };

  /// Collective; if it throws on one rank, it does on all. Takes over `comm`, which is private, if that spans hosts.
  static Ref<Fabric> join(const DeviceState& device, MPI_Comm& comm, bool direct_memory, const Call& call) {
    MPI_Comm host = MPI_COMM_NULL;
    check_mpi(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host), call);
    const auto free_host = gsl::finally([&] { MPI_Comm_free(&host); });
    const std::size_t own_index = number_of(MPI_Comm_rank, host);
    Ref<Fabric> fabric;
    std::vector<RankInfo> infos;
    on_every_rank(comm, call, [&] {
      fabric = make_ref<Fabric>(device, comm, direct_memory, call);
      infos.resize(number_of(MPI_Comm_size, host));
      infos[own_index] = fabric->create_segment(infos.size());
    });
    check_mpi(MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, infos.data(), sizeof(RankInfo), MPI_BYTE, host), call);
    CpuSet cores = fabric->runtime_->processors;
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, host), call);
    fabric->oversubscribed_ = infos.size() > cores.count();
    on_every_rank(comm, call, [&] {
      fabric->attach_host(infos, own_index);
      if (infos.size() != fabric->size()) {
        fabric->link_hosts();
      }
    });
    if (fabric->link_) {
      fabric->link_->take_over(comm, call);
    }
    return fabric;
  }

  /// For `join`.
  Fabric(const DeviceState& device, MPI_Comm comm, bool direct_memory, const Call& call)
      : runtime_{device.manager->runtime()},
        direct_{device.memory, direct_memory},
        call_{call},
        rank_{number_of(MPI_Comm_rank, comm)},
        peers_(number_of(MPI_Comm_size, comm)) {}

  /// Until `close`.
  const DirectMemory& direct() const noexcept { return direct_; }
  /// The communicator has gone. Events keep this, and must not keep the device.
  void close() noexcept {
    if (link_) {
      link_->retire();
    }
    direct_.close();
  }

  Runtime& runtime() const noexcept { return *runtime_; }
  /// What made the communicator, for failures that belong to no later call.
  const Call& call() const noexcept { return call_; }
  std::size_t rank() const noexcept { return rank_; }
  std::size_t size() const noexcept { return peers_.size(); }
  Peer& peer(std::size_t rank) noexcept { return peers_[rank]; }
  ControlBlock& own() const noexcept { return *peers_[rank_].control; }
  /// The bytes that a slot carries. It shrinks as the ranks grow, which bounds the memory of the rings.
  std::size_t payload() const noexcept { return payload_; }
  /// Null if every rank is on this host.
  HostLink* link() const noexcept { return link_.get(); }
  /// Whether this host's ranks outnumber their cores, so that spinning would delay the rank that is waited for.
  bool oversubscribed() const noexcept { return oversubscribed_; }

  /// For a thread of the program. Returns whether anything moved.
  bool poll_link() const noexcept {
    const std::uint32_t moved = link_ ? link_->poll() : 0;
    if ((moved & HostLink::messages) != 0) {
      wake();
    }
    return moved != 0;
  }

  /// For a thread that waits: repeats `step`, which says whether anything moved, until `done` or until it has been idle
  /// for so long that the communicator's thread should take over.
  template <std::predicate Done, std::predicate Step>
  void drive(bool through_mpi, const Done& done, const Step& step) const {
    const std::chrono::microseconds idle_limit{oversubscribed_ || through_mpi ? 2000 : 200};
    const std::size_t looks_between_yields = oversubscribed_ ? 1 : through_mpi ? 32 : 128;
    Clock::time_point idle_since = never;
    for (std::size_t looks = 1; !done(); ++looks) {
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

  /// Wakes the thread of `rank`, if it is on this host and listens for `kind`.
  void wake(std::size_t rank, std::uint32_t kind) const noexcept {
    ++fence_;  // a full fence, between the caller's stores to a ring and the look at `listening`
    if (ControlBlock* control = peers_[rank].control; control != nullptr && (control->listening.load() & kind) != 0) {
      control->listening.store(0);
      ++control->wakeups;
      futex_wake(control->wakeups, Sharing::host);
    }
  }

  void wake() const noexcept { wake(rank_, ControlBlock::messages); }

  void wake_all() const noexcept {
    for (std::size_t rank = 0; rank < size(); ++rank) {
      wake(rank, ControlBlock::messages);
    }
  }

  Ref<Failure> failure() const noexcept {
    if (!failed_.load()) {
      return {};
    }
    const std::lock_guard lock{mutex_};
    return failure_;
  }

  /// The failure that ends exchange number `exchange`, if any. One that the failing rank had finished is given a few
  /// seconds, and no more, as another rank may fail meanwhile.
  Ref<Failure> failure_of(Position exchange) const noexcept {
    Ref<Failure> cause = failure();
    return cause && exchange <= own().error.finished_exchanges && Clock::now() - failed_at_ < std::chrono::seconds{5}
               ? Ref<Failure>{}
               : cause;
  }

  Ref<Failure> failure_from(std::exception_ptr exception, std::source_location site) const noexcept {
    return runtime_->failures.make(std::move(exception), site);
  }

  Ref<Failure> failure_from(const WireError& error, const Call& call) const noexcept {
    return runtime_->failures.make(call, error.code, error.text.data());
  }

  /// Fails the communicator for good, unless it has failed. The other ranks hear `error`.
  void fail(const Ref<Failure>& failure, const WireError& error) noexcept {
    const std::lock_guard lock{mutex_};
    if (!failure_) {
      failure_ = failure;
      failed_at_ = Clock::now();
      own().error = error;
      if (link_ && (error.code == Errc::peer_lost || error.code == Errc::timeout)) {
        link_->ranks_in_doubt.store(true);
      }
      failed_.store(true);
      own().failed.store(true);
      wake_all();
    }
  }

  void fail(const WireError& error, const Call& call) noexcept {
    if (!failed_.load()) {
      fail(failure_from(error, call), error);
    }
  }

  void fail(const WireError& error) noexcept { fail(error, call_); }

  /// Tells the other ranks that this one will do nothing more, having started so many of MPI's collectives.
  void leave(std::uint64_t collectives) noexcept {
    own().collectives = collectives;
    own().left.store(true);
    for (Peer& peer : peers_) {
      if (peer.control == nullptr && !failure()) {
        peer.exchanges.out.close(collectives);
        peer.messages.out.close(collectives);
      }
    }
  }

  /// Takes on the failure of any rank of this host, and if `thoroughly` looks for one that has died.
  void check_host(bool thoroughly) noexcept {
    for (std::size_t rank = 0; rank < size(); ++rank) {
      if (ControlBlock* control = peers_[rank].control; control != nullptr && control->failed.load()) {
        fail(control->error);
      } else if (control != nullptr && thoroughly && rank != rank_ && control->liveness.holder_has_died()) {
        fail({Errc::peer_lost, "rank ", rank, " has died"});
      }
    }
  }

 private:
  /// What a rank tells the others of its host.
  struct RankInfo {
    std::size_t rank;
    int segment;
    std::uint64_t nonce;
  };

  /// A rank's segment has the two rings that come from each rank of its host.
  std::size_t ring_offset(std::size_t index) const noexcept {
    return round_up(sizeof(ControlBlock), cache_line) + index * Ring::bytes_for(payload_);
  }

  RankInfo create_segment(std::size_t host_ranks) {
    const auto& segment = peers_[rank_].segment = Segment::create(ring_offset(2 * host_ranks), call_);
    const auto nonce = static_cast<std::uint64_t>(Clock::now().time_since_epoch().count());
    (new (segment->data) ControlBlock{})->nonce = nonce;
    return {rank_, segment->id, nonce};
  }

  void attach_host(const std::vector<RankInfo>& infos, std::size_t own_index) {
    for (std::size_t index = 0; index < infos.size(); ++index) {
      Peer& peer = peers_[infos[index].rank];
      peer.segment = peer.segment ? peer.segment : Segment::attach(infos[index].segment, call_);
      peer.control = reinterpret_cast<ControlBlock*>(peer.segment->data);
      if (peer.segment->bytes < sizeof(ControlBlock) || peer.control->nonce != infos[index].nonce) {
        call_.fail(Errc::unsupported, "rank ", infos[index].rank, " is on this host, but in another IPC namespace");
      }
      const auto rings = [&](std::size_t which) {
        return RingPair{.out = {peer.segment->data + ring_offset(2 * own_index + which), payload_},
                        .in = {peers_[rank_].segment->data + ring_offset(2 * index + which), payload_}};
      };
      peer.exchanges = rings(0);
      peer.messages = rings(1);
    }
  }

  void link_hosts() {
    link_ = make_ref<HostLink>(payload_, direct_, call_);
    for (std::size_t rank = 0; rank < peers_.size(); ++rank) {
      if (Peer& peer = peers_[rank]; peer.control == nullptr) {
        peer.exchanges = link_->add_route(static_cast<int>(rank), ControlBlock::exchanges);
        peer.messages = link_->add_route(static_cast<int>(rank), ControlBlock::messages);
      }
    }
    for (std::size_t rank = 0; rank < peers_.size(); ++rank) {
      if (Peer& peer = peers_[rank]; peer.control == nullptr) {
        // Sends start first: the request for one would otherwise queue behind the data that a receive calls for.
        peer.pieces_out = &link_->add_pieces(static_cast<int>(rank), true);
        peer.pieces_in = &link_->add_pieces(static_cast<int>(rank), false);
      }
    }
  }

  const Ref<Runtime> runtime_;
  DirectMemory direct_;
  const Call call_;
  const std::size_t rank_;
  std::vector<Peer> peers_;
  const std::size_t payload_ = std::clamp(std::bit_floor(512 * kib / peers_.size()), 2 * kib, Ring::max_payload);
  bool oversubscribed_ = false;
  Ref<HostLink> link_;

  mutable std::atomic<std::uint32_t> fence_{0};
  std::atomic<bool> failed_{false};
  mutable std::mutex mutex_;
  Ref<Failure> failure_;
  Clock::time_point failed_at_;
};

}  // namespace hetero::detail
