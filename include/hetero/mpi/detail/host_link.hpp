// Carries the slots of rings to and from other hosts, as MPI messages. Nothing else calls MPI in the background.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <hetero/detail/base/ref.hpp>
#include <hetero/detail/sync/waiting.hpp>
#include <hetero/mpi/detail/library.hpp>
#include <hetero/mpi/detail/ring.hpp>
#include <memory>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

namespace hetero::detail {

/// Freeing a communicator is collective, so that waits for `MPI_Finalize`, until when MPI holds a reference.
class HostLink final : public RefCounted {
 public:
  /// Takes over `comm`, which is private.
  HostLink(MPI_Comm comm, std::size_t payload, const Call& call) : comm_{comm}, payload_{payload} {
    MPI_Query_thread(&level_);
    int key = MPI_KEYVAL_INVALID;
    check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, nullptr), call);
    check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, key, this), call);
    retain();
    MPI_Comm_free_keyval(&key);
  }

  bool fully_threaded() const noexcept { return level_ == MPI_THREAD_MULTIPLE; }
  bool finalized() const noexcept { return finalized_.load(); }

  /// Whether slots have been able to move since the last call.
  bool was_polled() noexcept { return polled_.exchange(false); }

  /// The rank that a message failed on, or -1.
  int lost_rank() const noexcept { return lost_rank_.load(); }

  /// Requests that have been made and not answered. `MPI_Finalize` gives them a moment.
  std::atomic<std::size_t> unanswered{0};

  /// Before the first `poll`. Returns the library's own ends of two new rings.
  RingPair add_route(int rank, int tag) {
    const std::size_t bytes = Ring::bytes_for(payload_);
    // With calloc, pages that are never used are never touched.
    Route& route = routes_.emplace_back(Route{rank, tag, {static_cast<std::byte*>(std::calloc(2, bytes)), std::free}});
    if (!route.memory) {
      throw std::bad_alloc{};
    }
    route.ends = {{route.memory.get(), payload_}, {route.memory.get() + bytes, payload_}};
    requests_.resize(routes_.size() * requests_each, MPI_REQUEST_NULL);
    finished_.resize(requests_.size());
    statuses_.resize(requests_.size());
    return route.ends;
  }

  /// Does nothing on a thread that may not call MPI. Returns whether a slot moved.
  bool poll() noexcept {
    const std::unique_lock lock{mutex_, std::try_to_lock};
    return lock && !retired_ && may_call() && move_slots();
  }

  /// The library's ends are no longer in use. Sends what is left and frees the rings, if this thread may call MPI.
  void retire() noexcept {
    const std::lock_guard lock{mutex_};
    unanswered.store(0);
    if (!retired_ && may_call() && finish_sends()) {
      routes_.clear();
    }
  }

 private:
  static constexpr std::size_t requests_each = Ring::capacity + 1;  // a send for each slot, then the receive
  static constexpr std::size_t header_bytes = sizeof(Slot) - sizeof Slot::number;  // each side counts for itself

  struct Route {
    int rank;
    int tag;
    std::unique_ptr<std::byte, void (*)(void*)> memory;
    RingPair ends = {};
    std::size_t oldest = 0;  // the request of the oldest slot in `ends.out`
    std::size_t sending = 0;
  };

  static int at_finalize(MPI_Comm /*self*/, int /*key*/, void* attribute, void* /*extra*/) {
    const auto link = Ref<HostLink>::adopt(static_cast<HostLink*>(attribute));
    const std::lock_guard lock{link->mutex_};
    if (link->retired_ ? !link->routes_.empty() : !link->finish_sends()) {
      link->retain();  // MPI may still read the rings
    }
    link->finalized_.store(true);
    return MPI_Comm_free(&link->comm_);
  }

  bool may_call() const noexcept {
    int main_thread = 0;
    return fully_threaded() || (!WorkScope::active() && (level_ == MPI_THREAD_SERIALIZED ||
                                                         (MPI_Is_thread_main(&main_thread), main_thread != 0)));
  }

  void record(int status, const Route& route) noexcept {
    if (status != MPI_SUCCESS) {
      lost_rank_.store(route.rank);
    }
  }

  void post_requests(Route& route, MPI_Request* requests) noexcept {
    for (Slot* slot = nullptr; route.sending < Ring::capacity && (slot = route.ends.out.peek(route.sending)) != nullptr;
         ++route.sending) {
      // A full slot waits to be matched, so that a long block cannot pile up in the receiver's MPI.
      const auto send = slot->length == payload_ ? MPI_Issend : MPI_Isend;
      record(send(&slot->total, static_cast<int>(header_bytes + slot->length), MPI_BYTE, route.rank, route.tag, comm_,
                  &requests[(route.oldest + route.sending) % Ring::capacity]),
             route);
    }
    if (Slot* slot = requests[Ring::capacity] == MPI_REQUEST_NULL ? route.ends.in.vacant() : nullptr) {
      record(MPI_Irecv(&slot->total, static_cast<int>(header_bytes + payload_), MPI_BYTE, route.rank, route.tag, comm_,
                       &requests[Ring::capacity]),
             route);
    }
  }

  bool move_slots() noexcept {
    polled_.store(true);
    for (std::size_t index = 0; index < routes_.size(); ++index) {
      post_requests(routes_[index], &requests_[index * requests_each]);
    }
    int count = 0;
    const int outcome =
        MPI_Testsome(static_cast<int>(requests_.size()), requests_.data(), &count, finished_.data(), statuses_.data());
    for (std::size_t i = 0; std::cmp_less(i, count); ++i) {  // MPI_UNDEFINED is negative
      const auto request = static_cast<std::size_t>(finished_[i]);
      Route& route = routes_[request / requests_each];
      const int status = outcome == MPI_SUCCESS ? outcome : statuses_[i].MPI_ERROR;
      record(status, route);
      if (request % requests_each == Ring::capacity && status == MPI_SUCCESS) {
        route.ends.in.publish();
      }
      const MPI_Request* sends = &requests_[request - request % requests_each];
      for (; route.sending != 0 && sends[route.oldest] == MPI_REQUEST_NULL; --route.sending) {
        route.oldest = (route.oldest + 1) % Ring::capacity;
        route.ends.out.consume();
      }
    }
    return count > 0;
  }

  /// Gives the last messages up to a second. Returns whether MPI has let go of the rings.
  bool finish_sends() noexcept {
    const auto unsent = [&] {
      return std::ranges::any_of(routes_, [](const Route& route) { return route.ends.out.peek() != nullptr; });
    };
    const auto deadline = Clock::now() + std::chrono::seconds{1};
    for (Backoff backoff; (unsent() || unanswered.load() != 0) && Clock::now() < deadline; backoff.pause()) {
      move_slots();
    }
    for (std::size_t index = 0; index < requests_.size(); ++index) {
      if (MPI_Request& request = requests_[index];
          request != MPI_REQUEST_NULL && index % requests_each == Ring::capacity) {
        MPI_Cancel(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
      } else if (request != MPI_REQUEST_NULL) {
        MPI_Request_free(&request);
      }
    }
    retired_ = true;
    return std::ranges::none_of(routes_, [](const Route& route) { return route.sending != 0; });
  }

  MPI_Comm comm_;
  const std::size_t payload_;
  int level_ = MPI_THREAD_SINGLE;
  std::atomic<bool> finalized_{false};
  std::atomic<bool> polled_{false};
  std::atomic<int> lost_rank_{-1};

  std::mutex mutex_;
  bool retired_ = false;
  std::vector<Route> routes_;
  std::vector<MPI_Request> requests_;
  std::vector<int> finished_;
  std::vector<MPI_Status> statuses_;
};

}  // namespace hetero::detail
