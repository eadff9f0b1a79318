// The checks of one piece of work, at each stage of its life.
#pragma once

#include <atomic>
#include <hetero/backends/checked/detail/findings.hpp>
#include <hetero/backends/checked/detail/memory.hpp>
#include <hetero/backends/checked/detail/work.hpp>
#include <list>
#include <mutex>
#include <string>
#include <string_view>

namespace hetero::detail::checked {

/// Callers hold `mutex`, except for `has_unplaced_work`, `close_memory` and `held_lists`.
class Inspector final : public Graph {
 public:
  explicit Inspector(std::uint64_t order_seed) : seed{order_seed} {}

  /// Whether some access cannot be judged until a counter moves.
  bool has_unplaced_work() const noexcept { return unplaced_.load() != 0; }

  /// The device has stopped, and the host is about to go on.
  void close_memory() noexcept {
    const std::lock_guard lock{mutex};
    memory.close_all();
  }

  /// The first few lines at which unfinished lists are waiting, for the report of a deadlock.
  [[gnu::cold]] std::string held_lists() {
    const std::lock_guard lock{mutex};
    std::string text;
    int room = 8;
    for (const Ref<List>& list : lists) {
      if (room != 0 && !list->pending.empty()) {
        const std::string place = concat("; a list is held by ", site_of(list->pending.front()->call));
        if (concat(text, ";").find(concat(place, ";")) == std::string::npos) {
          text += place;
          --room;
        }
      }
    }
    return text;
  }

  /// `work` has its accesses, and follows all that it waits for.
  void admit(Work& work) {
    work.clock.learn(host);
    unplaced_ += work.judged ? 1 : 0;
    unseen_writers_ += work.writes_unseen ? 1 : 0;
    advance(work);
  }

  /// All that `work` waited for has happened. Any of that which is not on record has been done as the host.
  void catch_up(Work& work) {
    if (work.state == Node::State::waiting) {
      work.clock.learn(host);
    }
    force(work);
  }

  /// Just before `work` touches its memory.
  void begin(Work& work) {
    if (work.on_host) {
      count_in_blocks(work, 1);
    }
    if (memory.too_many_open()) {
      memory.close_all();
    }
    for (const MemoryAccess& access : work.accesses) {
      memory.open(access.data);
    }
    for (const auto& [access, before] : std::exchange(work.snapshots, {})) {
      if (digest(access) != before) {
        report(work, concat("was pending when its source changed: ", memory.describe(Bytes::around(access))));
      }
    }
    if (work.copies && work.judged) {
      report(work, memory.find_unwritten(work.accesses));
    }
    memory.note_written(work.accesses);
    blame(work, seen.check(work.accesses, work.clock));
  }

  /// `work` has just run, and has made these accesses too. Work that is still to run is checked against them then.
  void note_seen(const Work& work, std::span<const MemoryAccess> accesses) {
    if (work.operation) {
      blame(work, history.check(accesses, work.clock, History::Among::finished));
      blame(work, seen.check(accesses, work.clock));
      seen.record(accesses, work.operation, work.clock);
    }
  }

  /// `work` has run, or has been skipped. It goes on as a point that others can wait for.
  void retire(Work& work, bool failed) {
    count_in_blocks(work, -1);
    unseen_writers_ -= work.writes_unseen ? 1 : 0;
    work.skipped = work.skipped || failed;
    work.on_host = false;
    work.retired = true;
    catch_up(work);
    if (work.operation) {
      std::exchange(work.operation, {})->finished = true;
    }
    work.accesses = std::vector<MemoryAccess>{};  // an event may keep the work for long
    end_chain(work.own_chain);
    prune();
  }

  /// Lets work that is ordered after the `end` of a chain continue that chain, which keeps clocks small.
  void end_chain(Epoch& end) {
    if (end.chain != 0) {
      ended_chains_.push_back(std::exchange(end, {}));
    }
  }

  /// Throws, and records nothing, if the host may not make the accesses.
  void host_access(std::span<const MemoryAccess> accesses, const Call& call) {
    History::Verdict verdict = history.check(accesses, host);
    verdict = verdict.other != nullptr ? verdict : seen.check(accesses, host);
    const std::string reason = verdict.other != nullptr ? explain(verdict) : memory.find_unwritten(accesses);
    if (!reason.empty()) {
      throw error(call, reason);
    }
    const auto operation = make_ref<Operation>(call, Epoch{.tick = ++host_tick_});
    operation->finished = true;
    history.record(accesses, operation, host);
    memory.note_written(accesses);
    host.learn(operation->epoch);
    prune();
  }

  /// Ignores an empty `reason`. A hazard explains whatever else is wrong, so each operation is blamed once.
  [[gnu::noinline]] void report(const Work& work, std::string_view reason) {
    if (!reason.empty() && work.operation && !std::exchange(work.operation->reported, true)) {
      findings.add(error(work.call, reason), work.operation, work.operation);
    }
  }

  [[gnu::cold]] Error error(const Call& call, std::string_view reason) const {
    return {Errc::hazard, concat("hetero: ", site_of(call), " ", reason, " (seed ", seed, ")"), call.site};
  }

  const std::uint64_t seed;
  /// Taken under a counter's lock, and the fault handler's. Recursive, as reading the program's memory may fault.
  std::recursive_mutex mutex;
  Memory memory;
  History history;
  /// Of what kernels were seen to do through pointers, in the order in which they ran.
  History seen;
  Findings findings;
  /// What any thread of the program has seen to be finished.
  VectorClock host;
  /// The lists that are open, in the order of their opening.
  std::list<Ref<List>> lists;

 private:
  static std::size_t digest(const MemoryAccess& access) noexcept {
    std::size_t result = 0;
    for (std::size_t row = 0; row < access.rows(); ++row) {
      const std::string_view bytes{reinterpret_cast<const char*>(access.row(row)), access.width};
      result = result * 31 + std::hash<std::string_view>{}(bytes);
    }
    return result;
  }

  [[gnu::cold]] std::string explain(const History::Verdict& conflict) const {
    return concat(conflict.access->writes ? "writes " : "reads ", memory.describe(conflict.bytes), ", which ",
                  site_of(conflict.other->call), conflict.other_writes ? " writes" : " reads",
                  ", and nothing orders the two");
  }

  void blame(const Work& work, const History::Verdict& verdict) {
    if (verdict.other != nullptr && work.operation) {
      work.operation->reported = verdict.other->reported = true;
      findings.add(error(work.call, explain(verdict)), work.operation, Ref{verdict.other});
    }
  }

  /// Counts `work` in, with a `change` of 1, or out, with -1, unless it is so already.
  void count_in_blocks(Work& work, int change) const {
    if (std::exchange(work.counted, change > 0) == (change > 0)) {
      return;
    }
    for (const MemoryAccess& access : work.accesses) {
      Block* block = memory.find(access.data);
      if (block != nullptr && !block->on_device() && work.on_host) {
        block->host_users += change;
      } else if (block != nullptr && !block->on_device() && access.writes && access.extent() == access.bytes()) {
        block->count_writer(Bytes::around(access), work.call, change);
      }
    }
  }

  void prune() {
    if (!has_unplaced_work()) {
      history.prune(host);
      seen.prune(host);
    }
  }

  /// The end of a chain that work which knows `clock` may continue: the oldest that has ended, or else a new one.
  Epoch take_chain(const VectorClock& clock) {
    if (!ended_chains_.empty()) {
      const Epoch oldest = ended_chains_.front();
      ended_chains_.pop_front();
      if (clock.knows(oldest)) {
        return oldest;
      }
      ended_chains_.push_back(oldest);
    }
    return {.chain = ++chains_};
  }

  /// Checks the accesses against all earlier ones, and records them.
  void on_placed(Node& node) override {
    unplaced_ -= node.judged ? 1 : 0;
    node.judged = node.judged && !node.skipped;
    if (!node.judged) {
      return;
    }
    Work& work = static_cast<Work&>(node);
    Epoch& end = *work.chain;
    end = end.chain != 0 ? end : take_chain(work.clock);
    ++end.tick;
    work.clock.learn(end);
    work.operation = make_ref<Operation>(work.call, end);
    const History::Verdict verdict = history.check(work.accesses, work.clock);
    work.source_pending = verdict.source_pending;
    blame(work, verdict);
    history.record(work.accesses, work.operation, work.clock);
  }

  /// From here until the work has run, the host must not change what it copies, and must keep off what it writes.
  void on_exposed(Node& node) override {
    if (!node.judged || static_cast<Work&>(node).retired) {
      return;
    }
    Work& work = static_cast<Work&>(node);
    for (const MemoryAccess& access : work.accesses) {
      if (!access.writes && work.copies && !work.source_pending && only_host_changes(access)) {
        work.snapshots.push_back({access, digest(access)});
      }
    }
    if (!work.on_host) {
      count_in_blocks(work, 1);
    }
  }

  /// Whether `source` is host memory that can be read now, and that no pending kernel may write unseen.
  bool only_host_changes(const MemoryAccess& source) const noexcept {
    const Block* block = memory.find(source.data);
    return block == nullptr ||
           (!block->on_device() && unseen_writers_ == 0 && block->writers_of(Bytes::around(source)) == nullptr);
  }

  std::list<Epoch> ended_chains_;
  std::size_t chains_ = 0;
  std::uint64_t host_tick_ = 0;
  std::ptrdiff_t unseen_writers_ = 0;  // how many of the pending kernels are `writes_unseen`
  std::atomic<std::ptrdiff_t> unplaced_{0};
};

}  // namespace hetero::detail::checked
