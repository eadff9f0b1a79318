// A long broadcast or all-gather as several of MPI's, so that a device copies one piece while MPI moves another.
#pragma once

#include <algorithm>
#include <array>
#include <hetero/mpi/detail/mpi_call.hpp>
#include <vector>

namespace hetero::detail {

/// The pieces are packed bytes, as each rank may describe its buffer with a datatype of its own.
class PiecewiseCall final : public Steps {
 public:
  /// Every rank of an intracommunicator gets the same answer.
  static bool takes(const MpiCall& what, std::size_t ranks) noexcept {
    const std::size_t bytes = bytes_of_each(what, ranks);
    return (what.kind == MpiCall::Kind::bcast || what.kind == MpiCall::Kind::allgather) &&
           bytes >= MpiCall::long_bytes && bytes <= pieces * 1024 * mib;
  }

  /// The references outlive this object.
  PiecewiseCall(MpiCall& what, MPI_Comm comm, DeviceMemory& device, const Call& call)
      : what_{what}, device_{device}, call_{call}, comm_{comm} {}

  MPI_Request resume() override {
    if (next_ == 0) {
      start();
    } else {
      take(next_ - 1);
    }
    if (next_ != pieces) {
      return requests_[next_++];
    }
    std::ranges::for_each(copies_, await_own);
    return MPI_REQUEST_NULL;
  }

 private:
  /// A fixed number, so that two long buffers whose sizes disagree still differ in each piece.
  static constexpr std::size_t pieces = 8;

  static std::size_t bytes_of_each(const MpiCall& what, std::size_t ranks) noexcept {
    return std::max(what.send.block.bytes(),
                    what.receive.block.bytes() / (what.kind == MpiCall::Kind::bcast ? 1 : ranks));
  }

  std::size_t start_of(std::size_t piece) const noexcept { return bytes_ * piece / pieces; }

  std::byte* packed(CallBuffer& buffer) const {
    if (buffer.staged || !buffer.block.map.contiguous()) {
      buffer.staging = device_.allocate_staging(buffer.block.bytes(), call_);
    }
    return buffer.staging ? buffer.staging->data : buffer.block.start();
  }

  /// Starts every piece now, as the next collective must come after them all.
  void start() {
    const bool in_place = what_.send.address == MPI_IN_PLACE;
    const CallBuffer& input = in_place ? what_.receive : what_.send;
    std::byte* from = in_place ? to_ : from_;
    for (std::size_t piece = 0; piece < pieces; ++piece) {
      const std::size_t first = start_of(piece) + (in_place ? number_of(MPI_Comm_rank, comm_) * bytes_ : 0);
      const std::size_t length = start_of(piece + 1) - start_of(piece);
      if (input.staging) {
        input.block.copy(true, first, {from + first, length}, device_, call_);
      }
      const auto count = static_cast<int>(length);
      MPI_Request* request = &requests_[piece];
      if (what_.kind == MpiCall::Kind::bcast) {
        check_mpi(MPI_Ibcast((from != nullptr ? from : to_) + first, count, MPI_BYTE, what_.rank, comm_, request),
                  call_);
      } else {
        MPI_Datatype run = MPI_DATATYPE_NULL;
        MPI_Datatype spaced = MPI_DATATYPE_NULL;
        check_mpi(MPI_Type_contiguous(count, MPI_BYTE, &run), call_);
        const auto free_run = gsl::finally([&] { MPI_Type_free(&run); });
        check_mpi(MPI_Type_create_resized(run, 0, static_cast<MPI_Aint>(bytes_), &spaced), call_);
        const auto free_spaced = gsl::finally([&] { MPI_Type_free(&spaced); });
        check_mpi(MPI_Type_commit(&spaced), call_);
        check_mpi(MPI_Iallgather(in_place ? MPI_IN_PLACE : from + first, count, MPI_BYTE, to_ + start_of(piece), 1,
                                 spaced, comm_, request),
                  call_);
      }
      int done = 0;
      MPI_Request_get_status(*request, &done, MPI_STATUS_IGNORE);  // MPI may move nothing until it is asked
    }
  }

  /// Copies a piece that has arrived to its place in each rank's block.
  void take(std::size_t piece) {
    const CallBuffer& output = what_.receive;
    const std::size_t length = start_of(piece + 1) - start_of(piece);
    for (std::size_t at = start_of(piece); output.staging && at < output.block.bytes(); at += bytes_) {
      if (output.block.map.contiguous()) {
        copies_.push_back(output.start_copy(false, at, length, device_, call_));
      } else {
        output.block.copy(false, at, {output.staging->data + at, length}, device_, call_);
      }
    }
  }

  MpiCall& what_;
  DeviceMemory& device_;
  const Call& call_;
  MPI_Comm comm_;
  const std::size_t bytes_ = bytes_of_each(what_, number_of(MPI_Comm_size, comm_));
  // Each is null if the call has no such buffer.
  std::byte* from_ = packed(what_.send);
  std::byte* to_ = packed(what_.receive);
  std::array<MPI_Request, pieces> requests_{};
  std::size_t next_ = 0;
  std::vector<Point> copies_;
};

}  // namespace hetero::detail
