// A call of MPI on its way: before it starts, and while MPI has it.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/intrusive_heap.hpp>
#include <hetero/detail/base/intrusive_list.hpp>
#include <hetero/detail/list/blocker.hpp>
#include <hetero/mpi/detail/mpi_call.hpp>
#include <list>
#include <map>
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

/// Its timeline reaches 1 when it has finished. `Operations` guards the rest, but for the two blockers' points.
struct Operation : Timeline, Continuation, ListNode {
  enum class Stage { posted, waiting, released, ready, running, finished };

  Operation(Runtime& runtime, MpiCall&& mpi_call, Update update, const Call& origin) noexcept
      : Timeline{runtime}, what{std::move(mpi_call)}, then{std::move(update)}, call{origin} {}

  Point blocker(Position /*point*/) noexcept override {
    const Point own = after.cause();
    return own.reached() ? behind.point() : own;
  }

  bool may_stall() const noexcept override { return true; }

  MpiCall what;
  PendingWrites::Hold written;
  Update then;
  const Call call;
  Probe probe;
  Blocker after{*this};
  /// Only shows other threads one of the operations that must start before it.
  Blocker behind{*this};
  Stage stage = Stage::posted;

  // Until it starts.
  std::list<Ref<Operation>>::iterator place;
  std::uint64_t turn = 0;  // rises with the order of the calls
  std::size_t ahead = 0;
  std::vector<Ref<Operation>> leaders;  // of which `ahead` have not started, the last among them
  std::vector<Ref<Operation>> followers;

  // While MPI has it.
  std::uint64_t number = 0;  // among the calls that are known to be collective, from 1
  Clock::time_point started_at;
  Clock::duration waited{};
  Clock::duration deserted{};  // by the rank that it needs
  bool cancelling = false;

  /// Any thread may read it once `succeeded` is set, which comes before its counter moves.
  ReceiptData received;
  std::atomic<bool> succeeded{false};
};

/// The operations that have not started. MPI matches collectives, and messages of one rank and tag, by the order in
/// which they start; so each waits for the earlier ones whose keys overlap its own, and for no other. Of those that are
/// free to start, the earliest call goes first, so one that is slow to start is not overtaken.
class StartOrder {
 public:
  /// Only this allocates. If it throws, the order is good only for removing operations.
  void add(const Ref<Operation>& one) {
    one->place = all_.insert(all_.end(), one);
    one->turn = ++added_;
    one->stage = Stage::waiting;
    const OrderKey key = one->what.key;
    const auto follow = [&](const auto& entry) {
      if (entry != last_.end() && key.overlaps(entry->first)) {
        entry->second->followers.push_back(one);
        one->leaders.emplace_back(entry->second);
        ++one->ahead;
      }
    };
    if (key.has_wildcard()) {
      for (auto entry = last_.begin(); entry != last_.end(); ++entry) {
        follow(entry);
      }
    } else {
      for (const int rank : {key.rank, MPI_ANY_SOURCE}) {
        for (const int tag : {key.tag, MPI_ANY_TAG}) {
          follow(last_.find({key.kind, rank, tag}));
        }
      }
    }
    show_leader(*one);
    last_[key] = one.get();
  }

  /// Its own event has finished.
  void release(const Ref<Operation>& one) noexcept {
    one->stage = Stage::released;
    queue_if_free(one);
  }

  /// The first that may start, or null.
  Operation* next() const noexcept { return ready_.top(); }

  /// It starts, or never will, and has left its event. The caller holds a reference.
  void remove(Operation& one) noexcept {
    ready_.erase(one);
    if (const auto last = last_.find(one.what.key); last != last_.end() && last->second == &one) {
      last_.erase(last);
    }
    one.stage = Stage::running;
    for (const Ref<Operation>& follower : std::exchange(one.followers, {})) {
      --follower->ahead;
      show_leader(*follower);
      queue_if_free(follower);
    }
    one.leaders.clear();
    one.behind.set({});
    all_.erase(one.place);
  }

  const std::list<Ref<Operation>>& all() const noexcept { return all_; }

 private:
  using Stage = Operation::Stage;

  static void show_leader(Operation& one) noexcept {
    while (!one.leaders.empty() && one.leaders.back()->stage >= Stage::running) {
      one.leaders.pop_back();
    }
    one.behind.set(one.leaders.empty() ? Point{} : Point{Ref<Timeline>{one.leaders.back().get()}, 1});
  }

  void queue_if_free(const Ref<Operation>& one) noexcept {
    if (one->stage == Stage::released && one->ahead == 0) {
      one->stage = Stage::ready;
      ready_.insert(*one, one->turn);
    }
  }

  std::list<Ref<Operation>> all_;
  std::map<OrderKey, Operation*> last_;
  IntrusiveHeap<Operation> ready_;  // by the node that its event no longer needs
  std::uint64_t added_ = 0;
};

/// The operations that MPI has, and their requests.
class Requests {
 public:
  const std::vector<Ref<Operation>>& all() const noexcept { return operations_; }

  /// Before MPI is given an operation, as nothing may fail once it has the buffers.
  void make_room() {
    if (const std::size_t room = std::bit_ceil(operations_.size() + 1); statuses_.size() < room) {
      operations_.reserve(room);
      requests_.reserve(room);
      ended_.resize(room);
      statuses_.resize(room);
    }
  }

  /// After `make_room`.
  void add(const Ref<Operation>& one, MPI_Request request) noexcept {
    operations_.push_back(one);
    requests_.push_back(request);
  }

  void cancel(std::size_t index) noexcept { MPI_Cancel(&requests_[index]); }

  /// Calls `complete(operation, status)` for each that has ended, which must finish it. Returns whether anything moved.
  template <std::invocable<Operation&, const MPI_Status&> Complete>
  bool test(const Complete& complete) {
    std::size_t count = 0;
    const bool worked = meter_.worked(requests_.size(), [&] { count = test_all(); });
    for (std::size_t i = 0; i < count; ++i) {
      complete(*operations_[static_cast<std::size_t>(ended_[i])], statuses_[i]);
    }
    if (count != 0) {
      drop_finished();
    }
    return worked || count != 0;
  }

  void drop_finished() noexcept {
    std::size_t kept = 0;
    for (std::size_t index = 0; index < operations_.size(); ++index) {
      if (operations_[index]->stage != Operation::Stage::finished) {
        requests_[kept] = requests_[index];
        std::swap(operations_[kept++], operations_[index]);
      }
    }
    operations_.resize(kept);
    requests_.resize(kept);
  }

 private:
  /// Fills in `ended_` and `statuses_`, errors included, and returns for how many.
  std::size_t test_all() noexcept {
#if defined(MPICH_VERSION)
    // There, a test of several requests gives an error to the handler of MPI_COMM_WORLD, which ends the job.
    std::size_t count = 0;
    for (std::size_t index = 0; index < requests_.size(); ++index) {
      int done = 0;
      const int outcome = MPI_Test(&requests_[index], &done, &statuses_[count]);
      statuses_[count].MPI_ERROR = outcome;
      ended_[count] = static_cast<int>(index);
      count += done != 0 || outcome != MPI_SUCCESS ? 1U : 0U;
    }
    return count;
#else
    int count = 0;
    const int outcome =
        MPI_Testsome(static_cast<int>(requests_.size()), requests_.data(), &count, ended_.data(), statuses_.data());
    for (std::size_t i = 0; outcome == MPI_SUCCESS && std::cmp_less(i, count); ++i) {
      statuses_[i].MPI_ERROR = MPI_SUCCESS;
    }
    return static_cast<std::size_t>(std::max(count, 0));
#endif
  }

  std::vector<Ref<Operation>> operations_;
  std::vector<MPI_Request> requests_;
  std::vector<int> ended_;
  std::vector<MPI_Status> statuses_;
  WorkMeter meter_;
};

}  // namespace hetero::detail
