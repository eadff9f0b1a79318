// Requests to other ranks, each answered by that rank's own thread, whatever its program is doing.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <functional>
#include <hetero/detail/list/timeline.hpp>
#include <hetero/dma/detail/area.hpp>
#include <hetero/mpi/detail/fabric.hpp>
#include <list>
#include <mutex>
#include <new>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace hetero::detail {

/// The start of a slot's payload; data follows it.
struct Envelope {
  enum class Kind : std::uint32_t {
    answer,
    refusal,
    abort,
    nothing,
    put,
    get,
    atomic,
    read,
    update,
    fail,
    watch,
    deliver,
    settle
  };

  Kind kind = Kind::answer;
  /// A domain's serial number, or what `share` gave a counter or a connection.
  std::uint64_t object = 0;
  AreaOffset at = {};
  std::array<std::uint64_t, 4> values = {};
  /// Of a promise that a later `settle` keeps.
  std::uint64_t promise = 0;
};

using Data = std::span<std::byte>;

inline WireError read_error(Data data) noexcept {
  WireError error;
  std::memcpy(&error, data.data(), sizeof error);
  return error;
}

/// Returns how many bytes it has written.
inline std::size_t write_error(Data data, const WireError& error) noexcept {
  std::memcpy(data.data(), &error, sizeof error);
  return sizeof error;
}

/// A number of requests to one rank, sent in order. Its functions run on the communicator's thread, and may throw.
struct RequestBatch {
  std::size_t rank;
  Call call;
  /// What each request starts as.
  Envelope request = {};
  std::size_t requests = 1;
  /// Completes request `index`, and returns how much of the data it has used.
  std::function<std::size_t(std::size_t index, Envelope&, Data)> write = {};
  std::function<void(std::size_t index, const Envelope&, Data)> read = {};
  /// Runs once, after which no other function does.
  std::function<void(const Ref<Failure>&)> end = {};

  std::size_t sent = 0;
  std::size_t answered = 0;
  Ref<Failure> failure = {};
};

/// Each rank has at most half a ring of requests unanswered, so the answers always find room, and neither side can
/// block the other. Only `post` and `tell` are for other threads than the communicator's.
class Messenger : Immovable {
 public:
  /// Fills in the answer to a request of `rank`, and returns how much of its data it has used. An exception refuses.
  using Service =
      std::function<std::size_t(std::size_t rank, const Envelope& request, Data in, Envelope& answer, Data out)>;

  Messenger(Fabric& fabric, Service service)
      : fabric_{fabric}, service_{std::move(service)}, channels_(fabric.size()) {}

  std::size_t data_bytes() const noexcept { return fabric_.payload() - sizeof(Envelope); }
  bool pending() const noexcept { return pending_.load() != 0; }
  bool has_left(std::size_t rank) const noexcept { return channels_[rank].left; }

  /// How many of MPI's collectives a rank had started, if it has left.
  std::optional<std::uint64_t> collectives_of(std::size_t rank) const noexcept {
    const ControlBlock* control = fabric_.peer(rank).control;
    return has_left(rank) ? std::optional{control != nullptr ? control->collectives : channels_[rank].collectives}
                          : std::nullopt;
  }

  /// Posts them together, so that a transfer never starts in part.
  void post(std::list<RequestBatch>& batches) noexcept {
    {
      const std::lock_guard lock{mutex_};
      count_pending(static_cast<std::ptrdiff_t>(batches.size()));
      posted_.splice(posted_.end(), batches);
    }
    fabric_.wake();
  }

  void post(RequestBatch batch) {
    std::list<RequestBatch> one;
    one.push_back(std::move(batch));
    post(one);
  }

  /// Posts a request that nobody here waits for, with `error` as its data if there is one. The other rank may wait
  /// for it, so a lack of memory fails the communicator.
  void tell(std::size_t rank, const Call& call, const Envelope& request, const std::exception_ptr& error = {}) noexcept
      try {
    RequestBatch batch{rank, call, request};
    if (error) {
      batch.write = [wire = WireError::of(error)](std::size_t /*index*/, Envelope& /*request*/, Data room) {
        return write_error(room, wire);
      };
    }
    post(std::move(batch));
  } catch (const std::bad_alloc&) {
    fabric_.fail(WireError::out_of_memory(), call);
  }

  /// Returns whether anything moved.
  bool step() noexcept {
    bool moved = false;
    take_posted();
    for (std::size_t rank = 0; rank < channels_.size(); ++rank) {
      bool traffic = false;
      for (std::size_t count = 0; count < Ring::capacity && receive(rank); ++count) {
        traffic = true;
      }
      while (send(rank)) {
        traffic = true;
      }
      if (traffic) {
        channels_[rank].stalled_since = never;
        fabric_.wake(rank, ControlBlock::messages);
      }
      moved = complete(rank) || traffic || moved;
    }
    return moved;
  }

  /// Fails the communicator if a rank has not answered for over `timeout`, and notices ranks that have left.
  void check_stall(Clock::duration timeout) noexcept {
    const auto now = Clock::now();
    for (std::size_t rank = 0; rank < channels_.size(); ++rank) {
      Channel& channel = channels_[rank];
      const Fabric::Peer& peer = fabric_.peer(rank);
      channel.left = channel.left || (peer.left() && peer.messages.in.peek() == nullptr);
      channel.stalled_since = channel.batches.empty() ? never : std::min(channel.stalled_since, now);
      if (timeout != Clock::duration::zero() && !channel.batches.empty() && now - channel.stalled_since > timeout) {
        fabric_.fail({Errc::timeout, "rank ", rank, " has not answered in time"}, channel.batches.front().call);
      }
    }
  }

 private:
  struct Channel {
    std::list<RequestBatch> batches;
    std::size_t unanswered = 0;
    Clock::time_point stalled_since = never;
    bool left = false;
    std::uint64_t collectives = Slot::unknown;
    bool told_of_failure = false;
  };

  void count_pending(std::ptrdiff_t change) noexcept {
    pending_ += static_cast<std::size_t>(change);
    if (HostLink* link = fabric_.link()) {
      link->unanswered += static_cast<std::size_t>(change);
    }
  }

  void take_posted() noexcept {
    const std::lock_guard lock{mutex_};
    while (!posted_.empty()) {
      std::list<RequestBatch>& batches = channels_[posted_.front().rank].batches;
      batches.splice(batches.end(), posted_, posted_.begin());
    }
  }

  Data room_in(Slot& slot) const noexcept { return {slot.payload() + sizeof(Envelope), data_bytes()}; }

  void publish(std::size_t rank, Slot& slot, const Envelope& envelope, std::size_t bytes) noexcept {
    std::memcpy(slot.payload(), &envelope, sizeof envelope);
    slot.total = 0;
    slot.length = static_cast<std::uint32_t>(sizeof envelope + bytes);
    fabric_.peer(rank).messages.out.publish();
  }

  void publish(std::size_t rank, Slot& slot, Envelope::Kind kind, const WireError& error) noexcept {
    publish(rank, slot, {.kind = kind}, write_error(room_in(slot), error));
  }

  bool send(std::size_t rank) noexcept {
    Channel& channel = channels_[rank];
    const bool failed = static_cast<bool>(fabric_.failure());
    const bool must_tell = failed && fabric_.peer(rank).control == nullptr && !channel.told_of_failure;
    const auto batch =
        std::ranges::find_if(channel.batches, [](const RequestBatch& one) { return one.sent != one.requests; });
    const bool may_ask = !failed && batch != channel.batches.end() && channel.unanswered < Ring::capacity / 2;
    Slot* slot = !channel.left && (must_tell || may_ask) ? fabric_.peer(rank).messages.out.vacant() : nullptr;
    if (slot == nullptr) {
      return false;
    }
    if (must_tell) {
      channel.told_of_failure = true;
      publish(rank, *slot, Envelope::Kind::abort, fabric_.own().error);
      return true;
    }
    guard(*batch, [&] {
      Envelope request = batch->request;
      const std::size_t bytes = batch->write ? batch->write(batch->sent, request, room_in(*slot)) : 0;
      publish(rank, *slot, request, bytes);
      ++batch->sent;
      ++channel.unanswered;
    });
    return true;
  }

  bool receive(std::size_t rank) noexcept {
    RingPair& rings = fabric_.peer(rank).messages;
    Slot* slot = rings.in.peek();
    if (slot == nullptr) {
      return false;
    }
    if (slot->total == Slot::closed) {
      channels_[rank].left = true;
      channels_[rank].collectives = std::min(channels_[rank].collectives, slot->offset);
    } else if (!fabric_.failure() && !handle(rank, *slot)) {
      return false;
    }
    rings.in.consume();
    return true;
  }

  /// Returns false if there is no room for the answer yet.
  bool handle(std::size_t rank, Slot& slot) noexcept {
    Envelope envelope;
    std::memcpy(&envelope, slot.payload(), sizeof envelope);
    const Data data = room_in(slot).first(slot.length - sizeof envelope);
    if (envelope.kind == Envelope::Kind::abort) {
      fabric_.fail(read_error(data));
    } else if (envelope.kind == Envelope::Kind::answer || envelope.kind == Envelope::Kind::refusal) {
      take_answer(channels_[rank], envelope, data);
    } else if (Slot* room = fabric_.peer(rank).messages.out.vacant()) {
      try {
        Envelope answer;
        const std::size_t bytes = service_(rank, envelope, data, answer, room_in(*room));
        publish(rank, *room, answer, bytes);
      } catch (...) {
        publish(rank, *room, Envelope::Kind::refusal, WireError::of(std::current_exception()));
      }
    } else {
      return false;
    }
    return true;
  }

  void take_answer(Channel& channel, const Envelope& answer, Data data) noexcept {
    RequestBatch& batch =
        *std::ranges::find_if(channel.batches, [](const RequestBatch& one) { return one.answered != one.sent; });
    --channel.unanswered;
    const std::size_t index = batch.answered++;
    guard(batch, [&] {
      if (answer.kind == Envelope::Kind::refusal) {
        read_error(data).throw_from(batch.rank, batch.call);
      }
      if (batch.read) {
        batch.read(index, answer, data);
      }
    });
  }

  /// After its first failure a batch sends no more, and only waits for the answers that are due.
  template <std::invocable Action>
  void guard(RequestBatch& batch, Action action) noexcept {
    try {
      if (!batch.failure) {
        action();
      }
    } catch (...) {
      batch.failure = fabric_.failure_from(std::current_exception(), batch.call.site);
      batch.requests = batch.sent;
    }
  }

  bool complete(std::size_t rank) noexcept {
    Channel& channel = channels_[rank];
    bool any = false;
    for (; !channel.batches.empty(); any = true) {
      RequestBatch& batch = channel.batches.front();
      const Ref<Failure> abort = fabric_.failure();
      if (batch.answered != batch.requests && !abort && !channel.left) {
        break;
      }
      batch.write = nullptr;  // so that a finished wait finds its buffers freed
      batch.read = nullptr;
      if (batch.end) {
        batch.end(batch.answered == batch.requests ? batch.failure
                  : abort                          ? abort
                                                   : fabric_.failure_from(WireError::peer_left(rank), batch.call));
      }
      channel.batches.pop_front();
      count_pending(-1);
    }
    return any;
  }

  Fabric& fabric_;
  const Service service_;
  std::vector<Channel> channels_;
  std::atomic<std::size_t> pending_{0};
  std::mutex mutex_;
  std::list<RequestBatch> posted_;
};

}  // namespace hetero::detail
