// The checks of one piece of work, at each stage of its life.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <hetero/backends/checked/detail/findings.hpp>
#include <hetero/backends/checked/detail/graph.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace hetero::detail::checked {

/// The checker's lock guards it, `has_unplaced_work` aside.
class Inspector : Immovable {
 public:
  Inspector(Memory& memory, std::uint64_t seed) : findings{seed}, memory_{memory} {}

  bool has_unplaced_work() const noexcept { return unplaced_.load() != 0; }

  /// `node` has its accesses, and has been ordered after all that it waits for.
  void admit(Node& node) {
    node.clock.learn(host);
    unplaced_ += node.accesses.empty() || !node.chain ? 0U : 1U;
    graph.update(node);
  }

  /// Just before `node` touches its memory.
  void begin(Node& node) {
    if (node.on_host) {
      node.host_active = true;
      memory_.count_host_users(node.accesses, 1);
    }
    memory_.open(node.accesses);
    for (const Node::Snapshot& snapshot : std::exchange(node.snapshots, {})) {
      if (digest(snapshot.access) != snapshot.digest) {
        report(node, concat("was pending when its source changed: ", memory_.describe(Bytes::around(snapshot.access))));
      }
    }
    if (node.copies) {
      report(node, memory_.unwritten(node.accesses));
    }
    memory_.note_written(node.accesses);
  }

  /// After a kernel.
  void check_bounds(const Node& node) {
    for (const MemoryAccess& access : node.accesses) {
      report(node, memory_.overrun(access.data));
    }
  }

  /// `node` has run, or has been skipped. It goes on as a point that others can wait for.
  void retire(Node& node, bool failed) {
    if (std::exchange(node.host_active, false)) {
      memory_.count_host_users(node.accesses, -1);
    }
    node.skipped = node.skipped || failed;
    node.retired = true;
    node.on_host = false;
    catch_up(node);
    for (const Memory::Guard& guard : std::exchange(node.guards, {})) {
      memory_.unguard(guard);
    }
    if (node.operation) {
      std::exchange(node.operation, nullptr)->finished = true;
    }
    node.accesses = {};
    node.snapshots = {};
    prune();
  }

  /// All that `node` waited for has happened. Any of that which is not on record has been done as the host.
  void catch_up(Node& node) {
    if (node.state == Node::State::waiting) {
      node.clock.learn(host);
    }
    graph.force(node);
  }

  /// No more work will continue the chain of `last`, which is a list or a layer's work.
  void end_chain(Node& last) {
    if (const auto chain = std::exchange(last.chain, nullptr); chain && chain->chain != Chains::host) {
      chains_.give_back(*chain);
    }
  }

  /// Throws, and records nothing, if the host may not make the accesses.
  void host_access(std::span<const MemoryAccess> accesses, const Call& call) {
    for (const MemoryAccess& access : accesses) {
      if (const auto conflict = history_.check(access, host).conflict) {
        throw findings.error(call, explain(access, *conflict));
      }
    }
    if (const std::optional<std::string> fault = memory_.unwritten(accesses)) {
      throw findings.error(call, *fault);
    }
    const auto operation = std::make_shared<Operation>(Operation{call, {Chains::host, ++host_tick_}, true});
    history_.record(accesses, operation, host);
    memory_.note_written(accesses);
    host.learn(operation->epoch);
    prune();
  }

  /// A hazard explains whatever else is wrong with the two, so each operation is blamed once.
  void report(const Node& node, const std::optional<std::string>& reason) {
    if (reason && node.operation && !std::exchange(node.operation->reported, true)) {
      findings.add(node.call, *reason, {node.operation->epoch, node.operation->epoch});
    }
  }

  /// The bytes belong to a new buffer.
  void forget(Bytes bytes) { history_.forget(bytes); }

  Graph graph{[this](Node& node) { check(node); }, [this](Node& node) { watch(node); }};
  Findings findings;
  /// What any thread of the program has seen to be finished.
  VectorClock host;
  /// Pending kernels that may write pinned memory which is not among their arguments.
  std::size_t kernels_with_unknown_writes = 0;

 private:
  static std::size_t digest(const MemoryAccess& access) noexcept {
    std::size_t result = 0;
    for (std::size_t row = 0; row < access.rows(); ++row) {
      result =
          result * 31 + std::hash<std::string_view>{}({reinterpret_cast<const char*>(access.row(row)), access.width});
    }
    return result;
  }

  std::string explain(const MemoryAccess& access, const History::Conflict& conflict) const {
    return concat(access.writes ? "writes " : "reads ", memory_.describe(conflict.bytes), ", which ",
                  site_of(conflict.other->call), conflict.other_writes ? " writes" : " reads",
                  ", and nothing orders the two");
  }

  void prune() {
    if (!has_unplaced_work()) {
      history_.prune(host);
    }
  }

  void check(Node& node) {
    if (node.accesses.empty() || !node.chain) {
      return;
    }
    --unplaced_;
    if (node.skipped) {
      return;
    }
    Epoch& chain = *node.chain;
    chain = chain.chain != Chains::host ? chain : chains_.take(node.clock);
    ++chain.tick;
    node.clock.learn(chain);
    node.operation = std::make_shared<Operation>(Operation{node.call, chain});
    for (const MemoryAccess& access : node.accesses) {
      const History::Result result = history_.check(access, node.clock);
      node.source_pending = node.source_pending || (result.awaits_write && !access.writes);
      if (const auto& conflict = result.conflict; conflict && !std::exchange(node.operation->reported, true)) {
        conflict->other->reported = true;
        findings.add(node.call, explain(access, *conflict), {chain, conflict->other->epoch}, conflict->other->call);
      }
    }
    history_.record(node.accesses, node.operation, node.clock);
  }

  /// From here until it has run, the host must keep off what `node` writes, and must not change what it copies.
  void watch(Node& node) {
    if (!node.operation || node.retired) {
      return;
    }
    for (const MemoryAccess& access : node.accesses) {
      if (!access.writes && node.copies && !node.source_pending && memory_.host_may_read(access) &&
          (kernels_with_unknown_writes == 0 || !memory_.covers(access.data))) {
        node.snapshots.push_back({access, digest(access)});
      }
    }
    for (const MemoryAccess& access : node.accesses) {
      if (const auto guard = access.writes && !node.on_host ? memory_.guard(access, node.call) : std::nullopt) {
        node.guards.push_back(*guard);
      }
    }
  }

  Memory& memory_;
  History history_;
  Chains chains_;
  std::uint64_t host_tick_ = 0;
  std::atomic<std::size_t> unplaced_{0};
};

}  // namespace hetero::detail::checked
