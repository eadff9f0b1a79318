// The blocks of an item, as a tree in the order that a vector of items runs them, and where its lanes part ways.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/IR/Dominators.h>

#include <deque>
#include <set>

#include "../llvm.hpp"

namespace kernelc::cpu {

/// A block. Its parent is the nearest block that dominates it, but the exits of a loop belong to the loop's preheader.
/// So a loop is one subtree, and every edge but a loop's own leads to a later node.
struct Node {
  BasicBlock* block = nullptr;
  Loop* loop = nullptr;
  Node* parent = nullptr;
  std::vector<Node*> children;
  /// Without the edges that leave the item, which only a failure takes.
  std::vector<Node*> successors;
  /// The numbers of its subtree.
  unsigned begin = 0;
  unsigned end = 0;
  /// It starts a loop inside the item.
  bool header = false;
  /// Every lane that comes to its parent comes here.
  bool follows = false;
  /// Some of its parent's lanes may come here without the others; or, for a header, go round without them.
  bool partial = false;
  /// Its lanes may come by different edges, or from different rounds of a loop.
  bool mixes = false;
  /// The lanes may disagree on its branch.
  bool splits = false;

  bool holds(const Node& other) const { return begin <= other.begin && other.begin < end; }
};

class Flow {
 public:
  /// `items` is the loop over the items, in LLVM's simplified form.
  Flow(Loop& items, const LoopInfo& loops, const DominatorTree& dominators) : start{items.getHeader()} {
    LoopBlocksRPO blocks{&items};
    blocks.perform(&loops);
    for (BasicBlock* block : drop_begin(blocks)) {
      Node& node = *(of_block_[block] = &storage_.emplace_back());
      node.block = block;
      node.loop = loops.getLoopFor(block);
      node.header = node.loop->getHeader() == block;
      BasicBlock* above = dominators[block]->getIDom()->getBlock();
      while (!loops.getLoopFor(above)->contains(block)) {
        above = loops.getLoopFor(above)->getLoopPreheader();
      }
      node.parent = at(above);
      if (node.parent != nullptr) {
        node.parent->children.push_back(&node);
      }
    }
    for (Node& node : storage_) {
      for (BasicBlock* next : successors(node.block)) {
        if (at(next) != nullptr && !is_contained(node.successors, at(next))) {
          node.successors.push_back(at(next));
        }
      }
    }
    number(storage_.front());
    find_followers(storage_.front());
  }

  /// Null for a block outside the item.
  Node* at(const BasicBlock* block) const { return of_block_.lookup(block); }

  /// Notes that the lanes may disagree at the end of `branch`, and follows them until all are in one block again.
  void split(Node& branch) {
    branch.splits = true;
    std::set<unsigned> ahead;
    for (const Node* node = &branch; node == &branch || !ahead.empty();) {
      for (Node* next : node->successors) {
        if (next->begin > node->begin) {
          ahead.insert(next->begin);
        } else if (next->holds(branch)) {
          next->partial = true;
          SmallVector<BasicBlock*> exits;
          next->loop->getExitBlocks(exits);
          for (const BasicBlock* exit : make_filter_range(exits, [&](const BasicBlock* one) { return at(one); })) {
            ahead.insert(at(exit)->begin);
          }
        }
      }
      Node* next = nodes[ahead.extract(ahead.begin()).value()];
      if (next->parent->holds(branch)) {
        next->mixes = true;
        next->partial |= !ahead.empty();
      }
      node = next;
    }
  }

  /// The test for another item, which is no node.
  const BasicBlock* start;
  /// In their order, from the root.
  std::vector<Node*> nodes;

 private:
  void number(Node& node) {
    node.begin = static_cast<unsigned>(nodes.size());
    nodes.push_back(&node);
    for_each(node.children, [&](Node* child) { number(*child); });
    node.end = static_cast<unsigned>(nodes.size());
  }

  /// Returns the last node that an edge from the subtree leads to.
  static unsigned find_followers(Node& node) {
    unsigned furthest = 0;
    for_each(node.successors, [&](const Node* next) { furthest = std::max(furthest, next->begin); });
    for (Node* child : node.children) {
      child->follows = furthest <= child->begin;
      furthest = std::max(furthest, find_followers(*child));
    }
    return furthest;
  }

  std::deque<Node> storage_;
  DenseMap<const BasicBlock*, Node*> of_block_;
};

}  // namespace kernelc::cpu
