// What is ordered before what. It is worked out as soon as it can be, which is usually long before the work runs.
#pragma once

#include <hetero/backends/checked/detail/clock.hpp>
#include <hetero/detail/observe/observer.hpp>
#include <utility>
#include <vector>

namespace hetero::detail::checked {

/// A command, a transfer, a counter, a condition on a counter, or the joint end of two nodes.
///
/// A node is *placed* once its clock is complete, which waits for the counters ahead of it. It is *exposed* once no
/// work of the host is ahead of it either: from then on a real device could be running it.
struct Node : ToolData {
  enum class State { waiting, placed, exposed };

  /// Orders the node after `before`.
  void follow(Node& before) {
    const bool placed = before.state != State::waiting;
    if (placed) {
      clock.learn(before.clock);
    }
    if (before.state != State::exposed || before.on_host) {
      unplaced_before += placed ? 0 : 1;
      ++unexposed_before;
      before.next.emplace_back(this);
    }
  }

  State state = State::waiting;
  std::size_t unplaced_before = 0;
  std::size_t unexposed_before = 0;
  /// It is `Work` whose accesses are to be checked.
  bool judged = false;
  /// Unfinished work of a host thread. It keeps what follows from being exposed, and its own memory stays open.
  bool on_host = false;
  /// It will be skipped, as something ahead of it has failed.
  bool skipped = false;
  VectorClock clock;
  std::vector<Ref<Node>> next;
};

/// Takes nodes from one state to the next.
class Graph : Immovable {
 public:
  /// All that `node` waits for has happened, whether or not that is on record.
  void force(Node& node) {
    node.unplaced_before = node.unexposed_before = 0;
    advance(node);
  }

  /// Takes `first`, and then what follows it, as far as they can go. Without recursion, as chains have any length.
  void advance(Node& first) {
    for (due_.emplace_back(&first); !due_.empty();) {
      const Ref<Node> node = std::move(due_.back());
      due_.pop_back();
      if (node->state == Node::State::waiting && node->unplaced_before == 0) {
        node->state = Node::State::placed;
        on_placed(*node);
        for (const Ref<Node>& after : node->next) {
          after->clock.learn(node->clock);
          after->skipped = after->skipped || node->skipped;
          count_down(*after, after->unplaced_before);
        }
      }
      if (node->state == Node::State::placed && node->unexposed_before == 0) {
        node->state = Node::State::exposed;
        on_exposed(*node);
      }
      if (node->state == Node::State::exposed && !node->on_host) {
        for (const Ref<Node>& after : std::exchange(node->next, {})) {
          count_down(*after, after->unexposed_before);
        }
      }
    }
  }

 protected:
  ~Graph() = default;

  /// Each is called once for each node, after it has been for all that is ordered before that node.
  virtual void on_placed(Node& node) = 0;
  virtual void on_exposed(Node& node) = 0;

 private:
  /// A node that has been forced counts nothing any more.
  void count_down(Node& node, std::size_t& count) {
    if (count == 1) {
      due_.emplace_back(&node);
    }
    count -= count != 0 ? 1 : 0;
  }

  std::vector<Ref<Node>> due_;
};

}  // namespace hetero::detail::checked
