// What one rank asks of another: on the wire, and while the asker waits for the answer.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <exception>
#include <hetero/mpi/detail/block.hpp>
#include <hetero/mpi/detail/wire_error.hpp>
#include <memory>

namespace hetero::detail {

/// The start of a slot's payload; data follows it.
struct Envelope {
  /// Each request has an `answer` or a `refusal` at once. The outcome of a `watch` or a `deliver` may take long, and
  /// follows as a `settle` request in the other direction. `abort` tells of a rank's failure, and has no answer.
  enum class Kind { answer, refusal, abort, nothing, put, get, atomic, read, update, fail, watch, deliver, settle };

  Kind kind = Kind::answer;
  /// A domain's serial number, or what `share` gave a counter or a connection. Of a `settle`, the `id` that it settles.
  std::uint64_t object = 0;
  AreaOffset at = {};
  std::array<std::uint64_t, 4> values = {};
  /// The asker's number for the request, which its answer repeats.
  std::uint64_t id = 0;
};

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

/// An event that the communicator's thread finishes, once each of its requests has ended.
class Promise final : public Timeline {
 public:
  /// `open_ended` says that it waits for the other program, not just for its thread.
  Promise(Runtime& runtime, bool open_ended, std::size_t requests = 1) noexcept
      : Timeline{runtime}, runtime_{&runtime}, open_ended_{open_ended}, requests_left_{requests} {}

  bool waits_for_user() const noexcept override { return open_ended_; }

  void end_request(const Ref<Failure>& failure) noexcept {
    if (failure) {
      fail_from(1, failure);  // the first failure stays
    }
    if (--requests_left_ == 0) {
      advance(1);
    }
  }

 private:
  Ref<Runtime> runtime_;
  bool open_ended_;
  std::size_t requests_left_;
};

/// A transfer takes a slot for each part of each row, and anything else takes one.
struct RemoteRequest {
  /// The memory of part number `index` on one side of `move`, where a slot has room for `most` bytes.
  Location part_of(bool destination, std::size_t index, std::size_t most) const {
    const Box& box = destination ? move.shape.to : move.shape.from;
    const std::size_t in_row = divide_up(box.width, most);
    const std::size_t x = index % in_row * most;
    return (destination ? move.to : move.from).part(index / in_row * box.row_pitch + x, std::min(most, box.width - x));
  }

  /// Completes `envelope` and fills `room` for the next slot. Returns how much of the room it has used.
  std::size_t write(Data room, DeviceMemory& device) {
    if (move.shape.to.bytes() == 0) {
      return error ? write_error(room, WireError::of(error)) : 0;
    }
    const bool put = envelope.kind == Envelope::Kind::put;
    const Location to = part_of(true, sent, room.size());
    const Location from = part_of(false, sent, room.size());
    envelope.at = (put ? to : from).remote;
    envelope.values = {to.bytes};
    if (envelope.kind != Envelope::Kind::get) {
      device.copy(put ? Location{room.data(), to.bytes} : to, from, call);
    }
    return put ? to.bytes : 0;
  }

  /// Takes the answer to the oldest slot that has had none, and throws a refusal.
  void read(const Envelope& answer, Data room, DeviceMemory& device) const {
    if (answer.kind == Envelope::Kind::refusal) {
      read_error(room).throw_from(rank, call);
    }
    if (envelope.kind == Envelope::Kind::get) {
      const Location to = part_of(true, answered, room.size());
      device.copy(to, {room.data(), to.bytes}, call);
    }
    if (value) {
      *value = answer.values[0];
    }
  }

  std::size_t rank;
  Call call;
  Envelope envelope;
  /// Null if nobody here waits for it.
  Ref<Promise> promise = {};
  /// Gets the first value of the answer.
  std::shared_ptr<std::uint64_t> value = {};
  /// Of a `deliver`: set before it ends, if the receive was too short.
  std::shared_ptr<bool> refused = {};
  /// The data of a `fail` or a `settle`.
  std::exception_ptr error = {};
  /// Of a `put` or a `get`; or of a `nothing`, for a part of a scatter that lies within this process. Otherwise it has
  /// no bytes.
  Move move = {};

  std::size_t slot_count = 1;
  std::size_t sent = 0;
  std::size_t answered = 0;
  /// After its first failure it sends no more, and only waits for the answers that are due.
  Ref<Failure> failure = {};
};

}  // namespace hetero::detail
