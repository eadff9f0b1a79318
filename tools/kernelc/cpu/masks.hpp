// Writes an item's branches and loops for a vector of items. The blocks run in the order of their tree, each under the
// mask of the lanes that come to it. What an edge carries goes through variables, which LLVM then makes registers of.
#pragma once

#include "widen.hpp"

namespace kernelc::cpu {

class BodyWriter {
 public:
  BodyWriter(IRBuilder<>& builder, Widener& widener, const Flow& flow, const Shapes& shapes, const Costs& costs)
      : builder_{builder}, widener_{widener}, flow_{flow}, shapes_{shapes}, costs_{costs} {}

  /// `mask` has at least one lane.
  void write(Value* mask) { write(*flow_.nodes.front(), mask, true); }

 private:
  /// A smaller subtree costs less than a test of its mask that is mispredicted.
  static constexpr std::size_t worth_skipping = 16;

  /// The part of a phi, or with 0 for `key`, the mask or the flag that says who is to come to a block.
  AllocaInst* variable(const Value* owner, unsigned key, Type* type) {
    AllocaInst*& found = variables_[{owner, key}];
    return found != nullptr ? found : found = add_variable(*builder_.GetInsertBlock()->getParent(), type);
  }

  AllocaInst* arrivals(const Node& node) {
    return variable(node.block, 0, node.partial ? widener_.widen(builder_.getInt1Ty()) : builder_.getInt1Ty());
  }

  /// In the order of `Lanes`.
  std::array<AllocaInst*, 3> parts_of(const PHINode& phi) {
    return {variable(&phi, 1, widener_.widen(phi.getType())), variable(&phi, 2, phi.getType()),
            variable(&phi, 3, builder_.getInt1Ty())};
  }

  Value* load(AllocaInst* from) const { return builder_.CreateLoad(from->getAllocatedType(), from); }
  void clear(AllocaInst* to) const { builder_.CreateStore(Constant::getNullValue(to->getAllocatedType()), to); }
  Value* is_awaited(const Node& node) {
    return node.partial ? widener_.any(load(arrivals(node))) : load(arrivals(node));
  }

  /// `some` says that `mask`, the parent's, is known to have a lane.
  void write(const Node& node, Value* mask, bool some) {
    const Cost& cost = costs_.of(node);
    const bool tested = node.parent != nullptr && !node.follows && (cost.needs_a_lane || cost.size > worth_skipping);
    BasicBlock* after = widener_.new_block();
    if (tested) {
      widener_.leave_if(builder_.CreateNot(is_awaited(node)), after);
    }
    some = tested || (some && (node.follows || node.parent == nullptr));
    BasicBlock* top = widener_.start_block();
    mask = node.partial ? load(arrivals(node)) : mask;
    clear(arrivals(node));
    write_block(node, mask);
    for (const Node* child : node.children) {
      clear(arrivals(*child));
      for (const PHINode& phi : child->block->phis()) {
        for_each(parts_of(phi),
                 [&](AllocaInst* part) { builder_.CreateStore(PoisonValue::get(part->getAllocatedType()), part); });
      }
    }
    write_edges(node, mask, some);
    for_each(node.children, [&](const Node* child) { write(*child, mask, some); });
    if (node.header) {
      widener_.leave_if(is_awaited(node), top);
    }
    builder_.CreateBr(after);
    builder_.SetInsertPoint(after);
  }

  void write_block(const Node& node, Value* mask) {
    for (Instruction& instruction : *node.block) {
      if (auto* phi = dyn_cast<PHINode>(&instruction)) {
        const auto [vector, first, holds] = parts_of(*phi);
        const Shape shape = shapes_.of(phi);
        widener_.define(phi, {shape.uniform() ? nullptr : load(vector), load(first),
                              shape.sure ? builder_.getTrue() : load(holds)});
      } else if (!instruction.isTerminator() && !instruction.isLifetimeStartOrEnd()) {
        widener_.add(instruction, mask);
      }
    }
  }

  void write_edges(const Node& node, Value* mask, bool some) {
    const auto& branch = cast<BranchInst>(*node.block->getTerminator());
    for (unsigned side = 0; side < branch.getNumSuccessors(); ++side) {
      BasicBlock* block = branch.getSuccessor(side);
      const Node* target = flow_.at(block);
      if (block == flow_.start) {
        continue;
      }
      // A failure ends the whole vector, so it leaves the other edge all the lanes.
      Value* lanes = mask;
      Value* taken = some ? builder_.getTrue() : widener_.any(mask);
      if (target == nullptr || node.successors.size() > 1) {
        const auto on_side = [&](Value* test) { return side == 0 ? test : builder_.CreateNot(test); };
        Value* condition = branch.getCondition();
        lanes = builder_.CreateLogicalAnd(mask, on_side(widener_.vector_of(condition)));
        taken = some && shapes_.of(condition).uniform() ? on_side(widener_.of(condition).first) : widener_.any(lanes);
      }
      if (target != nullptr) {
        send(node, *target, lanes, taken);
      } else {
        fail(node, block, lanes, taken);
      }
    }
  }

  void send(const Node& from, const Node& to, Value* lanes, Value* taken) {
    builder_.CreateStore(builder_.CreateOr(load(arrivals(to)), to.partial ? lanes : taken), arrivals(to));
    for (const PHINode& phi : to.block->phis()) {
      Value* value = phi.getIncomingValueForBlock(from.block);
      const auto [vector, first, holds] = parts_of(phi);
      // Where lanes do not mix, the last block to run before `to` is the one that they all come from.
      Value* all = widener_.vector_of(value);
      builder_.CreateStore(to.mixes ? builder_.CreateSelect(lanes, all, load(vector)) : all, vector);
      if (shapes_.of(&phi).stride) {
        builder_.CreateStore(widener_.of(value).first, first);
        builder_.CreateStore(widener_.of(value).holds, holds);
      }
    }
  }

  /// The lowest lane that fails goes on in the item's own code, which never returns.
  void fail(const Node& from, BasicBlock* to, Value* lanes, Value* taken) {
    BasicBlock* failing = widener_.new_block();
    widener_.leave_if(taken, failing, widener_.seldom());
    const IRBuilder<>::InsertPointGuard come_back{builder_};
    builder_.SetInsertPoint(failing);
    Value* lane = widener_.lowest(widener_.bits_of(lanes));
    for (PHINode& phi : to->phis()) {
      phi.addIncoming(widener_.lane_of(phi.getIncomingValueForBlock(from.block), lane), failing);
    }
    builder_.CreateBr(to);
  }

  IRBuilder<>& builder_;
  Widener& widener_;
  const Flow& flow_;
  const Shapes& shapes_;
  const Costs& costs_;
  DenseMap<std::pair<const Value*, unsigned>, AllocaInst*> variables_;
};

}  // namespace kernelc::cpu
