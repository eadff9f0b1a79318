// The rings between the ranks of one communicator, waking a rank, and the communicator's failure.
#pragma once


#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <gsl/util>
#include <hetero/detail/core/manager_state.hpp>
#include <hetero/mpi/detail/host_link.hpp>
#include <hetero/mpi/detail/ring.hpp>
#include <hetero/detail/os/segment.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace hetero::detail {

/// An error, in a form that can cross to another process.
struct WireError {
  static WireError of(Errc code, std::string_view reason) noexcept {
    WireError error{.code = code, .text = {}};
    reason.copy(error.text.data(), error.text.size() - 1);
    return error;
  }

  static WireError of(const std::exception_ptr& exception) noexcept {
    try {
      std::rethrow_exception(exception);
    } catch (const Error& error) {
      return of(error.code(), error.what());
    } catch (const std::exception& other) {
      return of(Errc::cancelled, other.what());
    } catch (...) {
      return of(Errc::cancelled, "an exception that is not a std::exception");
    }
  }

  Errc code;
  std::array<char, 400> text;
  /// The exchanges that the failing rank had finished. Slower ranks may finish those too.
  Position finished_exchanges = 0;
};

/// The start of a rank's segment.
struct ControlBlock {
  /// The bits of `listening`, which are also the tags of the two kinds of ring.
  static constexpr std::uint32_t exchanges = 1;
  static constexpr std::uint32_t messages = 2;

  /// A futex. The rank's thread sets `listening` and then looks for work, while others make work and then look at
  /// `listening`; all of that is sequentially consistent.
  alignas(cache_line) std::atomic<std::uint32_t> wakeups;
  std::atomic<std::uint32_t> listening;

  alignas(cache_line) std::atomic<bool> left;
  std::atomic<bool> failed;  // publishes `error`
  /// Rises when a `PeerBuffer` goes, so that peers let go of it too.
  std::atomic<std::uint32_t> buffers_freed;
  std::uint64_t nonce;
  /// Robust, and held by the rank's thread, so the kernel marks it when the process dies.
  pthread_mutex_t liveness;
  WireError error;
};

class Fabric final : public RefCounted {
 public:
  struct Peer {
    /// Null for a rank on another host.
    ControlBlock* control = nullptr;
    HostLink::Ends exchanges;
    HostLink::Ends messages;
    std::shared_ptr<Segment> segment;
  };

  /// Collective. Takes over `comm`, which is private.
  Fabric(const ManagerState& manager, MPI_Comm comm, const Call& call)
      : runtime_{manager.runtime()}, on_failure_{manager.on_failure()}, site_{call.site} {
    const auto free_comm = gsl::finally([&] { link_ ? 0 : MPI_Comm_free(&comm); });
    int number = 0;
    MPI_Comm_size(comm, &number);
    peers_.resize(static_cast<std::size_t>(number));
    MPI_Comm_rank(comm, &number);
    rank_ = static_cast<std::size_t>(number);
    payload_ = std::clamp(std::bit_floor(512 * kib / peers_.size()), 2 * kib, 32 * kib);
    if (join_host(comm, call) != peers_.size()) {
      link_ = make_ref<HostLink>(comm, payload_, call);
    }
    for (std::size_t rank = 0; rank < peers_.size(); ++rank) {
      if (Peer& peer = peers_[rank]; peer.control == nullptr) {
        peer.exchanges = link_->add_route(static_cast<int>(rank), ControlBlock::exchanges);
        peer.messages = link_->add_route(static_cast<int>(rank), ControlBlock::messages);
      }
    }
  }

  Runtime& runtime() const noexcept { return *runtime_; }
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

  /// Wakes the thread of `rank`, if it is on this host and listens for `kind`.
  void ring(std::size_t rank, std::uint32_t kind) const noexcept {
    ++rings_;  // a full fence, between the caller's stores to a ring and the look at `listening`
    if (ControlBlock* control = peers_[rank].control; control != nullptr && (control->listening.load() & kind) != 0) {
      control->listening.store(0);
      ++control->wakeups;
      syscall(SYS_futex, &control->wakeups, FUTEX_WAKE, 1);
    }
  }

  void wake() const noexcept { ring(rank_, ControlBlock::messages); }

  /// Returns at once if the bell has rung since it was `seen`.
  void sleep(std::uint32_t seen, std::optional<std::chrono::nanoseconds> longest) const noexcept {
    const timespec limit{.tv_sec = 0, .tv_nsec = longest ? longest->count() : 0};
    syscall(SYS_futex, &own().wakeups, FUTEX_WAIT, seen, longest ? &limit : nullptr);
  }

  Ref<Failure> failure() const noexcept {
    if (!failed_.load()) {
      return {};
    }
    const std::lock_guard lock{mutex_};
    return failure_;
  }

  /// The failure that ends exchange number `exchange`, if any. One that is spared has a few seconds, in case of a
  /// second.
  Ref<Failure> failure_of(Position exchange) const noexcept {
    Ref<Failure> cause = failure();
    return cause && exchange <= own().error.finished_exchanges && Clock::now() - failed_at_ < std::chrono::seconds{5}
               ? Ref<Failure>{}
               : cause;
  }

  Ref<Failure> failure_from(std::exception_ptr exception, std::source_location site) const {
    return make_ref<Failure>(std::move(exception), site, on_failure_);
  }

  Ref<Failure> failure_from(const WireError& error, const Call& call) const {
    return failure_from(std::make_exception_ptr(call.error(error.code, error.text.data())), call.site);
  }

  /// Fails the communicator for good, unless it has failed. The other ranks hear `error`.
  void fail(const Ref<Failure>& failure, const WireError& error) noexcept {
    const std::lock_guard lock{mutex_};
    if (!failure_) {
      failure_ = failure;
      failed_at_ = Clock::now();
      own().error = error;
      failed_.store(true);
      own().failed.store(true);
      for (std::size_t rank = 0; rank < size(); ++rank) {
        ring(rank, ControlBlock::messages);
      }
    }
  }

  void fail(const WireError& error, const Call& call) noexcept {
    if (!failed_.load()) {
      fail(failure_from(error, call), error);
    }
  }

  void fail(const WireError& error) noexcept { fail(error, {"Communicator", site_}); }

  /// Takes on the failure of any rank of this host, and with `probe` looks for one that has died.
  void check_host(bool probe) noexcept {
    for (std::size_t rank = 0; rank < size(); ++rank) {
      if (ControlBlock* control = peers_[rank].control; control != nullptr && control->failed.load()) {
        fail(control->error);
      } else if (control != nullptr && probe && rank != rank_ && has_died(*control)) {
        fail(WireError::of(Errc::peer_lost, concat("rank ", rank, " has died")));
      }
    }
  }

 private:
  static bool has_died(ControlBlock& control) noexcept {
    const int status = pthread_mutex_trylock(&control.liveness);
    if (status == 0 || status == EOWNERDEAD) {
      pthread_mutex_unlock(&control.liveness);
    }
    return status == EOWNERDEAD || status == ENOTRECOVERABLE;
  }

  /// Sets up the rings between this host's ranks, and returns how many those are. If one rank cannot, all throw.
  std::size_t join_host(MPI_Comm comm, const Call& call) {
    struct RankInfo {
      std::size_t rank;
      int segment;
      std::uint64_t nonce;
    };
    MPI_Comm host = MPI_COMM_NULL;
    check_mpi(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host), call);
    const auto free_host = gsl::finally([&] { MPI_Comm_free(&host); });
    int count = 0;
    int place = 0;
    MPI_Comm_size(host, &count);
    MPI_Comm_rank(host, &place);
    std::vector<RankInfo> infos(static_cast<std::size_t>(count));
    const std::size_t ring_bytes = Ring::bytes_for(payload_);
    const auto ring_in = [&](const Segment& segment, std::size_t index) {
      return Ring{segment.data + round_up(sizeof(ControlBlock), cache_line) + index * ring_bytes, payload_};
    };

    std::exception_ptr problem;
    const auto attempt = [&](auto action) {
      try {
        problem ? void() : action();
      } catch (...) {
        problem = std::current_exception();
      }
    };
    RankInfo own_info{rank_, -1, static_cast<std::uint64_t>(Clock::now().time_since_epoch().count())};
    attempt([&] {
      peers_[rank_].segment =
          Segment::create(round_up(sizeof(ControlBlock), cache_line) + 2 * infos.size() * ring_bytes, call);
      own_info.segment = peers_[rank_].segment->id;
      init_control(*new (peers_[rank_].segment->data) ControlBlock{}, own_info.nonce);
    });
    check_mpi(MPI_Allgather(&own_info, sizeof own_info, MPI_BYTE, infos.data(), sizeof own_info, MPI_BYTE, host), call);
    for (std::size_t index = 0; index < infos.size(); ++index) {
      attempt([&] {
        Peer& peer = peers_[infos[index].rank];
        peer.segment = peer.segment ? peer.segment : Segment::attach(infos[index].segment, call);
        peer.control = reinterpret_cast<ControlBlock*>(peer.segment->data);
        if (peer.segment->bytes < sizeof(ControlBlock) || peer.control->nonce != infos[index].nonce) {
          call.fail(Errc::unsupported, "rank ", infos[index].rank, " is on this host, but in another IPC namespace");
        }
        const auto own_index = static_cast<std::size_t>(place);
        peer.exchanges = {ring_in(*peer.segment, 2 * own_index), ring_in(*peers_[rank_].segment, 2 * index)};
        peer.messages = {ring_in(*peer.segment, 2 * own_index + 1), ring_in(*peers_[rank_].segment, 2 * index + 1)};
      });
    }

    std::array<cpu_set_t, 8> cores{};
    sched_getaffinity(0, sizeof cores, cores.data());
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, cores.data(), sizeof cores, MPI_BYTE, MPI_BOR, host), call);
    oversubscribed_ = count > CPU_COUNT_S(sizeof cores, cores.data());

    int failed_rank = problem ? static_cast<int>(rank_) : -1;
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &failed_rank, 1, MPI_INT, MPI_MAX, comm), call);
    if (problem) {
      std::rethrow_exception(problem);
    }
    if (failed_rank >= 0) {
      call.fail(Errc::system, "rank ", failed_rank, " could not set up its shared memory");
    }
    return infos.size();
  }

  static void init_control(ControlBlock& control, std::uint64_t nonce) noexcept {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&control.liveness, &attributes);
    pthread_mutexattr_destroy(&attributes);
    control.nonce = nonce;
  }

  const Ref<Runtime> runtime_;
  const FailureHandler on_failure_;
  const std::source_location site_;
  std::size_t rank_ = 0;
  std::size_t payload_ = 0;
  bool oversubscribed_ = false;
  std::vector<Peer> peers_;
  Ref<HostLink> link_;

  mutable std::atomic<std::uint32_t> rings_{0};
  std::atomic<bool> failed_{false};
  mutable std::mutex mutex_;
  Ref<Failure> failure_;
  Clock::time_point failed_at_;
};

}  // namespace hetero::detail
