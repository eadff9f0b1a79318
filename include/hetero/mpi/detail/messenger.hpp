// Requests to other ranks, each answered by that rank's own thread, whatever its program is doing.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <hetero/mpi/detail/fabric.hpp>
#include <hetero/mpi/detail/remote_request.hpp>
#include <map>
#include <mutex>
#include <new>
#include <thread>
#include <utility>
#include <vector>

namespace hetero::detail {

/// Each rank has at most half a ring of slots unanswered, so the answers always find room, and neither side can block
/// the other. Only the functions that post, and the two counts, are for other threads than the communicator's.
class Messenger : Immovable {
 public:
  /// In the order of their keys. Once posted, a request has its `id` as its key, and moves without allocating.
  using Queue = std::map<std::uint64_t, RemoteRequest>;

  std::size_t data_bytes() const noexcept { return fabric.payload - sizeof(Envelope); }
  /// Whether a request has yet to be answered.
  bool pending() const noexcept { return unanswered_.load() != 0; }
  /// Whether a request has yet to end, by its answer or by a later `settle`.
  bool has_requests() const noexcept { return open_.load() != 0; }

  /// Posts them together, so that a transfer never starts in part.
  void post(Queue& requests) noexcept {
    std::unique_lock lock{mutex_};
    open_ += requests.size();
    unanswered_ += requests.size();
    while (!requests.empty()) {
      auto node = requests.extract(requests.begin());
      node.key() = node.mapped().envelope.id = ++last_id_;
      posted_.insert(std::move(node));
    }
    lock.unlock();
    fabric.wake();
  }

  /// Returns the point at which it has ended.
  Point ask(RemoteRequest request) {
    request.promise = make_ref<Promise>(fabric.runtime(), is_settled_later(request));
    Queue one{{0, request}};
    post(one);
    return {request.promise, 1};
  }

  /// Posts a request that nobody here waits for. The other rank may wait for it, so a lack of memory fails the
  /// communicator.
  void tell(const RemoteRequest& request) noexcept try {
    Queue one{{0, request}};
    post(one);
  } catch (const std::bad_alloc&) {
    fabric.fail(WireError::out_of_memory(), request.call);
  }

  /// Holds back a caller that posts faster than the answers come, for up to a millisecond, as it may be a thread of the
  /// library. It does not if no answer has come for a second, as the other rank may be waiting for this caller.
  void keep_pace() noexcept {
    const auto behind = [&] { return unanswered_.load() > 4096; };
    if (behind() && stepper_.load() != std::this_thread::get_id() && !stall_.has_stalled_at(answers_.load())) {
      const Clock::time_point end = Clock::now() + std::chrono::milliseconds{1};
      for (Backoff backoff; behind() && Clock::now() < end; backoff.pause()) {
        fabric.runtime().caller_polls.run();
      }
    }
  }

  /// Fails the communicator if a rank has not answered in time.
  void check_stall(Clock::duration elapsed) noexcept {
    for (std::size_t rank = 0; rank < channels_.size(); ++rank) {
      Channel& channel = channels_[rank];
      if (channel.slots_unanswered != 0 && !channel.requests.empty() &&
          fabric.is_overdue(channel.timer.look(elapsed))) {
        fabric.fail({Errc::timeout, "rank ", rank, " has not answered in time"},
                    channel.requests.rbegin()->second.call);
      }
    }
  }

  /// Sends, serves and ends what it can; with `abort`, it ends every request. Returns whether anything moved.
  bool step(const Ref<Failure>& abort = {}) noexcept {
    stepper_.store(std::this_thread::get_id(), std::memory_order_relaxed);  // only this thread acts on it
    for (const std::lock_guard lock{mutex_}; !posted_.empty();) {
      auto node = posted_.extract(posted_.begin());
      channels_[node.mapped().rank].requests.insert(std::move(node));
    }
    bool moved = false;
    for (std::size_t rank = 0; rank < channels_.size(); ++rank) {
      bool traffic = false;
      for (std::size_t count = 0; count < Ring::capacity && receive(rank); ++count) {
        traffic = true;
      }
      while (send(rank)) {
        traffic = true;
      }
      if (traffic) {
        channels_[rank].timer.moved = true;
        fabric.wake(fabric.peers[rank]);
      }
      moved = end_if_lost(rank, fabric.failure() ? fabric.failure() : abort) || traffic || moved;
    }
    return moved;
  }

 protected:
  using Kind = Envelope::Kind;

  explicit Messenger(Fabric& ranks)
      : fabric{ranks},
        channels_(ranks.size()),
        unanswered_{ranks.link ? ranks.link->unanswered : unanswered_on_host_} {}
  ~Messenger() = default;

  /// Serves a request of `rank`, whose data is `in`. Returns how much of `out` it has used. An exception refuses.
  virtual std::size_t serve(std::size_t rank, const Envelope& request, Data in, Envelope& answer, Data out) = 0;

  /// Ends the request that `rank` settles, unless that has been refused. `error` is empty if all went well.
  void take_settlement(std::size_t rank, const Envelope& settlement, Data error) noexcept {
    if (const auto entry = channels_[rank].requests.find(settlement.object); entry != channels_[rank].requests.end()) {
      RemoteRequest& request = entry->second;
      if (request.refused) {
        *request.refused = settlement.values[0] != 0;
      }
      end(request, error.empty() ? Ref<Failure>{} : fabric.failure_from(read_error(error), request.call));
    }
  }

  Fabric& fabric;

 private:
  struct Channel {
    Queue requests;
    /// The `id` of the request that the last slot was of.
    std::uint64_t last_sent = 0;
    std::size_t slots_unanswered = 0;
    StallTimer timer;
    bool told_of_failure = false;
  };

  static bool is_settled_later(const RemoteRequest& request) noexcept {
    return request.envelope.kind == Kind::watch || request.envelope.kind == Kind::deliver;
  }

  Data room_in(Slot& slot) const noexcept { return {slot.payload() + sizeof(Envelope), data_bytes()}; }

  static void publish(Ring& ring, const Envelope& envelope, std::size_t bytes) noexcept {
    Slot& slot = ring.next();
    std::memcpy(slot.payload(), &envelope, sizeof envelope);
    slot.length = static_cast<std::uint16_t>(sizeof envelope + bytes);
    ring.publish();
  }

  /// While an exception is being handled.
  void stop(RemoteRequest& request) const noexcept {
    request.failure = fabric.runtime().failures.make(std::current_exception(), request.call.site);
    request.slot_count = request.sent;
  }

  bool send(std::size_t rank) noexcept {
    Channel& channel = channels_[rank];
    Peer& peer = fabric.peers[rank];
    const auto next = std::find_if(channel.requests.lower_bound(channel.last_sent), channel.requests.end(),
                                   [](const auto& entry) { return entry.second.sent != entry.second.slot_count; });
    const bool failed = static_cast<bool>(fabric.failure());
    const bool has_news = failed ? peer.control == nullptr && !channel.told_of_failure
                                 : next != channel.requests.end() && channel.slots_unanswered < Ring::capacity / 2;
    Slot* slot = has_news && !peer.has_left() ? peer.messages.out.vacant() : nullptr;
    if (slot == nullptr) {
      return false;
    }
    if (failed) {
      channel.told_of_failure = true;
      publish(peer.messages.out, {Kind::abort}, write_error(room_in(*slot), fabric.own().error));
      return true;
    }
    RemoteRequest& request = next->second;
    try {
      publish(peer.messages.out, request.envelope, request.write(room_in(*slot), *fabric.device));
      channel.last_sent = next->first;
      ++request.sent;
      ++channel.slots_unanswered;
    } catch (...) {
      stop(request);
      end_if_answered(request);
    }
    return true;
  }

  bool receive(std::size_t rank) noexcept {
    RingPair& rings = fabric.peers[rank].messages;
    Slot* slot = rings.in.peek();
    if (slot == nullptr) {
      return false;
    }
    Envelope envelope;
    std::memcpy(&envelope, slot->payload(), sizeof envelope);
    const Data data = room_in(*slot).first(slot->length - sizeof envelope);
    if (fabric.failure()) {
      // Nothing more is served or read.
    } else if (envelope.kind == Kind::abort) {
      fabric.fail(read_error(data), fabric.call);
    } else if (envelope.kind == Kind::answer || envelope.kind == Kind::refusal) {
      take_answer(channels_[rank].requests.at(envelope.id), envelope, room_in(*slot));
    } else if (Slot* out = rings.out.vacant()) {
      try {
        Envelope answer{.id = envelope.id};
        publish(rings.out, answer, serve(rank, envelope, data, answer, room_in(*out)));
      } catch (...) {
        publish(rings.out, {.kind = Kind::refusal, .id = envelope.id},
                write_error(room_in(*out), WireError::of(std::current_exception())));
      }
    } else {
      return false;
    }
    rings.in.consume();
    return true;
  }

  void take_answer(RemoteRequest& request, const Envelope& answer, Data room) noexcept {
    try {
      if (!request.failure) {
        request.read(answer, room, *fabric.device);
      }
    } catch (...) {
      stop(request);
    }
    ++request.answered;
    ++answers_;
    --channels_[request.rank].slots_unanswered;
    end_if_answered(request);
  }

  void end_if_answered(RemoteRequest& request) noexcept {
    if (request.answered == request.slot_count) {
      if (request.failure || !is_settled_later(request)) {
        end(request, request.failure);
      }
      --unanswered_;
    }
  }

  /// Destroys `request`.
  void end(RemoteRequest& request, const Ref<Failure>& failure) noexcept {
    const auto node = channels_[request.rank].requests.extract(request.envelope.id);
    request.move = {};  // so that a finished wait finds its buffers freed
    if (request.promise) {
      request.promise->end_request(failure);
    }
    --open_;
  }

  /// With `abort`, or if `rank` has left, fails all the requests to it. Returns whether there were any.
  bool end_if_lost(std::size_t rank, const Ref<Failure>& abort) noexcept {
    Queue& requests = channels_[rank].requests;
    const bool any = !requests.empty() && (abort || fabric.peers[rank].has_left());
    while (any && !requests.empty()) {
      RemoteRequest& request = requests.begin()->second;
      unanswered_ -= request.answered != request.slot_count ? 1 : 0;
      end(request, abort || !request.promise ? abort : fabric.failure_from(WireError::peer_left(rank), request.call));
    }
    return any;
  }

  std::vector<Channel> channels_;
  std::atomic<std::size_t> unanswered_on_host_{0};
  std::atomic<std::size_t>& unanswered_;  // the link's, if there is one, as that outlives this
  std::atomic<std::size_t> open_{0};
  std::atomic<std::uint64_t> answers_{0};
  std::atomic<std::thread::id> stepper_;
  StallWatch stall_;
  std::mutex mutex_;  // guards the rest
  Queue posted_;
  std::uint64_t last_id_ = 0;
};

}  // namespace hetero::detail
