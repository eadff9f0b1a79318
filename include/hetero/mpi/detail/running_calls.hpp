// The calls that MPI has: starting them, finishing them, and noticing that one never will finish.
#pragma once

#include <algorithm>
#include <cstdint>
#include <hetero/mpi/detail/allreduce.hpp>
#include <hetero/mpi/detail/mpi_requests.hpp>
#include <hetero/mpi/detail/operation.hpp>
#include <hetero/mpi/detail/piecewise_call.hpp>
#include <utility>
#include <vector>

namespace hetero::detail {

/// For one thread at a time, which may call MPI unless a function says otherwise.
class RunningCalls {
 public:
  struct Entry {
    Ref<Operation> operation;
    /// Among the calls that are known to be collective, from 1. Otherwise 0.
    std::uint64_t number = 0;
    /// Set if the call is made of messages, or of pieces.
    std::unique_ptr<Steps> steps = {};
    StallTimer waited = {};
    /// Since the rank that it needs has left.
    StallTimer deserted = {};
    bool cancelling = false;
  };

  bool empty() const noexcept { return requests_.empty(); }

  template <std::invocable<const Operation&> Visit>
  void for_each(const Visit& visit) {
    requests_.for_each([&](const Entry& entry, MPI_Request& /*request*/) { visit(*entry.operation); });
  }

  /// Gives `one` to MPI, or finishes it. `for_steps` has the ranks of `comm`, or is null.
  void start(const Ref<Operation>& one, MPI_Comm comm, MPI_Comm for_steps) noexcept {
    MpiCall& what = one->what;
    Entry entry{one};
    try {
      MPI_Request request = MPI_REQUEST_NULL;
      one->probe.begin();
      requests_.reserve(requests_.size() + 1);
      if (for_steps != MPI_COMM_NULL && Allreduce::takes(what)) {
        const auto tag = static_cast<int>(collectives % static_cast<std::uint64_t>(greatest_tag_));
        entry.steps = std::make_unique<Allreduce>(what, for_steps, tag, *one->fabric->device, one->call);
      } else if (one->fabric->collectives_in_pieces && PiecewiseCall::takes(what, one->fabric->size())) {
        entry.steps = std::make_unique<PiecewiseCall>(what, comm, *one->fabric->device, one->call);
      } else {
        check_mpi(what.start(comm, &request, *one->fabric->device, one->call), one->call);
      }
      request = entry.steps ? entry.steps->resume() : request;
      what.free_types();
      entry.number = what.is_message() || what.kind == MpiCall::Kind::function ? 0 : ++collectives;
      if (request == MPI_REQUEST_NULL) {
        one->finish({});
      } else {
        requests_.add(std::move(entry), request);
        one->advance(Operation::started);
      }
    } catch (...) {
      what.free_types();
      fail(entry);
    }
  }

  /// Finishes the calls that have ended, and returns whether anything moved. It also keeps the timeouts, so that time
  /// counts only while MPI is being asked.
  bool test() noexcept {
    if (empty()) {
      return false;
    }
    // In MPICH, a test of several requests gives an error to the handler of `MPI_COMM_WORLD`, which ends the job.
    const bool moved = requests_.test(is_mpich, complete);
    if (const auto now = Clock::now(); now - checked_at_ >= health_interval) {
      const Clock::duration elapsed = std::min(now - std::exchange(checked_at_, now), longest_look);
      requests_.for_each([&](Entry& entry, MPI_Request& /*request*/) { check_stall(entry, elapsed); });
    }
    return moved;
  }

  void cancel_receives() noexcept {
    requests_.for_each([&](Entry& entry, MPI_Request& request) {
      if (entry.operation->what.kind == MpiCall::Kind::receive && !std::exchange(entry.cancelling, true)) {
        cancelled_any = true;
        MPI_Cancel(&request);
      }
    });
  }

  /// Fails every call, and leaves its request and its buffers to MPI. Any thread may call it.
  void give_up(const Ref<Failure>& failure) noexcept {
    requests_.for_each([&](Entry& entry, MPI_Request& request) {
      leak(entry);
      entry.operation->finish(failure);
      request = MPI_REQUEST_NULL;
    });
  }

  /// How many have been started.
  std::uint64_t collectives = 0;
  bool cancelled_any = false;

 private:
  static void leak(const Entry& entry) noexcept {
    entry.operation->what.send.leak();
    entry.operation->what.receive.leak();
    if (entry.steps) {
      leave_to_mpi(entry.steps->scratch.get());
    }
  }

  /// Fails the call and the communicator with the exception that is being handled. MPI may have a step's other message.
  static void fail(const Entry& entry) noexcept {
    if (entry.steps) {
      leak(entry);
    }
    entry.operation->finish(entry.operation->fabric->fail_with_exception(entry.operation->call));
  }

  static void resume(const Entry& entry, const MPI_Status& status, MPI_Request& next) noexcept try {
    check_mpi(status.MPI_ERROR, entry.operation->call);
    next = entry.steps->resume();
    if (next == MPI_REQUEST_NULL) {
      entry.operation->finish({});
    }
  } catch (...) {
    fail(entry);
  }

  static void complete(const Entry& entry, const MPI_Status& status, MPI_Request& next) noexcept {
    if (entry.steps) {
      resume(entry, status, next);
      return;
    }
    Operation& one = *entry.operation;
    const Failures& failures = one.runtime().failures;
    const bool receives = one.what.kind == MpiCall::Kind::receive;
    const std::size_t room = one.what.receive.block.bytes();
    int kind_of_error = MPI_SUCCESS;
    int cancelled = 0;
    MPI_Error_class(status.MPI_ERROR, &kind_of_error);
    if (entry.cancelling) {
      MPI_Test_cancelled(&status, &cancelled);
    }
    if (cancelled != 0) {
      const Ref<Failure> failure = one.fabric->failure();
      one.finish(failure ? failure
                         : failures.cancellation(one.call, "the communicator was destroyed before a message came"));
    } else if (receives && kind_of_error == MPI_ERR_TRUNCATE) {
      one.finish(failures.make(one.call, Errc::size_mismatch, "the message from rank ", status.MPI_SOURCE,
                               " is longer than the ", room, " bytes that it has room for"));
    } else {
      one.finish(take_result(one, status));
    }
  }

  static Ref<Failure> take_result(Operation& one, const MPI_Status& status) noexcept try {
    const CallBuffer& buffer = one.what.receive;
    auto bytes = static_cast<MPI_Count>(buffer.block.bytes());
    check_mpi(status.MPI_ERROR, one.call);
    if (one.what.kind == MpiCall::Kind::receive) {
      const auto element_bytes = static_cast<std::size_t>(bytes != 0 ? bytes / buffer.count : 1);
      MPI_Get_elements_x(&status, MPI_BYTE, &bytes);
      one.received = {status.MPI_SOURCE, status.MPI_TAG, static_cast<std::size_t>(bytes), element_bytes};
    }
    buffer.close(static_cast<std::size_t>(bytes), *one.fabric->device, one.call);
    return {};
  } catch (...) {
    return one.fabric->fail_with_exception(one.call);
  }

  /// Fails the communicator if the call waits for a rank that has left, or has taken too long.
  static void check_stall(Entry& entry, Clock::duration elapsed) noexcept {
    const Operation& one = *entry.operation;
    Fabric& fabric = *one.fabric;
    for (std::size_t rank = 0; entry.number != 0 && rank < fabric.size(); ++rank) {
      if (fabric.peers[rank].farewell.load() < entry.number) {
        fabric.fail(WireError::peer_left(rank), one.call);
      }
    }
    const bool has_peer = one.what.peer >= 0;
    const auto peer = static_cast<std::size_t>(one.what.peer);
    // What a rank sent before it left may still be on its way.
    if (has_peer && fabric.peers[peer].has_left() && entry.deserted.look(elapsed) > failure_grace) {
      fabric.fail(WireError::peer_left(peer), one.call);
    }
    if (fabric.is_overdue(entry.waited.look(elapsed))) {
      fabric.fail(
          has_peer ? WireError::late(peer) : WireError{Errc::timeout, "the other ranks have not all arrived in time"},
          one.call);
    }
  }

  const int greatest_tag_ = greatest_tag();
  MpiRequests<Entry> requests_;
  Clock::time_point checked_at_;
};

}  // namespace hetero::detail
