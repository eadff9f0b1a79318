// A call of MPI from when it is posted until it has finished.
#pragma once

#include <atomic>
#include <cstdint>
#include <hetero/detail/list/counter_state.hpp>
#include <hetero/detail/list/pending_writes.hpp>
#include <hetero/mpi/detail/fabric.hpp>
#include <hetero/mpi/detail/mpi_call.hpp>
#include <utility>
#include <vector>

namespace hetero::detail {

/// The message that a receive got. It starts as MPI's status for `MPI_PROC_NULL`.
struct ReceiptData {
  int source = MPI_PROC_NULL;
  int tag = MPI_ANY_TAG;
  std::size_t bytes = 0;
  std::size_t element_bytes = 1;
};

/// Once it has been posted, only the thread that steps its `Operations` changes it.
struct Operation : Timeline, Continuation {
  /// The positions of its timeline.
  static constexpr Position started = 1;
  static constexpr Position finished = 2;

  Operation(Ref<Fabric> ranks, MpiCall&& mpi_call, Update update, const Call& origin) noexcept
      : Timeline{ranks->runtime()},
        fabric{std::move(ranks)},
        what{std::move(mpi_call)},
        then{std::move(update)},
        call{origin} {}

  Point blocker(Position /*point*/) noexcept override { return awaited.cause(); }
  Blocker* sole_blocker() noexcept override { return &awaited; }
  bool may_stall() const noexcept override { return true; }

  /// The caller holds a reference. The buffers are let go before the event finishes.
  void finish(const Ref<Failure>& failure) noexcept {
    probe.end(static_cast<bool>(failure));
    what = {};
    leaders.clear();
    written.release();
    succeeded.store(!failure);
    std::exchange(then, {}).settle(failure, probe);
    if (failure) {
      fail_from(finished, failure);
    }
    advance(finished);
  }

  const Ref<Fabric> fabric;
  MpiCall what;
  PendingWrites::Hold written;
  Update then;
  const Call call;
  Probe probe;

  /// It waits for its `.after`, and then for the start of each of its `leaders`. Then it is `ready`.
  Blocker awaited{*this};
  std::vector<Point> leaders;
  bool ready = false;
  /// Rises with the order of the calls, from 1.
  std::uint64_t turn = 0;
  /// Its place in the queue of `StartOrder`.
  struct Node : HeapNode {
    Operation* operation;
  } node{{}, this};

  /// Any thread may read it once `succeeded` is set, which comes before its counter moves.
  ReceiptData received;
  std::atomic<bool> succeeded{false};
};

}  // namespace hetero::detail
