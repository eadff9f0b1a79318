// The checks of one piece of work, at each stage of its life.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <hetero/checked/findings.hpp>
#include <hetero/checked/graph.hpp>
#include <hetero/checked/history.hpp>
#include <hetero/checked/memory.hpp>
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
  Inspector(Memory& memory, std::uint64_t seed) noexcept : findings{seed}, memory_{memory} {}

  bool has_unplaced_work() const noexcept { return unplaced_.load() != 0; }

  /// `node` has its touches, and has been ordered after all that it waits for.
  void admit(Node& node) {
    node.clock.learn(host);
    unplaced_ += node.touches.empty() || !node.chain ? 0U : 1U;
    graph.update(node);
  }

  /// Just before `node` touches its memory.
  void begin(Node& node) {
    if (node.shields) {
      node.moving = true;
      memory_.count_movers(node.touches, 1);
    }
    memory_.open(node.touches);
    for (const Node::Snapshot& snapshot : std::exchange(node.snapshots, {})) {
      if (digest(snapshot.touch) != snapshot.digest) {
        blame(node, concat("was pending when its source changed: ", memory_.describe(Bytes::around(snapshot.touch))));
      }
    }
    if (const std::optional<std::string> fault = node.copies ? unwritten(node.touches) : std::nullopt) {
      blame(node, *fault);
    }
    note_written(node.touches);
  }

  /// After a kernel that was given `pointer`.
  void check_bounds(Node& node, const void* pointer) {
    if (const std::optional<std::string> damage = memory_.overrun(pointer)) {
      blame(node, concat("wrote outside its buffer: ", *damage));
    }
  }

  /// `node` has run, or has been skipped. It goes on as a point that others can wait for.
  void retire(Node& node, bool failed) {
    if (std::exchange(node.moving, false)) {
      memory_.count_movers(node.touches, -1);
    }
    node.doomed = node.doomed || failed;
    node.started = true;
    node.shields = false;
    catch_up(node);
    for (const Memory::Guard& guard : std::exchange(node.guards, {})) {
      memory_.unguard(guard);
    }
    if (node.deed) {
      std::exchange(node.deed, nullptr)->finished = true;
    }
    node.touches = {};
    node.snapshots = {};
    if (!has_unplaced_work()) {
      history_.tidy(host);
    }
  }

  /// All that `node` waited for has happened. Any of that which is not on record has been done as the host.
  void catch_up(Node& node) {
    if (node.state == Node::State::waiting) {
      node.clock.learn(host);
    }
    graph.force(node);
  }

  /// No more work will continue `chain`.
  void end_chain(const Epoch& chain) {
    if (chain.chain != Chains::host) {
      chains_.give_back(chain);
    }
  }

  /// Throws, and records nothing, if the host may not make the accesses.
  void host_access(std::span<const Touch> touches, const Call& call) {
    for (const Touch& touch : touches) {
      if (const auto conflict = history_.judge(touch, host).conflict) {
        throw findings.error(call, explain(touch, *conflict));
      }
    }
    if (const std::optional<std::string> fault = unwritten(touches)) {
      throw findings.error(call, *fault);
    }
    const auto deed = std::make_shared<Deed>(Deed{call, {Chains::host, ++host_tick_}, true});
    for (const Touch& touch : touches) {
      history_.record(touch, deed, host);
    }
    note_written(touches);
    host.learn(deed->epoch);
    if (!has_unplaced_work()) {
      history_.tidy(host);
    }
  }

  /// The bytes belong to a new buffer.
  void forget(Bytes bytes) { history_.forget(bytes); }

  Graph graph{[this](Node& node) { judge(node); }, [this](Node& node) { watch(node); }};
  Findings findings;
  /// What any thread of the program has seen to be finished.
  VectorClock host;
  /// Pending kernels that may write pinned memory which is not among their arguments.
  std::size_t roaming_kernels = 0;

 private:
  static std::size_t digest(const Touch& touch) noexcept {
    std::size_t result = 0;
    for_each_row(touch, [&](const std::byte* row) {
      result = result * 31 + std::hash<std::string_view>{}({reinterpret_cast<const char*>(row), touch.width});
    });
    return result;
  }

  std::string explain(const Touch& touch, const History::Conflict& conflict) const {
    return concat(touch.writes ? "writes " : "reads ", memory_.describe(conflict.bytes), ", which ",
                  place_of(conflict.other->call), conflict.other_writes ? " writes" : " reads",
                  ", and nothing orders the two");
  }

  std::optional<std::string> unwritten(std::span<const Touch> touches) {
    for (const Touch& touch : touches) {
      if (const std::optional<std::string> gap = touch.writes ? std::nullopt : memory_.unwritten(touch)) {
        return concat("reads ", *gap, ", which nothing has written");
      }
    }
    return std::nullopt;
  }

  void note_written(std::span<const Touch> touches) {
    for (const Touch& touch : touches) {
      if (touch.writes) {
        memory_.note_written(touch);
      }
    }
  }

  /// A hazard explains whatever else is wrong with the two, so each deed is blamed once.
  void blame(const Node& node, std::string_view reason) {
    if (node.deed && !std::exchange(node.deed->blamed, true)) {
      findings.add(node.call, reason, {node.deed->epoch, node.deed->epoch});
    }
  }

  void judge(Node& node) {
    if (node.touches.empty() || !node.chain) {
      return;
    }
    --unplaced_;
    if (node.doomed) {
      return;
    }
    Epoch& chain = *node.chain;
    chain = chain.chain != Chains::host ? chain : chains_.take(node.clock);
    ++chain.tick;
    node.clock.learn(chain);
    node.deed = std::make_shared<Deed>(Deed{node.call, chain});
    for (const Touch& touch : node.touches) {
      const History::Verdict verdict = history_.judge(touch, node.clock);
      node.unsteady = node.unsteady || (verdict.awaits_write && !touch.writes);
      if (const auto& conflict = verdict.conflict; conflict && !std::exchange(node.deed->blamed, true)) {
        conflict->other->blamed = true;
        findings.add(node.call, explain(touch, *conflict), {chain, conflict->other->epoch}, conflict->other->call);
      }
    }
    for (const Touch& touch : node.touches) {
      history_.record(touch, node.deed, node.clock);
    }
  }

  /// From here until it has run, the host must keep off what `node` writes, and must not change what it copies.
  void watch(Node& node) {
    if (!node.deed || node.started) {
      return;
    }
    for (const Touch& touch : node.touches) {
      if (!touch.writes && node.copies && !node.unsteady && memory_.host_may_read(touch) &&
          (roaming_kernels == 0 || !memory_.covers(touch.data))) {
        node.snapshots.push_back({touch, digest(touch)});
      }
    }
    for (const Touch& touch : node.touches) {
      if (const auto guard = touch.writes && !node.shields ? memory_.guard(touch, node.call) : std::nullopt) {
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
