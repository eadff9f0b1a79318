// Carries the slots of rings, and the pieces of long blocks, to and from other hosts, as MPI messages.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <hetero/mpi/detail/device_memory.hpp>
#include <hetero/mpi/detail/mpi_requests.hpp>
#include <hetero/mpi/detail/private_comm.hpp>
#include <hetero/mpi/detail/ring.hpp>
#include <memory>
#include <mutex>
#include <vector>

namespace hetero::detail {

/// The link is the other side of each ring that leads to another host. Another rank may send to it until that rank has
/// ended its own link, so only `MPI_Finalize` frees it.
class HostLink final : public PrivateComm {
 public:
  /// What a ring is for, and the tag of its messages. A slot of `pieces` only points to memory, which MPI sends or
  /// fills: the library writes such a ring in both directions, and a slot is consumed once MPI has let go of its piece.
  enum Tag : std::uint32_t { exchanges = 1, messages = 2, pieces = 4 };

  /// `device` is used only while a piece is unfinished.
  HostLink(std::size_t payload, const DeviceMemory& device, const Call& call)
      : payload_{payload}, device_{&device}, call_{call} {}

  /// Before the first `poll`. Returns the library's own ends of two new rings.
  RingPair add_rings(int rank, Tag tag) {
    // Sends start first: the request for one would otherwise queue behind the data that a receive calls for.
    return {.out = add_lane(rank, tag, true), .in = add_lane(rank, tag, false)};
  }

  /// Returns the tags of the rings that have moved. Does nothing on a thread that may not call MPI.
  std::uint32_t poll() noexcept {
    const std::unique_lock lock{mutex, std::try_to_lock};
    return lock && !retired_ && may_call() ? move() : 0;
  }

  /// The library's ends are no longer in use. If this thread may call MPI, sends what is left and frees the rings.
  /// `collectives` closes the rings at the other ranks.
  void retire(std::uint64_t collectives) noexcept {
    const std::lock_guard lock{mutex};
    unanswered.store(0);
    if (retired_) {
      return;
    }
    farewell_ = collectives;
    if (may_call() && say_goodbye()) {
      for (Lane& lane : lanes_) {
        lane.memory.reset();
      }
    }
  }

  /// Set whenever slots have been able to move.
  std::atomic<bool> polled{false};
  /// The rank that a message failed on, or -1. It is set before a failed piece is consumed.
  std::atomic<int> lost_rank{-1};
  /// Requests that have been made and not answered. `MPI_Finalize` gives them a moment.
  std::atomic<std::size_t> unanswered{0};
  /// Set if a rank may have died, so that `MPI_Finalize` does not wait for it for ever.
  std::atomic<bool> ranks_in_doubt{false};
  /// Once the library has set it, no piece starts, and those that have started come to an end.
  std::atomic<bool> abandons_pieces{false};
  /// Set if MPI may still use a piece that has been consumed, or a ring.
  std::atomic<bool> gave_up{false};

 private:
  static constexpr std::size_t header_bytes = sizeof(Slot) - sizeof Slot::number;  // each side counts for itself

  /// One ring. The last message of a ring of slots is its writer's farewell, which is shorter than a header.
  struct Lane {
    /// Whether the link writes the ring.
    bool listens() const noexcept { return !sends && tag != pieces; }

    int rank;
    Tag tag;
    bool sends;
    Ring ring;
    std::unique_ptr<std::byte, void (*)(void*)> memory;
    /// Slots that MPI has been given, and those of them that have been passed on in the ring.
    std::size_t started = 0;
    std::size_t finished = 0;
    /// For each place in the ring, whether MPI has it.
    std::array<bool, Ring::capacity> busy = {};
    /// The farewell has come, or a message has failed.
    bool ended = false;
  };

  struct Message {
    Lane* lane = nullptr;
    std::size_t place = 0;
  };

  Ring add_lane(int rank, Tag tag, bool sends) {
    const std::size_t payload = tag == pieces ? 0 : payload_;
    requests_.reserve((lanes_.size() + 1) * Ring::capacity);
    Lane& lane = lanes_.emplace_back(Lane{rank, tag, sends, {}, {nullptr, std::free}});
    // With calloc, pages that are never used are never touched.
    lane.memory.reset(static_cast<std::byte*>(std::calloc(1, Ring::bytes_for(payload))));
    if (!lane.memory) {
      throw std::bad_alloc{};
    }
    return lane.ring = {lane.memory.get(), payload};
  }

  void check(int status, Lane& lane) noexcept {
    if (status != MPI_SUCCESS) {
      lane.ended = true;
      lost_rank.store(lane.rank);
      ranks_in_doubt.store(true);
    }
  }

  static void note_receipt(Lane& lane, const MPI_Status& status) noexcept {
    int bytes = 0;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    lane.ended = bytes == sizeof farewell_;
  }

  void start(Lane& lane, void* data, std::size_t bytes) noexcept {
    const auto count = static_cast<int>(bytes);
    const auto tag = static_cast<int>(lane.tag);
    const std::size_t place = lane.started++ % Ring::capacity;
    MPI_Request request = MPI_REQUEST_NULL;
    if (lane.tag != pieces || !abandons_pieces.load()) {
      check(lane.sends ? MPI_Isend(data, count, MPI_BYTE, lane.rank, tag, comm(), &request)
                       : MPI_Irecv(data, count, MPI_BYTE, lane.rank, tag, comm(), &request),
            lane);
    }
    if (request != MPI_REQUEST_NULL) {
      lane.busy[place] = true;
      requests_.add({&lane, place}, request);
    }
  }

  void start_slots(Lane& lane, bool pieces_too) noexcept {
    if (lane.listens()) {
      if (Slot* slot = lane.started == lane.finished && !lane.ended ? lane.ring.vacant() : nullptr) {
        start(lane, &slot->total, header_bytes + payload_);
      }
    } else if (lane.tag != pieces || pieces_too) {
      while (Slot* slot = lane.ring.peek(lane.started - lane.finished)) {
        const bool is_piece = lane.tag == pieces;
        start(lane, is_piece ? static_cast<void*>(slot->piece) : &slot->total,
              is_piece ? slot->total : header_bytes + slot->length);
      }
    }
  }

  void test() noexcept {
    requests_.test(false, [&](const Message& message, const MPI_Status& status, MPI_Request& /*next*/) {
      message.lane->busy[message.place] = false;
      if (message.lane->listens()) {
        note_receipt(*message.lane, status);
      }
      check(status.MPI_ERROR, *message.lane);
    });
  }

  /// Passes on, in order, the slots that MPI has let go of. Returns whether there were any.
  static bool finish_slots(Lane& lane) noexcept {
    const std::size_t before = lane.finished;
    for (; lane.finished != lane.started && !lane.busy[lane.finished % Ring::capacity]; ++lane.finished) {
      if (!lane.listens()) {
        lane.ring.consume();
      } else if (lane.ended) {
        lane.ring.close(lane.ring.next().total);
      } else {
        lane.ring.publish();
      }
    }
    return lane.finished != before;
  }

  std::uint32_t move() noexcept {
    polled.store(true, std::memory_order_relaxed);  // pairs with nothing, as it publishes nothing
    const bool has_pieces =
        std::ranges::any_of(lanes_, [](const Lane& lane) { return lane.tag == pieces && lane.ring.peek() != nullptr; });
    const auto current = has_pieces ? device_->enter(call_) : nullptr;
    if (!current) {
      return 0;
    }
    for (Lane& lane : lanes_) {
      start_slots(lane, has_pieces);
    }
    if (has_pieces && abandons_pieces.load()) {
      abandon_pieces();
    }
    test();
    std::uint32_t moved = 0;
    for (Lane& lane : lanes_) {
      moved |= finish_slots(lane) ? lane.tag : 0U;
    }
    return moved;
  }

  void give_up(const Message& message, MPI_Request& request) noexcept {
    gave_up.store(true);
    message.lane->busy[message.place] = false;
    MPI_Request_free(&request);
  }

  /// Cancels the receives. A send that has not ended when the grace is over is left to MPI, as it may never be matched.
  /// So is a receive whose sender may be dead.
  void abandon_pieces() noexcept {
    const bool first = abandon_by_ == never;
    abandon_by_ = std::min(abandon_by_, Clock::now() + failure_grace);
    requests_.for_each([&](const Message& message, MPI_Request& request) {
      const Lane& lane = *message.lane;
      if (lane.tag == pieces && first && !lane.sends) {
        MPI_Cancel(&request);
      } else if (lane.tag == pieces && (lane.sends || ranks_in_doubt.load()) && Clock::now() > abandon_by_) {
        give_up(message, request);
      }
    });
  }

  /// Gives the last slots up to a second, and sends the farewell after them. Returns whether MPI has let go of the
  /// rings.
  bool say_goodbye() noexcept {
    const auto has_unsent = [](const Lane& lane) { return lane.sends && lane.tag != pieces && lane.ring.peek(); };
    const auto deadline = Clock::now() + std::chrono::seconds{1};
    for (Backoff backoff;
         (std::ranges::any_of(lanes_, has_unsent) || unanswered.load() != 0) && Clock::now() < deadline;
         backoff.pause()) {
      move();
    }
    abandon_pieces();
    requests_.for_each([&](const Message& message, MPI_Request& request) {
      if (!message.lane->listens()) {
        give_up(message, request);
        return;
      }
      MPI_Status status{};
      int cancelled = 0;
      MPI_Cancel(&request);
      MPI_Wait(&request, &status);
      MPI_Test_cancelled(&status, &cancelled);
      if (cancelled == 0) {
        note_receipt(*message.lane, status);
      }
    });
    for (Lane& lane : lanes_) {
      if (lane.sends && lane.tag != pieces) {
        start(lane, &farewell_, sizeof farewell_);
      }
    }
    retired_ = true;
    return !gave_up.load();
  }

  void take_leave() noexcept override {
    if (retired_ ? gave_up.load() : !say_goodbye()) {
      retain();  // MPI may still read the rings
    }
  }

  /// Receives up to each rank's farewell, as MPICH aborts at a message that nobody receives.
  void hear_out() noexcept override {
    std::array<std::byte, header_bytes + Ring::max_payload> room{};
    const auto deadline = Clock::now() + std::chrono::seconds{10};
    // All lanes together, as a farewell need not leave before the other rank receives it.
    for (Backoff backoff; !ranks_in_doubt.load() || Clock::now() < deadline;) {
      test();
      bool finished = true;
      int received = 0;
      for (Lane& lane : lanes_) {
        MPI_Status status{};
        int found = 0;
        if (lane.listens() && !lane.ended) {
          check(MPI_Iprobe(lane.rank, static_cast<int>(lane.tag), comm(), &found, &status), lane);
        }
        if (found != 0) {
          MPI_Recv(room.data(), static_cast<int>(room.size()), MPI_BYTE, lane.rank, status.MPI_TAG, comm(), &status);
          note_receipt(lane, status);
          ++received;
        }
        finished = finished && (lane.listens() ? lane.ended : lane.busy == decltype(lane.busy){});
      }
      if (finished) {
        return;
      }
      if (received == 0) {
        backoff.pause();
      }
    }
  }

  const std::size_t payload_;
  const DeviceMemory* const device_;
  const Call call_;

  // `mutex` guards the rest.
  bool retired_ = false;
  /// A rank that comes to `MPI_Finalize` with its communicator alive does not say how many collectives it has started.
  std::uint64_t farewell_ = Ring::open - 1;
  Clock::time_point abandon_by_ = never;
  std::vector<Lane> lanes_;
  MpiRequests<Message> requests_;
};

}  // namespace hetero::detail
