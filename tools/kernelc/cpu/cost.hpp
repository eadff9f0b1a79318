// Whether vectors of items would be faster than one item at a time. The unit is an integer instruction, of
// which a processor runs twice as many as of those for floating-point numbers or vectors.
#pragma once

#include <llvm/IR/ProfDataUtils.h>

#include "shapes.hpp"

namespace kernelc::cpu {

struct Processor {
  StringRef name;
  /// For a loop that has been vectorised.
  StringRef features;
  /// For the user.
  StringRef vectors;
  /// 0 for the loops that assume nothing of the items.
  unsigned vector_bytes;
  /// The smallest element that it loads and stores under a mask, in one instruction.
  unsigned least_masked;

  /// Whether a mask costs next to nothing.
  bool has_mask_registers() const { return least_masked == 1; }
};

/// The stride of a load or a store, in its own elements, if a few whole vectors cover it. It is 0 for a load that all
/// the lanes probably share.
inline std::optional<int> element_stride(const Instruction& access, const Shapes& shapes, const Processor& processor) {
  Type* type = getLoadStoreType(const_cast<Instruction*>(&access));
  const auto bits = static_cast<std::int64_t>(access.getDataLayout().getTypeSizeInBits(type));
  const std::optional stride = shapes.of(getLoadStorePointerOperand(&access)).stride;
  if (!stride || !is_contained({8, 16, 32, 64}, bits) || *stride % (bits / 8) != 0) {
    return std::nullopt;
  }
  const std::int64_t elements = *stride / (bits / 8);
  const bool loads = isa<LoadInst>(access);
  const bool masks = loads ? bits / 8 >= processor.least_masked : processor.has_mask_registers();
  const std::int64_t most = masks ? 8 : 1;
  return elements >= -most && elements <= most && (loads || elements != 0) ? std::optional{static_cast<int>(elements)}
                                                                           : std::nullopt;
}

/// Of a subtree.
struct Cost {
  /// For one item.
  double scalar = 0;
  /// For one register's worth of `float`s.
  double vector = 0;
  /// The part of that which goes lane by lane: loads and stores, and then all else.
  double scattered = 0;
  double serial = 0;
  std::size_t size = 0;
  /// Whether it may run only if some lane does.
  bool needs_a_lane = false;
  /// Whether it has `double`s, or a loop that waits for its slowest lane. More lanes would then not pay.
  bool crowded = false;

  /// `part` runs so many times for an item, and so many for a vector.
  void add(const Cost& part, double for_item, double for_vector) {
    scalar += part.scalar * for_item;
    vector += part.vector * for_vector;
    scattered += part.scattered * for_vector;
    serial += part.serial * for_vector;
    size += part.size;
    crowded |= part.crowded;
  }
};

class Costs {
 public:
  Costs(const Flow& flow, const Shapes& shapes, const Processor& processor) : shapes_{shapes}, processor_{processor} {
    add_subtree(*flow.nodes.front(), false, false);
  }

  const Cost& of(const Node& node) const { return known_.at(&node); }

 private:
  Cost add_subtree(const Node& node, bool masked, bool looping) {
    masked |= node.partial;
    looping |= node.header;
    Cost cost{.needs_a_lane = node.header || (!node.partial && !node.follows), .crowded = node.header && node.partial};
    for (const Instruction& instruction : *node.block) {
      add(cost, instruction, masked, looping);
    }
    for (const Node* child : node.children) {
      // A loop is taken to go round 16 times, or twice that for its slowest lane; and a branch to go either way.
      const double scalar = child->header ? 16 : child->follows ? 1 : is_rare(*child) ? 0.01 : 0.5;
      const double vector = !child->partial ? scalar : child->header ? 32 : std::min(1.0, scalar * 8);
      const Cost part = add_subtree(*child, masked, looping);
      cost.add(part, scalar, vector);
      cost.needs_a_lane |=
          part.needs_a_lane && (child->follows || !child->partial);  // or else the child is tested itself
    }
    // A processor would mispredict some of the branches on which lanes disagree.
    cost.scalar += node.splits && none_of(node.children, [](const Node* child) { return is_rare(*child); }) ? 4 : 0;
    return known_[&node] = cost;
  }

  static bool is_rare(const Node& node) {
    const Instruction& branch = *node.parent->block->getTerminator();
    std::array<std::uint64_t, 2> weights{};
    return node.block->getSinglePredecessor() == node.parent->block &&
           extractBranchWeights(branch, weights[0], weights[1]) &&
           100 * weights[branch.getSuccessor(0) == node.block ? 0 : 1] < weights[0] + weights[1];
  }

  void add(Cost& cost, const Instruction& instruction, bool masked, bool looping) const {
    if (isa<PHINode, GetElementPtrInst>(instruction) || instruction.isLifetimeStartOrEnd()) {
      return;
    }
    const double lanes = processor_.vector_bytes / 4.0;
    const Shape shape = shapes_.of(&instruction);
    const bool divides = instruction.isIntDivRem() && !isa<Constant>(instruction.getOperand(1));
    const bool slow = is_serial(instruction) || isa<MemIntrinsic>(instruction) || divides;
    const bool loads = isa<LoadInst>(instruction);
    const double own = slow ? 8 : instruction.getType()->isFloatingPointTy() && !loads ? 2 : 1;
    const bool accesses = isa<LoadInst, StoreInst>(instruction);
    Type* type = accesses ? getLoadStoreType(const_cast<Instruction*>(&instruction)) : instruction.getType();
    const double registers =
        type->isSized() ? std::max(1.0, static_cast<double>(instruction.getDataLayout().getTypeStoreSize(type)) / 4)
                        : 1;
    const std::optional stride = accesses ? element_stride(instruction, shapes_, processor_) : std::nullopt;
    double vector = 2 * registers;
    ++cost.size;
    cost.scalar += own;
    if (shape.stride) {
      vector = shape.sure ? own : 3 * own;
      cost.needs_a_lane |=
          shape.uniform() && !instruction.isTerminator() && !isSafeToSpeculativelyExecute(&instruction);
    } else if (is_serial(instruction) || isa<MemIntrinsic>(instruction) || registers > 2 ||
               (divides && registers > 1)) {
      cost.serial += vector = lanes * (own + (instruction.mayHaveSideEffects() ? 8 : 2));
    } else if (accesses && (!stride || (masked && type->getScalarSizeInBits() / 8 < processor_.least_masked &&
                                        !type->isPointerTy()))) {
      // In a loop, each item is likely to walk its own memory, which a scalar loop does well.
      const bool native = type->getScalarSizeInBits() != 8 && type->getScalarSizeInBits() != 16 &&
                          (loads || processor_.has_mask_registers());
      cost.scattered += vector = lanes * (!native ? 7 : loads ? 3 : 4) * (looping ? 2 : 1);
    } else if (std::abs(stride.value_or(0)) > 1) {
      cost.scattered += vector *= std::abs(stride.value_or(0)) * (loads ? 1 : 3);
    } else if (divides) {
      vector = 4 * lanes;
    }
    cost.needs_a_lane |= stride == 0;
    cost.crowded |= type->isDoubleTy() && !shape.uniform();
    cost.vector += vector;
  }

  const Shapes& shapes_;
  const Processor& processor_;
  DenseMap<const Node*, Cost> known_;
};

}  // namespace kernelc::cpu
