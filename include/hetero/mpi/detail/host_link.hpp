// Carries the slots of rings, and the pieces of long blocks, to and from other hosts, as MPI messages.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <hetero/mpi/detail/private_comm.hpp>
#include <hetero/mpi/detail/ring.hpp>
#include <memory>
#include <mutex>
#include <new>
#include <span>
#include <utility>
#include <vector>

namespace hetero::detail {

/// Memory that MPI is to send to one rank, or to fill from it, in order. Its user posts pieces, and the link finishes
/// them.
class PieceQueue : Immovable {
 public:
  static constexpr std::size_t capacity = 2;

  std::size_t posted() const noexcept { return posted_.load(); }
  std::size_t finished() const noexcept { return finished_.load(); }

  /// Fewer than `capacity` are unfinished.
  void post(std::span<std::byte> piece) noexcept {
    pieces_[posted() % capacity] = piece;
    ++posted_;
  }

 private:
  friend class HostLink;

  std::array<std::span<std::byte>, capacity> pieces_;
  std::atomic<std::size_t> posted_{0};
  std::size_t started_ = 0;
  std::atomic<std::size_t> finished_{0};
};

/// Another rank may send to it until that rank has ended its own, so it is freed only by `MPI_Finalize`.
class HostLink final : public PrivateComm {
 public:
  /// What `poll` has moved. The first two are also the tags of the two kinds of ring.
  enum Moved : std::uint32_t { exchanges = 1, messages = 2, unknown = 4 };

  HostLink(std::size_t payload, DirectMemory memory, const Call& call)
      : payload_{payload}, call_{call}, memory_{std::move(memory)} {}

  /// Whether slots have been able to move since the last call.
  bool was_polled() noexcept { return polled_.exchange(false); }

  /// The rank that a message failed on, or -1. It is set before a failed piece counts as finished.
  int lost_rank() const noexcept { return lost_rank_.load(); }

  /// Requests that have been made and not answered. `MPI_Finalize` gives them a moment.
  std::atomic<std::size_t> unanswered{0};
  /// Set if a rank may have died, so that `MPI_Finalize` does not wait for it for ever.
  std::atomic<bool> ranks_in_doubt{false};

  /// Before the first `poll`. Returns the library's own ends of two new rings.
  RingPair add_route(int rank, int tag) {
    const std::size_t bytes = Ring::bytes_for(payload_);
    // With calloc, pages that are never used are never touched.
    Route& route = routes_.emplace_back(Route{rank,
                                              tag,
                                              add_requests(Ring::capacity + 1, routes_.size()),
                                              {static_cast<std::byte*>(std::calloc(2, bytes)), std::free}});
    if (!route.memory) {
      throw std::bad_alloc{};
    }
    route.ends = {{route.memory.get(), payload_}, {route.memory.get() + bytes, payload_}};
    return route.ends;
  }

  /// After the routes, and before the first `poll`.
  PieceQueue& add_pieces(int rank, bool sends) {
    return streams_.emplace_back(rank, sends, add_requests(PieceQueue::capacity, routes_.size() + streams_.size()))
        .queue;
  }

  /// Does nothing on a thread that may not call MPI.
  std::uint32_t poll() noexcept {
    const std::unique_lock lock{mutex, std::try_to_lock};
    return lock && !retired_ && may_call() ? move() : 0;
  }

  /// From now on no piece starts, and those that have come to an end.
  void abandon_pieces() noexcept { abandoning_.store(true); }
  /// Whether MPI may still use a piece that counts as finished.
  bool gave_up_pieces() const noexcept { return gave_up_.load(); }

  /// The library's ends are no longer in use. Sends what is left and frees the rings, if this thread may call MPI.
  void retire() noexcept {
    const std::lock_guard lock{mutex};
    unanswered.store(0);
    if (!retired_ && may_call() && say_goodbye()) {
      std::ranges::for_each(routes_, [](Route& route) { route.memory.reset(); });
    }
  }

 private:
  static constexpr int piece_tag = 3;
  static constexpr std::size_t header_bytes = sizeof(Slot) - sizeof Slot::number;  // each side counts for itself

  /// It has a request to send each slot, and then one to receive. An empty message is the last in its direction.
  struct Route {
    int rank;
    int tag;
    std::size_t first_request;
    std::unique_ptr<std::byte, void (*)(void*)> memory;
    RingPair ends = {};
    std::size_t oldest = 0;  // the request of the oldest slot in `ends.out`
    std::size_t sending = 0;
    bool heard_last = false;
  };

  struct Stream {
    Stream(int peer, bool out, std::size_t first) noexcept : rank{peer}, sends{out}, first_request{first} {}

    int rank;
    bool sends;
    std::size_t first_request;
    PieceQueue queue;
  };

  /// `owner` counts the routes, and then the streams.
  std::size_t add_requests(std::size_t count, std::size_t owner) {
    const std::size_t first = requests_.size();
    requests_.resize(first + count, MPI_REQUEST_NULL);
    owners_.resize(requests_.size(), owner);
    finished_.resize(requests_.size());
    statuses_.resize(requests_.size());
    return first;
  }

  MPI_Request& receipt(const Route& route) noexcept { return requests_[route.first_request + Ring::capacity]; }

  void record(int status, int rank) noexcept {
    if (status != MPI_SUCCESS) {
      lost_rank_.store(rank);
      ranks_in_doubt.store(true);
    }
  }

  void start(Route& route) noexcept {
    for (Slot* slot = nullptr; route.sending < Ring::capacity && (slot = route.ends.out.peek(route.sending)) != nullptr;
         ++route.sending) {
      record(MPI_Isend(&slot->total, static_cast<int>(header_bytes + slot->length), MPI_BYTE, route.rank, route.tag,
                       comm(), &requests_[route.first_request + ((route.oldest + route.sending) % Ring::capacity)]),
             route.rank);
    }
    if (Slot* slot = receipt(route) == MPI_REQUEST_NULL && !route.heard_last ? route.ends.in.vacant() : nullptr) {
      receive(route, &slot->total);
    }
  }

  void receive(Route& route, void* room) noexcept {
    record(MPI_Irecv(room, static_cast<int>(header_bytes + payload_), MPI_BYTE, route.rank, route.tag, comm(),
                     &receipt(route)),
           route.rank);
  }

  void start(Stream& stream) noexcept {
    for (PieceQueue& queue = stream.queue; queue.started_ != queue.posted(); ++queue.started_) {
      const std::size_t place = queue.started_ % PieceQueue::capacity;
      const auto bytes = static_cast<int>(queue.pieces_[place].size());
      MPI_Request* request = &requests_[stream.first_request + place];
      if (void* data = queue.pieces_[place].data(); !abandoning_.load()) {
        record(stream.sends ? MPI_Isend(data, bytes, MPI_BYTE, stream.rank, piece_tag, comm(), request)
                            : MPI_Irecv(data, bytes, MPI_BYTE, stream.rank, piece_tag, comm(), request),
               stream.rank);
      }
    }
  }

  /// Counts what has finished, and returns whether anything has.
  bool settle(Stream& stream) noexcept {
    PieceQueue& queue = stream.queue;
    const std::size_t before = queue.finished();
    while (queue.finished() != queue.started_ &&
           requests_[stream.first_request + (queue.finished() % PieceQueue::capacity)] == MPI_REQUEST_NULL) {
      ++queue.finished_;
    }
    return queue.finished() != before;
  }

  void settle(Route& route) noexcept {
    for (; route.sending != 0 && requests_[route.first_request + route.oldest] == MPI_REQUEST_NULL; --route.sending) {
      route.oldest = (route.oldest + 1) % Ring::capacity;
      route.ends.out.consume();
    }
  }

  /// Returns whether the message was a slot.
  static bool take_receipt(Route& route, const MPI_Status& status) noexcept {
    int bytes = 0;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    route.heard_last = bytes == 0;
    return bytes != 0;
  }

  std::uint32_t move() noexcept {
    polled_.store(true, std::memory_order_relaxed);  // it publishes nothing
    const bool has_pieces =
        std::ranges::any_of(streams_, [](const Stream& one) { return one.queue.finished() != one.queue.posted(); });
    const auto current = has_pieces ? memory_.enter(call_) : nullptr;
    if (!current) {
      return 0;
    }
    std::ranges::for_each(routes_, [&](Route& route) { start(route); });
    if (!has_pieces) {
      return test();
    }
    std::ranges::for_each(streams_, [&](Stream& stream) { start(stream); });
    if (abandoning_.load()) {
      abandon(false);
    }
    std::uint32_t moved = 0;
    if (meter_.worked(0, [&] { moved = test(); })) {
      moved |= unknown;
    }
    std::ranges::for_each(streams_, [&](Stream& stream) { moved |= settle(stream) ? exchanges : 0U; });
    return moved;
  }

  std::uint32_t test() noexcept {
    int count = 0;
    const int outcome =
        MPI_Testsome(static_cast<int>(requests_.size()), requests_.data(), &count, finished_.data(), statuses_.data());
    std::uint32_t moved = 0;
    for (std::size_t i = 0; std::cmp_less(i, count); ++i) {  // MPI_UNDEFINED is negative
      const auto request = static_cast<std::size_t>(finished_[i]);
      const int status = outcome == MPI_SUCCESS ? outcome : statuses_[i].MPI_ERROR;
      if (owners_[request] >= routes_.size()) {
        record(status, streams_[owners_[request] - routes_.size()].rank);
        continue;
      }
      Route& route = routes_[owners_[request]];
      record(status, route.rank);
      if (&requests_[request] == &receipt(route) && status == MPI_SUCCESS) {
        if (take_receipt(route, statuses_[i])) {
          route.ends.in.publish();
        } else if (route.tag == messages) {
          // A rank that has come to `MPI_Finalize` answers no more, though it has not destroyed its communicator.
          route.ends.in.close(Slot::unknown);
        }
      }
      settle(route);
      moved |= static_cast<std::uint32_t>(route.tag);
    }
    return moved;
  }

  /// Cancels the receives. A send that has not ended when the grace is over is left to MPI, as it may never be matched.
  /// So is a receive whose sender may be dead, and `at_once` everything.
  void abandon(bool at_once) noexcept {
    const bool first = abandon_by_ == never;
    abandon_by_ = std::min(abandon_by_, Clock::now() + failure_grace);
    for (const Stream& stream : streams_) {
      for (MPI_Request& request : std::span{requests_}.subspan(stream.first_request, PieceQueue::capacity)) {
        if (request != MPI_REQUEST_NULL && first && !stream.sends) {
          MPI_Cancel(&request);
        }
        if (request != MPI_REQUEST_NULL &&
            (at_once || ((stream.sends || ranks_in_doubt.load()) && Clock::now() > abandon_by_))) {
          gave_up_.store(true);
          MPI_Request_free(&request);
        }
      }
    }
  }

  /// Gives the last slots up to a second, and sends an empty message after them. Returns whether MPI has let go of the
  /// rings.
  bool say_goodbye() noexcept {
    const auto unsent = [&] {
      return std::ranges::any_of(routes_, [](const Route& route) { return route.ends.out.peek() != nullptr; });
    };
    const auto deadline = Clock::now() + std::chrono::seconds{1};
    for (Backoff backoff; (unsent() || unanswered.load() != 0) && Clock::now() < deadline; backoff.pause()) {
      move();
    }
    abandon(true);
    for (Route& route : routes_) {
      if (MPI_Status status{}; receipt(route) != MPI_REQUEST_NULL) {
        int cancelled = 0;
        MPI_Cancel(&receipt(route));
        MPI_Wait(&receipt(route), &status);
        MPI_Test_cancelled(&status, &cancelled);
        if (cancelled == 0) {
          take_receipt(route, status);
        }
      }
      for (MPI_Request& request : std::span{requests_}.subspan(route.first_request, Ring::capacity)) {
        if (request != MPI_REQUEST_NULL) {
          MPI_Request_free(&request);
        }
      }
      MPI_Isend(nullptr, 0, MPI_BYTE, route.rank, route.tag, comm(), &requests_[route.first_request]);
    }
    retired_ = true;
    memory_.close();
    return std::ranges::none_of(routes_, [](const Route& route) { return route.sending != 0; });
  }

  void take_leave() noexcept override {
    if (retired_ ? routes_.front().memory != nullptr : !say_goodbye()) {
      retain();  // MPI may still read the rings
    }
  }

  /// MPICH aborts at a message that nobody receives.
  void hear_out() noexcept override {
    std::array<std::byte, header_bytes + Ring::max_payload> room{};
    const auto deadline = Clock::now() + std::chrono::seconds{10};
    for (Route& route : routes_) {
      MPI_Request& goodbye = requests_[route.first_request];
      for (Backoff backoff; !route.heard_last || goodbye != MPI_REQUEST_NULL;) {
        int done = 0;
        MPI_Status status{};
        MPI_Message message = MPI_MESSAGE_NULL;
        record(MPI_Test(&goodbye, &done, MPI_STATUS_IGNORE), route.rank);
        record(MPI_Improbe(route.rank, route.tag, comm(), &done, &message, &status), route.rank);
        if (message != MPI_MESSAGE_NULL) {
          MPI_Mrecv(room.data(), static_cast<int>(room.size()), MPI_BYTE, &message, &status);
          take_receipt(route, status);
        } else if (ranks_in_doubt.load() && Clock::now() > deadline) {
          return;
        } else {
          backoff.pause();
        }
      }
    }
  }

  const std::size_t payload_;
  const Call call_;
  std::atomic<bool> polled_{false};
  std::atomic<int> lost_rank_{-1};
  std::atomic<bool> abandoning_{false};
  std::atomic<bool> gave_up_{false};

  // `mutex` guards the rest.
  bool retired_ = false;
  DirectMemory memory_;  // until then
  WorkMeter meter_;
  Clock::time_point abandon_by_ = never;
  std::vector<Route> routes_;
  std::deque<Stream> streams_;
  std::vector<MPI_Request> requests_;
  std::vector<std::size_t> owners_;  // of each request
  std::vector<int> finished_;
  std::vector<MPI_Status> statuses_;
};

}  // namespace hetero::detail
