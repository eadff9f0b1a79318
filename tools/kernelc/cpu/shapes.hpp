// How each value differs from one item to the next. That decides what stays a scalar, and what is loaded as one piece.
#pragma once

#include <llvm/IR/GetElementPtrTypeIterator.h>

#include <optional>

#include "flow.hpp"

namespace kernelc::cpu {

inline constexpr std::int64_t most_lanes = 32;

struct Shape {
  bool uniform() const { return stride == 0 && sure; }
  bool operator==(const Shape&) const = default;

  /// What is added from each lane to the next, if that is a constant.
  std::optional<std::int64_t> stride;
  /// If not, each vector tests it: `(i + 1) % n` has the stride 1 in all but one vector of a row.
  bool sure = false;
};

/// An operation that is linear but for a few jumps, so that it is linear across a vector if the two ends agree.
struct Piecewise {
  std::int64_t stride;
  bool is_signed;
};

/// Whether the lanes must take turns at it. The only calls that are left are those that `CpuLoops` keeps for this.
inline bool is_serial(const Instruction& instruction) {
  return instruction.isAtomic() || instruction.isVolatile() ||
         (isa<CallBase>(instruction) && !isa<IntrinsicInst>(instruction));
}

class Shapes {
 public:
  /// `given` has the item's index and its variables. It tells `flow` which branches split the lanes.
  Shapes(Flow& flow, const DenseMap<const Value*, Shape>& given) : known_{given} {
    for (bool changed = true; std::exchange(changed, false);) {
      for (Node* node : flow.nodes) {
        for (const Instruction& instruction : *node->block) {
          const Shape found = infer(instruction, *node);
          const auto [entry, added] = known_.try_emplace(&instruction, found);
          const Shape shape = meet(entry->second, found);
          changed |= added || shape != entry->second;
          entry->second = shape;
        }
        if (node->successors.size() > 1 && !node->splits &&
            !of(node->block->getTerminator()->getOperand(0)).uniform()) {
          flow.split(*node);
          changed = true;
        }
      }
    }
  }

  /// What comes from outside the item is the same for all.
  Shape of(const Value* value) const { return known_.contains(value) ? known_.at(value) : Shape{0, true}; }

  std::optional<Piecewise> piecewise(const Instruction& instruction) const {
    using I = Instruction;
    const auto* extreme = dyn_cast<MinMaxIntrinsic>(&instruction);
    if (!isa<BinaryOperator, SExtInst, ZExtInst>(instruction) && extreme == nullptr) {
      return std::nullopt;
    }
    const unsigned bits = instruction.getOperand(0)->getType()->getScalarSizeInBits();
    const std::int64_t stride = of(instruction.getOperand(0)).stride.value_or(0);
    if (stride == 0 ||
        APInt{64, static_cast<std::uint64_t>(stride)}.getSignificantBits() + Log2_64(most_lanes) >= bits) {
      return std::nullopt;  // the lanes might wrap round more than once
    }
    const unsigned code = instruction.getOpcode();
    const bool is_signed =
        extreme != nullptr ? extreme->isSigned() : is_contained<unsigned>({I::SExt, I::AShr, I::SDiv, I::SRem}, code);
    if (instruction.isCast()) {
      return Piecewise{stride, is_signed};
    }
    const Value* other = instruction.getOperand(1);
    const auto* constant = dyn_cast<ConstantInt>(other);
    const std::uint64_t number = constant != nullptr ? constant->getZExtValue() : 0;
    const auto seldom_jumps = [&](std::uint64_t period) {
      return period / (4 * most_lanes) >= static_cast<std::uint64_t>(std::abs(stride));
    };
    if ((code == I::LShr || code == I::AShr) && constant != nullptr && number < bits) {
      const bool divides = (stride >> number << number) == stride;
      return divides || seldom_jumps(1ULL << number)
                 ? std::optional{Piecewise{divides ? stride >> number : 0, is_signed}}
                 : std::nullopt;
    }
    const bool divides = instruction.isIntDivRem() && (constant == nullptr || seldom_jumps(number));
    const bool masks = code == I::And && isMask_64(number) && seldom_jumps(number + 1);
    return of(other).uniform() && (divides || masks || extreme != nullptr)
               ? std::optional{Piecewise{code == I::UDiv || code == I::SDiv ? 0 : stride, is_signed}}
               : std::nullopt;
  }

 private:
  static Shape meet(const Shape& one, const Shape& other) {
    return one.stride == other.stride ? Shape{one.stride, one.sure && other.sure} : Shape{};
  }

  Shape infer(const Instruction& instruction, const Node& node) const {
    if (const auto* phi = dyn_cast<PHINode>(&instruction)) {
      Shape shape =
          node.mixes ? Shape{}
                     : of(phi->getIncomingValueForBlock(node.header ? node.parent->block : phi->getIncomingBlock(0)));
      for (const Value* value : phi->incoming_values()) {
        // What a loop brings round is not known in the first pass.
        const auto* source = dyn_cast<Instruction>(value);
        const bool later = node.header && source != nullptr && node.loop->contains(source) && !known_.contains(source);
        shape = later ? shape : meet(shape, of(value));
      }
      return shape;
    }
    const auto every = [&](auto test) {
      return all_of(instruction.operands(), [&](const Value* one) { return test(of(one)); });
    };
    if (is_serial(instruction) || every([](const Shape& shape) { return shape.uniform(); })) {
      return is_serial(instruction) ? Shape{} : Shape{0, true};
    }
    Type* type = instruction.getType();
    const auto bits =
        type->isIntOrPtrTy() ? static_cast<unsigned>(instruction.getDataLayout().getTypeSizeInBits(type)) : 0U;
    if (bits < 8 || bits > 64) {
      return {};
    }
    if (const auto* select = dyn_cast<SelectInst>(&instruction)) {
      const auto [yes, no] = std::pair{of(select->getTrueValue()), of(select->getFalseValue())};
      const bool agree = of(select->getCondition()).uniform();
      const std::optional stride = yes.stride == 0 ? no.stride : yes.stride;
      return yes.stride && no.stride && (agree || stride != 0) ? Shape{stride, agree && meet(yes, no).sure} : Shape{};
    }
    if (const std::optional<Piecewise> piece = piecewise(instruction)) {
      return {piece->stride, false};
    }
    const std::optional<std::uint64_t> stride =
        every([](const Shape& shape) { return shape.stride.has_value(); }) ? linear_stride(instruction) : std::nullopt;
    return stride ? Shape{SignExtend64(*stride, bits), every([](const Shape& shape) { return shape.sure; })} : Shape{};
  }

  /// Every operand has a stride. The arithmetic wraps, as the item's does.
  std::optional<std::uint64_t> linear_stride(const Instruction& instruction) const {
    using namespace PatternMatch;
    const auto stride = [&](const Value* value) { return static_cast<std::uint64_t>(of(value).stride.value_or(0)); };
    const Value* first = instruction.getOperand(0);
    const Value* second = instruction.getOperand(instruction.getNumOperands() - 1);
    std::uint64_t number = 0;
    if (const auto* address = dyn_cast<GetElementPtrInst>(&instruction)) {
      for (auto index = gep_type_begin(address); index != gep_type_end(address); ++index) {
        if (stride(index.getOperand()) != 0 && !index.getOperand()->getType()->isIntegerTy(64)) {
          return std::nullopt;
        }
        number += index.isStruct() ? 0
                                   : stride(index.getOperand()) *
                                         index.getSequentialElementStride(instruction.getDataLayout()).getFixedValue();
      }
      return stride(first) + number;
    }
    if (match(&instruction, m_AddLike(m_Value(), m_Value()))) {
      return stride(first) + stride(second);
    }
    if (instruction.getOpcode() == Instruction::Sub || match(&instruction, m_Xor(m_Value(), m_AllOnes()))) {
      return instruction.getOpcode() == Instruction::Sub ? stride(first) - stride(second) : -stride(first);
    }
    if (match(&instruction, m_Mul(m_Value(), m_ConstantInt(number)))) {
      return stride(first) * number;
    }
    if (match(&instruction, m_Shl(m_Value(), m_ConstantInt(number))) && number < 64) {
      return stride(first) << number;
    }
    const bool keeps = isa<TruncInst, PtrToIntInst, IntToPtrInst>(instruction);
    const bool still = isa<BinaryOperator, CastInst>(instruction) && !instruction.isIntDivRem() && stride(first) == 0 &&
                       stride(second) == 0;
    return keeps || still ? std::optional{stride(first)} : std::nullopt;
  }

  DenseMap<const Value*, Shape> known_;
};

}  // namespace kernelc::cpu
