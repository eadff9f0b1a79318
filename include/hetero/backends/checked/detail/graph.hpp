// What is ordered before what. It is worked out as soon as it can be, which is usually long before the work runs.
#pragma once

#include <cstddef>
#include <functional>
#include <hetero/backends/checked/detail/history.hpp>
#include <hetero/backends/checked/detail/memory.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace hetero::detail::checked {

/// A command, a transfer, a counter, a condition on one, or the joint end of two nodes.
///
/// It is *placed* once its clock is complete, which waits for the counters ahead of it. It is *exposed* once no work
/// of the host is ahead of it either: from then on a real device could be running it.
struct Node : ToolData {
  enum class State { waiting, placed, exposed };

  /// Host memory that a copy reads, as it was when the copy was exposed.
  struct Snapshot {
    MemoryAccess access;
    std::size_t digest;
  };

  State state = State::waiting;
  std::size_t unplaced_before = 0;
  std::size_t unexposed_before = 0;
  /// Unfinished work of a host thread. It keeps what follows from being exposed, and its own memory stays open.
  bool on_host = false;
  /// It will be skipped, as something ahead of it has failed.
  bool skipped = false;
  VectorClock clock;
  std::vector<Ref<Node>> next;

  // The rest is for work.
  Call call{};
  std::vector<MemoryAccess> accesses;
  /// The end of the chain that it continues, shared by a list's commands. Chain 0 stands for none yet.
  /// Null if its accesses are not to be judged.
  std::shared_ptr<Epoch> chain;
  std::shared_ptr<Operation> operation;
  bool copies = false;
  bool retired = false;
  /// A host thread has begun to touch its memory.
  bool host_active = false;
  /// What it reads may change without any fault: an earlier command has still to write it.
  bool source_pending = false;
  std::vector<Snapshot> snapshots;
  std::vector<Memory::Guard> guards;
};

/// The checker's lock guards it.
class Graph {
 public:
  /// The two are called once for each node, after they have been for all that is ordered before it.
  Graph(std::function<void(Node&)> on_placed, std::function<void(Node&)> on_exposed)
      : on_placed_{std::move(on_placed)}, on_exposed_{std::move(on_exposed)} {}

  static void order(Node& before, Node& after) {
    const bool placed = before.state != Node::State::waiting;
    if (placed) {
      after.clock.learn(before.clock);
    }
    if (before.state != Node::State::exposed || before.on_host) {
      after.unplaced_before += placed ? 0 : 1;
      ++after.unexposed_before;
      before.next.emplace_back(&after);
    }
  }

  /// Keeps `node` waiting until `force`.
  static void hold(Node& node) noexcept { ++node.unplaced_before; }

  /// All that `node` waits for has happened, whether or not that is on record.
  void force(Node& node) {
    node.unplaced_before = node.unexposed_before = 0;
    update(node);
  }

  /// Takes `first`, and then what follows it, as far as they can go. Without recursion, as chains have any length.
  void update(Node& first) {
    for (due_.emplace_back(&first); !due_.empty();) {
      const Ref<Node> node = std::move(due_.back());
      due_.pop_back();
      if (node->state == Node::State::waiting && node->unplaced_before == 0) {
        place(*node);
      }
      if (node->state == Node::State::placed && node->unexposed_before == 0) {
        node->state = Node::State::exposed;
        on_exposed_(*node);
      }
      if (node->state == Node::State::exposed && !node->on_host) {
        for (const Ref<Node>& after : std::exchange(node->next, {})) {
          count_down(*after, after->unexposed_before);
        }
      }
    }
  }

 private:
  void place(Node& node) {
    node.state = Node::State::placed;
    on_placed_(node);
    for (const Ref<Node>& after : node.next) {
      after->clock.learn(node.clock);
      after->skipped = after->skipped || node.skipped;
      count_down(*after, after->unplaced_before);
    }
  }

  /// A node that has been forced counts nothing any more.
  void count_down(Node& node, std::size_t& count) {
    if (count == 1) {
      due_.emplace_back(&node);
    }
    count -= count != 0 ? 1 : 0;
  }

  std::function<void(Node&)> on_placed_;
  std::function<void(Node&)> on_exposed_;
  std::vector<Ref<Node>> due_;
};

}  // namespace hetero::detail::checked
