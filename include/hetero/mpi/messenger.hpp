// Requests to other ranks, each answered by that rank's own thread, whatever its program is doing.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <functional>
#include <hetero/core/counter_state.hpp>
#include <hetero/dma/transport.hpp>
#include <hetero/mpi/fabric.hpp>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

namespace hetero::detail {

/// The start of a slot's payload; data follows it.
struct Envelope {
  enum class Kind : std::uint32_t {
    answer,
    refusal,
    collapse,
    nothing,
    put,
    get,
    atomic,
    read,
    update,
    poison,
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

/// An event that the communicator's thread finishes.
class Promise final : public Timeline {
 public:
  /// `open_ended` says that it waits for the other program, not just for its thread.
  Promise(Runtime& runtime, bool open_ended) noexcept
      : Timeline{runtime}, runtime_{&runtime}, open_ended_{open_ended} {}

  Point end() noexcept { return {Ref<Timeline>{this}, 1}; }
  bool needs_program() const noexcept override { return open_ended_; }

  void keep(const Ref<Failure>& failure) noexcept {
    if (failure) {
      fail_from(1, failure);
    }
    advance(1);
  }

 private:
  Ref<Runtime> runtime_;
  bool open_ended_;
};

using Data = std::span<std::byte>;

inline Verdict verdict_in(Data data) noexcept {
  Verdict verdict{};
  std::memcpy(&verdict, data.data(), sizeof verdict);
  return verdict;
}

/// Returns how many bytes it has written.
inline std::size_t put_verdict(Data data, const Verdict& verdict) noexcept {
  std::memcpy(data.data(), &verdict, sizeof verdict);
  return sizeof verdict;
}

/// A number of requests to one rank, sent in order. Its functions run on the communicator's thread, and may throw.
struct Errand {
  std::size_t rank;
  Call call;
  std::size_t requests = 1;
  /// Fills in request `index`, and returns how much of the data it has used.
  std::function<std::size_t(std::size_t index, Envelope&, Data)> write;
  std::function<void(std::size_t index, const Envelope&, Data)> read = {};
  /// Runs once, after which no other function does.
  std::function<void(const Ref<Failure>&)> end = {};

  std::size_t sent = 0;
  std::size_t answered = 0;
  Ref<Failure> failure = {};
};

/// Each rank has at most half a ring of requests unanswered, so the answers always find room, and neither side can
/// block the other. Only `post` is for other threads than the communicator's.
class Messenger : Immovable {
 public:
  /// Fills in the answer to a request of `rank`, and returns how much of its data it has used. An exception refuses.
  using Service =
      std::function<std::size_t(std::size_t rank, const Envelope& request, Data in, Envelope& answer, Data out)>;

  Messenger(Fabric& fabric, Service service) : fabric_{fabric}, service_{std::move(service)}, lines_(fabric.size()) {}

  std::size_t data_bytes() const noexcept { return fabric_.payload() - sizeof(Envelope); }
  bool pending() const noexcept { return pending_.load() != 0; }
  bool has_left(std::size_t rank) const noexcept { return lines_[rank].left; }

  void post(Errand errand) {
    {
      const std::lock_guard lock{mutex_};
      posted_.push_back(std::move(errand));
      count_pending(1);
    }
    fabric_.wake();
  }

  /// Returns whether anything moved.
  bool step() noexcept {
    bool moved = false;
    for (Errand& errand : take_posted()) {
      lines_[errand.rank].errands.push_back(std::move(errand));
    }
    for (std::size_t rank = 0; rank < lines_.size(); ++rank) {
      bool traffic = false;
      for (std::size_t count = 0; count < Ring::slots && receive(rank); ++count) {
        traffic = true;
      }
      while (send(rank)) {
        traffic = true;
      }
      if (traffic) {
        lines_[rank].stalled_since = never;
        fabric_.ring(rank, Doorway::messages);
      }
      moved = conclude(rank) || traffic || moved;
    }
    return moved;
  }

  /// Fails the communicator if a rank has not answered for over `timeout`, and notices ranks that have left.
  void check_stall(Clock::duration timeout) noexcept {
    const auto now = Clock::now();
    for (std::size_t rank = 0; rank < lines_.size(); ++rank) {
      Line& line = lines_[rank];
      const Fabric::Peer& peer = fabric_.peer(rank);
      line.left =
          line.left || (peer.doorway != nullptr && peer.doorway->left.load() && peer.messages.in.peek() == nullptr);
      line.stalled_since = line.errands.empty() ? never : std::min(line.stalled_since, now);
      if (timeout != Clock::duration::zero() && !line.errands.empty() && now - line.stalled_since > timeout) {
        fabric_.fail(Verdict::of(Errc::timeout, concat("rank ", rank, " has not answered in time")),
                     line.errands.front().call);
      }
    }
  }

  Ref<Failure> departure(std::size_t rank, const Call& call) const {
    return fabric_.failure_from(Verdict::of(Errc::peer_lost, concat("rank ", rank, " has destroyed its communicator")),
                                call);
  }

 private:
  struct Line {
    std::deque<Errand> errands;
    std::size_t unanswered = 0;
    Clock::time_point stalled_since = never;
    bool left = false;
    bool told_of_failure = false;
  };

  void count_pending(int change) noexcept {
    pending_ += static_cast<std::size_t>(change);
    if (Carrier* carrier = fabric_.carrier()) {
      carrier->unanswered += static_cast<std::size_t>(change);
    }
  }

  std::vector<Errand> take_posted() noexcept {
    const std::lock_guard lock{mutex_};
    return std::exchange(posted_, {});
  }

  Data room_in(Slot& slot) const noexcept { return {slot.payload() + sizeof(Envelope), data_bytes()}; }

  void publish(std::size_t rank, Slot& slot, const Envelope& envelope, std::size_t bytes) noexcept {
    std::memcpy(slot.payload(), &envelope, sizeof envelope);
    slot.total = 0;
    slot.length = static_cast<std::uint32_t>(sizeof envelope + bytes);
    fabric_.peer(rank).messages.out.publish();
  }

  void publish(std::size_t rank, Slot& slot, Envelope::Kind kind, const Verdict& verdict) noexcept {
    publish(rank, slot, {.kind = kind}, put_verdict(room_in(slot), verdict));
  }

  bool send(std::size_t rank) noexcept {
    Line& line = lines_[rank];
    const bool failed = static_cast<bool>(fabric_.failure());
    const bool must_tell = failed && fabric_.peer(rank).doorway == nullptr && !line.told_of_failure;
    const auto errand = std::ranges::find_if(line.errands, [](const Errand& one) { return one.sent != one.requests; });
    const bool may_ask = !failed && errand != line.errands.end() && line.unanswered < Ring::slots / 2;
    Slot* slot = !line.left && (must_tell || may_ask) ? fabric_.peer(rank).messages.out.vacant() : nullptr;
    if (slot == nullptr) {
      return false;
    }
    if (must_tell) {
      line.told_of_failure = true;
      publish(rank, *slot, Envelope::Kind::collapse, fabric_.own().verdict);
      return true;
    }
    guard(*errand, [&] {
      Envelope request;
      const std::size_t bytes = errand->write(errand->sent, request, room_in(*slot));
      publish(rank, *slot, request, bytes);
      ++errand->sent;
      ++line.unanswered;
    });
    return true;
  }

  bool receive(std::size_t rank) noexcept {
    Carrier::Ends& rings = fabric_.peer(rank).messages;
    Slot* slot = rings.in.peek();
    if (slot == nullptr) {
      return false;
    }
    if (slot->total == Slot::farewell) {
      lines_[rank].left = true;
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
    if (envelope.kind == Envelope::Kind::collapse) {
      fabric_.fail(verdict_in(data));
    } else if (envelope.kind == Envelope::Kind::answer || envelope.kind == Envelope::Kind::refusal) {
      take_answer(lines_[rank], envelope, data);
    } else if (Slot* room = fabric_.peer(rank).messages.out.vacant()) {
      try {
        Envelope answer;
        const std::size_t bytes = service_(rank, envelope, data, answer, room_in(*room));
        publish(rank, *room, answer, bytes);
      } catch (...) {
        publish(rank, *room, Envelope::Kind::refusal, Verdict::of(std::current_exception()));
      }
    } else {
      return false;
    }
    return true;
  }

  void take_answer(Line& line, const Envelope& answer, Data data) noexcept {
    Errand& errand = *std::ranges::find_if(line.errands, [](const Errand& one) { return one.answered != one.sent; });
    --line.unanswered;
    const std::size_t index = errand.answered++;
    guard(errand, [&] {
      if (answer.kind == Envelope::Kind::refusal) {
        const Verdict verdict = verdict_in(data);
        errand.call.fail(verdict.code, "rank ", errand.rank, " says: ", verdict.text.data());
      }
      if (errand.read) {
        errand.read(index, answer, data);
      }
    });
  }

  /// After its first failure an errand sends no more, and only waits for the answers that are due.
  template <std::invocable Action>
  void guard(Errand& errand, Action action) noexcept {
    try {
      errand.failure ? void() : action();
    } catch (...) {
      errand.failure = fabric_.failure_from(std::current_exception(), errand.call.site);
      errand.requests = errand.sent;
    }
  }

  bool conclude(std::size_t rank) noexcept {
    Line& line = lines_[rank];
    bool any = false;
    for (; !line.errands.empty(); any = true) {
      Errand& errand = line.errands.front();
      const Ref<Failure> collapse = fabric_.failure();
      if (errand.answered != errand.requests && !collapse && !line.left) {
        break;
      }
      errand.write = nullptr;  // so that a finished wait finds its buffers freed
      errand.read = nullptr;
      if (errand.end) {
        errand.end(errand.answered == errand.requests ? errand.failure
                   : collapse                         ? collapse
                                                      : departure(rank, errand.call));
      }
      line.errands.pop_front();
      count_pending(-1);
    }
    return any;
  }

  Fabric& fabric_;
  const Service service_;
  std::vector<Line> lines_;
  std::atomic<std::size_t> pending_{0};
  std::mutex mutex_;
  std::vector<Errand> posted_;
};

}  // namespace hetero::detail
