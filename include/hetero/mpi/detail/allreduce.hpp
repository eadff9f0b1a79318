// The all-reduce of numbers, out of messages. An MPI's non-blocking call may choose a slower method than its blocking
// one.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <hetero/mpi/detail/mpi_call.hpp>
#include <vector>

namespace hetero::detail {

/// A short buffer is reduced by recursive doubling, and a long one by halving and then gathering. Every rank gets the
/// same bits. Long buffers go in pieces, so that a device copies one while MPI moves another.
class Allreduce final : public Steps {
 public:
  /// Whether it can do `what`. A mistake in any other type or operation is best left for MPI to find.
  static bool takes(const MpiCall& what) noexcept {
    const std::array operations{MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX};
    const std::array types{MPI_DOUBLE,  MPI_FLOAT,         MPI_INT,       MPI_UNSIGNED,
                           MPI_LONG,    MPI_UNSIGNED_LONG, MPI_LONG_LONG, MPI_UNSIGNED_LONG_LONG,
                           MPI_INT32_T, MPI_UINT32_T,      MPI_INT64_T,   MPI_UINT64_T};
    return what.kind == MpiCall::Kind::allreduce && what.receive.count != 0 &&
           std::ranges::count(operations, what.op) != 0 && std::ranges::count(types, what.receive.type) != 0;
  }

  /// `comm` has several ranks, and nothing else in it uses `tag` meanwhile. The references outlive this object.
  Allreduce(MpiCall& what, MPI_Comm comm, int tag, DeviceMemory& device, const Call& call)
      : what_{what}, device_{device}, call_{call}, comm_{comm}, tag_{tag} {
    scratch = device.allocate_staging(std::min(bytes_, piece_bytes), call);  // the heap's would be new pages
    CallBuffer& input = what.send.address == MPI_IN_PLACE ? what.receive : what.send;
    result_ = what.receive.place(device, call);
    source_ = &input == &what.receive ? result_ : input.place(device, call);
    for (std::size_t at = 0; input.staged && at < bytes_; at += piece_bytes) {
      copies_in_.push_back(input.start_copy(true, at, std::min(piece_bytes, bytes_ - at), device, call));
    }
  }

  MPI_Request resume() override {
    if (int sent = 0; sending_ != MPI_REQUEST_NULL) {
      check_mpi(MPI_Test(&sending_, &sent, MPI_STATUS_IGNORE), call_);
      if (sent == 0) {
        return std::exchange(sending_, MPI_REQUEST_NULL);
      }
    }
    if (next_ != 0 && steps_[next_ - 1].reduces) {
      reduce(steps_[next_ - 1]);
    }
    if (next_ == steps_.size() && !next_piece()) {
      return MPI_REQUEST_NULL;
    }
    const auto& [peer, out, in, reduces] = steps_[next_++];
    // The lower rank's value is the first operand wherever two ranks work out the same result.
    theirs_first_ = own_ == result_ ? halves_ || peer < rank_ : !halves_ && peer < rank_;
    theirs_ = reduces && (theirs_first_ || own_ == result_) ? scratch->data : result_ + in.first;
    MPI_Request receiving = MPI_REQUEST_NULL;
    check_mpi(MPI_Irecv(theirs_, count_of(in), what_.receive.type, peer, tag_, comm_, &receiving), call_);
    check_mpi(MPI_Isend((reduces ? own_ : result_) + out.first, count_of(out), what_.receive.type, peer, tag_, comm_,
                        &sending_),
              call_);
    return receiving;
  }

 private:
  static constexpr std::size_t piece_bytes = mib;

  /// In bytes of the whole buffer.
  struct Range {
    std::size_t first = 0;
    std::size_t bytes = 0;
  };

  struct Step {
    int peer;
    Range out;
    Range in;
    bool reduces;
  };

  int count_of(const Range& range) const noexcept { return static_cast<int>(range.bytes / element_bytes_); }

  /// Returns false if there is none, once the device has every result.
  bool next_piece() {
    if (what_.receive.staged && piece_.bytes != 0) {
      copies_out_.push_back(what_.receive.start_copy(false, piece_.first, piece_.bytes, device_, call_));
    }
    piece_.first += piece_.bytes;
    piece_.bytes = std::min(piece_bytes, bytes_ - piece_.first);
    if (piece_.bytes == 0) {
      std::ranges::for_each(copies_out_, await_own);
      return false;
    }
    if (!copies_in_.empty()) {
      await_own(copies_in_[piece_.first / piece_bytes]);
    }
    own_ = source_;
    next_ = 0;
    plan();
    return true;
  }

  /// The ranks beyond a power of two each give their piece to a neighbour, and get the result back from it.
  void plan() {
    const auto ranks = static_cast<unsigned>(number_of(MPI_Comm_size, comm_));
    const auto players = static_cast<int>(std::bit_floor(ranks));
    const int pairs = static_cast<int>(ranks) - players;
    halves_ = piece_.bytes >= 128 * kib / ranks;
    steps_.clear();
    if (rank_ < 2 * pairs && rank_ % 2 == 0) {
      steps_ = {{rank_ + 1, piece_, {}, true}, {rank_ + 1, {}, piece_, false}};
      return;
    }
    if (rank_ < 2 * pairs) {
      steps_.push_back({rank_ - 1, {}, piece_, true});
    }
    const int player = rank_ < 2 * pairs ? rank_ / 2 : rank_ - pairs;
    Range kept = piece_;
    for (int bit = 1; bit < players; bit *= 2) {
      const int other = player ^ bit;
      Range given = kept;
      if (halves_) {
        const Range low{kept.first, kept.bytes / element_bytes_ / 2 * element_bytes_};
        const Range high{low.first + low.bytes, kept.bytes - low.bytes};
        given = other < player ? low : high;
        kept = other < player ? high : low;
      }
      steps_.push_back({other < pairs ? (2 * other) + 1 : other + pairs, given, kept, true});
    }
    for (std::size_t back = halves_ ? steps_.size() : rank_ < 2 * pairs ? 1 : 0; back != 0; --back) {
      const Step step = steps_[back - 1];
      steps_.push_back({step.peer, step.in, step.out, false});
    }
  }

  /// MPI leaves the result in the second operand.
  void reduce(const Step& step) {
    const std::byte* own = own_ + step.in.first;
    std::byte* result = result_ + step.in.first;
    const auto move_to_result = [&](const std::byte* from) {
      if (from != result) {
        copy_bytes(result, from, step.in.bytes);
      }
    };
    move_to_result(theirs_first_ ? own : result);
    check_mpi(MPI_Reduce_local(theirs_first_ ? theirs_ : own, theirs_first_ ? result : theirs_, count_of(step.in),
                               what_.receive.type, what_.op),
              call_);
    move_to_result(theirs_first_ ? result : theirs_);
    own_ = result_;
  }

  MpiCall& what_;
  DeviceMemory& device_;
  const Call& call_;
  MPI_Comm comm_;
  const int tag_;
  const int rank_ = static_cast<int>(number_of(MPI_Comm_rank, comm_));
  const std::size_t bytes_ = what_.receive.block.bytes();
  const std::size_t element_bytes_ = bytes_ / static_cast<std::size_t>(what_.receive.count);
  std::byte* result_ = nullptr;
  const std::byte* source_ = nullptr;
  std::vector<Point> copies_in_;
  std::vector<Point> copies_out_;

  Range piece_;
  const std::byte* own_ = nullptr;  // the source, until this rank has reduced something into the result
  bool halves_ = false;
  std::vector<Step> steps_;
  std::size_t next_ = 0;
  std::byte* theirs_ = nullptr;  // where the last step receives
  bool theirs_first_ = false;
  MPI_Request sending_ = MPI_REQUEST_NULL;
};

}  // namespace hetero::detail
