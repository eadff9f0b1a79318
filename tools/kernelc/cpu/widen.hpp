// Writes each instruction of an item for a vector of items. A mask says which lanes run it.
#pragma once

#include <llvm/IR/MDBuilder.h>

#include "cost.hpp"

namespace kernelc::cpu {

/// A value in all the lanes. Whichever of these no one uses is removed later.
struct Lanes {
  /// Null if the value is uniform.
  Value* vector = nullptr;
  /// If it has a stride: what lane 0 has, or would have if it ran; and whether the stride holds.
  Value* first = nullptr;
  Value* holds = nullptr;
};

class Widener {
 public:
  Widener(IRBuilder<>& builder, const Shapes& shapes, const Processor& processor, unsigned width)
      : builder_{builder}, shapes_{shapes}, processor_{processor}, width_{width} {}

  Lanes of(Value* value) const {
    return known_.contains(value) ? known_.at(value) : Lanes{nullptr, value, builder_.getTrue()};
  }
  void define(Value* value, const Lanes& lanes) { known_[value] = lanes; }

  Value* vector_of(Value* value) const {
    const Lanes lanes = of(value);
    return lanes.vector != nullptr ? lanes.vector : splat(lanes.first);
  }

  Value* lane_of(Value* value, Value* lane) const {
    return shapes_.of(value).uniform() ? of(value).first : builder_.CreateExtractElement(of(value).vector, lane);
  }

  Type* widen(Type* type) const { return type->isVoidTy() ? type : FixedVectorType::get(type, width_); }
  Value* splat(Value* value) const { return builder_.CreateVectorSplat(width_, value); }
  Value* bits_of(Value* mask) const { return builder_.CreateBitCast(mask, builder_.getIntNTy(width_)); }
  Value* any(Value* mask) const { return builder_.CreateIsNotNull(bits_of(mask)); }
  Value* lowest(Value* bits) const { return builder_.CreateBinaryIntrinsic(Intrinsic::cttz, bits, builder_.getTrue()); }

  /// `first`, and `stride` more in each lane.
  Value* ramp(Value* first, std::int64_t stride) const {
    Type* type = first->getType()->isPointerTy() ? builder_.getInt64Ty() : first->getType();
    Value* steps =
        builder_.CreateMul(builder_.CreateStepVector(widen(type)), ConstantInt::getSigned(widen(type), stride));
    return first->getType()->isPointerTy() ? builder_.CreatePtrAdd(first, steps)
                                           : builder_.CreateAdd(splat(first), steps);
  }

  BasicBlock* new_block() const {
    return BasicBlock::Create(builder_.getContext(), "", builder_.GetInsertBlock()->getParent());
  }

  /// Goes on in a new block, which it returns.
  BasicBlock* start_block() const {
    BasicBlock* block = new_block();
    builder_.CreateBr(block);
    builder_.SetInsertPoint(block);
    return block;
  }

  /// Goes to `target` if `condition` holds, and otherwise on in a new block.
  void leave_if(Value* condition, BasicBlock* target, MDNode* weights = nullptr) const {
    BasicBlock* next = new_block();
    builder_.CreateCondBr(condition, target, next, weights);
    builder_.SetInsertPoint(next);
  }

  MDNode* seldom() const { return MDBuilder{builder_.getContext()}.createUnlikelyBranchWeights(); }

  /// `instruction` is no phi and no branch.
  void add(Instruction& instruction, Value* mask) {
    const Shape shape = shapes_.of(&instruction);
    const auto whole = [&] { return operate(instruction, mask, [&](Value* one) { return vector_of(one); }); };
    Lanes lanes;
    if (shape.uniform() && all_of(instruction.operands(), [&](Value* one) { return shapes_.of(one).uniform(); })) {
      lanes = {nullptr, copy(instruction, [&](Value* one) { return of(one).first; }), builder_.getTrue()};
    } else if (is_serial(instruction) || isa<MemIntrinsic>(instruction)) {
      lanes.vector = in_turns(instruction, mask);
    } else if (isa<LoadInst, StoreInst>(instruction)) {
      lanes.vector = access(instruction, mask);
    } else if (!shape.stride) {
      lanes.vector = whole();
    } else {
      lanes = first_lane(instruction, *shape.stride);
      lanes.holds = shape.sure ? builder_.getTrue() : lanes.holds;
      const auto by_stride = [&] { return ramp(lanes.first, *shape.stride); };
      lanes.vector = shape.sure || instruction.isIntDivRem() ? either(lanes.holds, by_stride, whole) : whole();
    }
    define(&instruction, lanes);
  }

 private:
  /// Lanes that do not run it may break what the item's own instruction promises, so the copy promises nothing.
  Instruction* copy(const Instruction& instruction, function_ref<Value*(Value*)> operand_for,
                    bool promises = true) const {
    Instruction* made = instruction.clone();
    for (Use& operand : made->operands()) {
      operand = operand_for(operand);
    }
    if (!promises) {
      made->dropPoisonGeneratingAnnotations();
      made->dropUBImplyingAttrsAndMetadata();
    }
    return builder_.Insert(made);
  }

  Value* either(Value* condition, function_ref<Value*()> usual, function_ref<Value*()> rare) const {
    if (condition == builder_.getTrue()) {
      return usual();
    }
    BasicBlock* other = new_block();
    BasicBlock* join = new_block();
    leave_if(builder_.CreateNot(builder_.CreateFreeze(condition)), other, seldom());
    Value* first = usual();
    BasicBlock* from_first = builder_.CreateBr(join)->getParent();
    builder_.SetInsertPoint(other);
    Value* second = rare();
    BasicBlock* from_second = builder_.CreateBr(join)->getParent();
    builder_.SetInsertPoint(join);
    if (first->getType()->isVoidTy()) {
      return first;
    }
    PHINode* result = builder_.CreatePHI(first->getType(), 2);
    result->addIncoming(first, from_first);
    result->addIncoming(second, from_second);
    return result;
  }

  Value* both(Value* one, Value* other) const {
    return one == builder_.getTrue()     ? other
           : other == builder_.getTrue() ? one
                                         : builder_.CreateLogicalAnd(one, other);
  }

  Lanes first_lane(Instruction& instruction, std::int64_t stride) const {
    if (auto* select = dyn_cast<SelectInst>(&instruction)) {
      Value* bits = bits_of(builder_.CreateFreeze(vector_of(select->getCondition())));
      const bool uniform = shapes_.of(select->getCondition()).uniform();
      Value* chosen = uniform ? of(select->getCondition()).first : builder_.CreateIsNotNull(bits);
      Value* agree =
          uniform ? builder_.getTrue() : builder_.CreateICmpEQ(bits, builder_.CreateSExt(chosen, bits->getType()));
      const auto holds = [&](Value* arm) {
        return shapes_.of(arm).stride == stride ? of(arm).holds : builder_.getFalse();
      };
      Value* yes = select->getTrueValue();
      Value* no = select->getFalseValue();
      Value* first = builder_.CreateSelect(chosen, of(yes).first, of(no).first);
      return {nullptr, first,
              both(agree, holds(yes) == holds(no) ? holds(yes) : builder_.CreateSelect(chosen, holds(yes), holds(no)))};
    }
    Value* holds = builder_.getTrue();
    for_each(instruction.operands(), [&](Value* operand) { holds = both(holds, of(operand).holds); });
    Value* input = instruction.getOperand(0);
    const std::optional<Piecewise> piece = shapes_.piecewise(instruction);
    if (!piece) {
      // An `or` may be an addition only in the lanes that run it.
      const bool adds = isa<PossiblyDisjointInst>(instruction) && cast<PossiblyDisjointInst>(instruction).isDisjoint();
      return {nullptr,
              adds ? builder_.CreateAdd(of(input).first, of(instruction.getOperand(1)).first)
                   : copy(
                         instruction, [&](Value* one) { return of(one).first; }, false),
              holds};
    }
    Value* divisor = nullptr;
    if (instruction.isIntDivRem()) {  // which must not trap, whatever the lanes at the ends have
      divisor = builder_.CreateFreeze(of(instruction.getOperand(1)).first);
      Value* positive = builder_.CreateICmpSGT(divisor, ConstantInt::get(divisor->getType(), 0));
      divisor = builder_.CreateSelect(positive, divisor, ConstantInt::get(divisor->getType(), 1));
      holds = both(holds, positive);
    }
    const auto apply = [&](Value* end) {
      return copy(
          instruction, [&](Value* one) { return one == input         ? end
                                                : divisor != nullptr ? divisor
                                                                     : of(one).first; },
          false);
    };
    const auto last_after = [&](Value* first, std::int64_t step) {
      return builder_.CreateAdd(first, ConstantInt::getSigned(first->getType(), step * (width_ - 1)));
    };
    const std::int64_t step = shapes_.of(input).stride.value_or(0);
    Value* last = last_after(of(input).first, step);
    const CmpInst::Predicate rises = piece->is_signed ? CmpInst::ICMP_SLT : CmpInst::ICMP_ULT;
    holds =
        both(holds, builder_.CreateICmp(step > 0 ? rises : CmpInst::getSwappedPredicate(rises), of(input).first, last));
    Value* first = apply(of(input).first);
    const bool jumps_only_by_wrapping = instruction.isCast() || (instruction.isShift() && stride != 0);
    return {
        nullptr, first,
        jumps_only_by_wrapping ? holds : both(holds, builder_.CreateICmpEQ(apply(last), last_after(first, stride)))};
  }

  Value* operate(Instruction& instruction, Value* mask, function_ref<Value*(Value*)> vector_for) const {
    Type* type = widen(instruction.getType());
    if (auto* call = dyn_cast<IntrinsicInst>(&instruction)) {
      const auto arguments = map_to_vector(call->args(), [&](Use& one) {
        return call->paramHasAttr(one.getOperandNo(), Attribute::ImmArg) ? one.get() : vector_for(one);
      });
      return builder_.CreateIntrinsic(type, call->getIntrinsicID(), arguments);
    }
    if (instruction.isIntDivRem() && !isSafeToSpeculativelyExecute(&instruction)) {
      return divide(cast<BinaryOperator>(instruction), mask);
    }
    const bool keeps_scalars = isa<GetElementPtrInst>(instruction);
    Instruction* made = copy(
        instruction,
        [&](Value* one) { return keeps_scalars && of(one).vector == nullptr ? of(one).first : vector_for(one); },
        false);
    made->setMetadata(LLVMContext::MD_prof, nullptr);
    made->mutateType(type);
    return made;
  }

  /// As `vector_of`, but computed anew. So the usual path does not pay for addresses that only the rare ones need.
  Value* rebuild(Value* value, int depth) const {
    const Shape shape = shapes_.of(value);
    auto* instruction = dyn_cast<Instruction>(value);
    if (shape.sure || !shape.stride || depth == 0 || isa<PHINode>(value) || instruction->isIntDivRem()) {
      return shape.sure && !shape.uniform() ? ramp(of(value).first, shape.stride.value_or(0)) : vector_of(value);
    }
    return operate(*instruction, nullptr, [&](Value* one) { return rebuild(one, depth - 1); });
  }

  /// No processor divides vectors of integers, but a `double` gives the quotient of 32-bit ones exactly.
  Value* divide(BinaryOperator& division, Value* mask) const {
    Type* type = widen(division.getType());
    Value* top = vector_of(division.getOperand(0));
    Value* bottom = builder_.CreateSelect(mask, vector_of(division.getOperand(1)), ConstantInt::get(type, 1));
    if (type->getScalarSizeInBits() > 32) {
      return builder_.CreateBinOp(division.getOpcode(), top, bottom);
    }
    const bool is_signed = is_contained({Instruction::SDiv, Instruction::SRem}, division.getOpcode());
    const auto real = [&](Value* value) {
      return builder_.CreateCast(is_signed ? Instruction::SIToFP : Instruction::UIToFP, value,
                                 widen(builder_.getDoubleTy()));
    };
    Value* dividend = real(top);
    Value* quotient = builder_.CreateCast(is_signed ? Instruction::FPToSI : Instruction::FPToUI,
                                          builder_.CreateFDiv(dividend, real(bottom)), type);
    const bool rest = is_contained({Instruction::URem, Instruction::SRem}, division.getOpcode());
    return rest ? builder_.CreateSub(top, builder_.CreateMul(quotient, bottom)) : quotient;
  }

  Value* access(Instruction& instruction, Value* mask) const {
    Type* element = getLoadStoreType(&instruction);
    Value* pointer = getLoadStorePointerOperand(&instruction);
    const Align alignment = getLoadStoreAlignment(&instruction);
    Value* stored = isa<StoreInst>(instruction) ? vector_of(instruction.getOperand(0)) : nullptr;
    const auto like_original = [&](Instruction* made) {
      made->setAAMetadata(instruction.getAAMetadata());
      return made;
    };
    const auto scattered = [&]() -> Value* {
      Value* places = rebuild(pointer, 8);
      return like_original(stored != nullptr ? builder_.CreateMaskedScatter(stored, places, alignment, mask)
                                             : builder_.CreateMaskedGather(widen(element), places, alignment, mask));
    };
    const std::optional stride = element_stride(instruction, shapes_, processor_);
    const auto whole = [&, step = stride.value_or(0)]() -> Value* {
      if (step == 0) {
        return splat(like_original(builder_.CreateAlignedLoad(element, of(pointer).first, alignment)));
      }
      // A longer vector covers the lanes' elements, and its mask leaves out those between.
      const int lanes = static_cast<int>(width_);
      const int lowest = std::min(0, step * (lanes - 1));
      SmallVector<int> place_of_lane;
      SmallVector<int> lane_at(width_ * static_cast<std::size_t>(std::abs(step)), lanes);
      for (int lane = 0; lane < lanes; ++lane) {
        lane_at[static_cast<unsigned>(place_of_lane.emplace_back((lane * step) - lowest))] = lane;
      }
      Value* start =
          builder_.CreateGEP(element, of(pointer).first, ConstantInt::getSigned(builder_.getInt64Ty(), lowest));
      Value* spread = builder_.CreateShuffleVector(mask, Constant::getNullValue(mask->getType()), lane_at);
      const Align least = commonAlignment(
          alignment, instruction.getDataLayout().getTypeStoreSize(element) * static_cast<unsigned>(std::abs(step)));
      if (stored != nullptr) {
        return like_original(
            builder_.CreateMaskedStore(builder_.CreateShuffleVector(stored, lane_at), start, least, spread));
      }
      Type* type = FixedVectorType::get(element, static_cast<unsigned>(lane_at.size()));
      return builder_.CreateShuffleVector(like_original(builder_.CreateMaskedLoad(type, start, least, spread)),
                                          place_of_lane);
    };
    // Where the addresses are known, plain loads and stores are faster than a gather or a scatter.
    const std::int64_t bytes = shapes_.of(pointer).stride.value_or(0);
    const auto one_by_one = [&] {
      Value* result = PoisonValue::get(widen(element));
      for (unsigned lane = 0; lane < width_; ++lane) {
        Value* place =
            builder_.CreatePtrAdd(of(pointer).first, ConstantInt::getSigned(builder_.getInt64Ty(), lane * bytes));
        result = stored != nullptr
                     ? like_original(
                           builder_.CreateAlignedStore(builder_.CreateExtractElement(stored, lane), place, alignment))
                     : builder_.CreateInsertElement(
                           result, like_original(builder_.CreateAlignedLoad(element, place, alignment)), lane);
      }
      return result;
    };
    if (!stride && bytes != 0 && isa<Constant>(mask) && cast<Constant>(mask)->isAllOnesValue()) {
      return either(of(pointer).holds, one_by_one, scattered);
    }
    return stride ? either(of(pointer).holds, whole, scattered) : scattered();
  }

  /// From the lowest lane up.
  Value* in_turns(Instruction& instruction, Value* mask) const {
    Function& function = *builder_.GetInsertBlock()->getParent();
    const bool gives = !instruction.use_empty();
    Type* type = widen(gives ? instruction.getType() : builder_.getInt8Ty());
    AllocaInst* waiting = add_variable(function, builder_.getIntNTy(width_));
    AllocaInst* results = add_variable(function, type);
    builder_.CreateStore(bits_of(mask), waiting);
    builder_.CreateStore(PoisonValue::get(type), results);
    BasicBlock* top = start_block();
    BasicBlock* done = new_block();
    Value* bits = builder_.CreateLoad(waiting->getAllocatedType(), waiting);
    leave_if(builder_.CreateIsNull(bits), done);
    Value* lane = lowest(bits);
    Value* result = copy(instruction, [&](Value* one) { return lane_of(one, lane); });
    if (gives) {
      builder_.CreateStore(builder_.CreateInsertElement(builder_.CreateLoad(type, results), result, lane), results);
    }
    builder_.CreateStore(builder_.CreateAnd(bits, builder_.CreateSub(bits, ConstantInt::get(bits->getType(), 1))),
                         waiting);
    builder_.CreateBr(top);
    builder_.SetInsertPoint(done);
    return builder_.CreateLoad(type, results);
  }

  IRBuilder<>& builder_;
  const Shapes& shapes_;
  const Processor& processor_;
  unsigned width_;
  DenseMap<const Value*, Lanes> known_;
};

}  // namespace kernelc::cpu
