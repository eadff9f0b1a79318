// Rewrites the intrinsics that SPIR-V lacks as plain instructions.
#pragma once

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/CodeGen/IntrinsicLowering.h>
#include <llvm/Transforms/Utils/IntegerDivision.h>
#include <llvm/Transforms/Utils/LowerMemIntrinsics.h>

#include "../scalars.hpp"
#include "integers.hpp"

namespace kernelc::spirv {

inline Value* funnel_shift(IRBuilder<>& builder, IntrinsicInst& call) {
  const auto number = [&](unsigned value) { return ConstantInt::get(call.getType(), value); };
  const unsigned bits = call.getType()->getScalarSizeInBits();
  const bool left = call.getIntrinsicID() == Intrinsic::fshl;
  Value* amount = builder.CreateURem(call.getArgOperand(2), number(bits));
  Value* rest = builder.CreateSub(number(bits - 1), amount);  // with one more, in two steps that are both in range
  Value* high = builder.CreateShl(builder.CreateShl(call.getArgOperand(0), left ? 0 : 1), left ? amount : rest);
  return builder.CreateOr(
      high, builder.CreateLShr(builder.CreateLShr(call.getArgOperand(1), left ? 1 : 0), left ? rest : amount));
}

inline Value* reverse_bits(IRBuilder<>& builder, Value* value) {
  const unsigned bits = value->getType()->getScalarSizeInBits();
  Value* result = Constant::getNullValue(value->getType());
  for (unsigned bit = 0; bit < bits; ++bit) {
    result = builder.CreateOr(builder.CreateShl(builder.CreateAnd(builder.CreateLShr(value, bit), 1), bits - 1 - bit),
                              result);
  }
  return result;
}

/// Each class of number is a range of bit patterns.
inline Value* classify(IRBuilder<>& builder, Value* real, std::uint64_t classes) {
  const unsigned bits = real->getType()->getScalarSizeInBits();
  const std::uint64_t sign = 1ULL << (bits - 1);
  const std::uint64_t normal = 1ULL << (bits == 32 ? 23U : 52U);
  const std::uint64_t infinity = sign - normal;
  const std::array<std::uint64_t, 7> starts{0, 1, normal, infinity, infinity + 1, infinity + (normal / 2), sign};
  const std::array<unsigned, 12> tests{fcPosZero, fcPosSubnormal, fcPosNormal, fcPosInf, fcSNan, fcQNan,
                                       fcNegZero, fcNegSubnormal, fcNegNormal, fcNegInf, fcSNan, fcQNan};
  Value* pattern = builder.CreateBitCast(real, real->getType()->getWithNewType(builder.getIntNTy(bits)));
  const auto number = [&](std::uint64_t value) { return ConstantInt::get(pattern->getType(), value); };
  Value* result = Constant::getNullValue(CmpInst::makeCmpResultType(pattern->getType()));
  for (std::size_t index = 0; index < tests.size(); ++index) {
    if (const std::size_t kind = index % 6; (classes & tests[index]) != 0) {
      Value* offset = builder.CreateSub(pattern, number(starts[kind] + (index < 6 ? 0 : sign)));
      result = builder.CreateOr(builder.CreateICmpULT(offset, number(starts[kind + 1] - starts[kind])), result);
    }
  }
  return result;
}

/// Null if `call` has no plainer form.
inline Value* plainer(IntrinsicInst& call) {
  IRBuilder<> builder{&call};
  Value* first = call.getArgOperand(0);
  if (auto* checked = dyn_cast<WithOverflowInst>(&call)) {
    return with_overflow(builder, *checked);
  }
  if (auto* extreme = dyn_cast<MinMaxIntrinsic>(&call)) {
    return builder.CreateSelect(builder.CreateICmp(extreme->getPredicate(), first, extreme->getRHS()), first,
                                extreme->getRHS());
  }
  switch (call.getIntrinsicID()) {
    case Intrinsic::abs: {
      Value* negative = builder.CreateIsNeg(first);
      return builder.CreateSelect(negative, builder.CreateNeg(first), first);
    }
    case Intrinsic::fshl:
    case Intrinsic::fshr:
      return funnel_shift(builder, call);
    case Intrinsic::bitreverse:
      return reverse_bits(builder, first);
    case Intrinsic::is_fpclass:
      return classify(builder, first, cast<ConstantInt>(call.getArgOperand(1))->getZExtValue());
    default:
      return nullptr;
  }
}

inline void lower_intrinsics(Function& kernel) {
  const DataLayout& layout = kernel.getParent()->getDataLayout();
  for (BinaryOperator* operation : all<BinaryOperator>(kernel)) {
    if (operation->isIntDivRem() && operation->getType()->getScalarSizeInBits() > 64) {
      const bool divides = is_contained({Instruction::UDiv, Instruction::SDiv}, operation->getOpcode());
      (divides ? expandDivision : expandRemainder)(operation);
    }
  }
  for (IntrinsicInst* call : all<IntrinsicInst>(kernel)) {
    const bool counts = is_contained({Intrinsic::ctpop, Intrinsic::ctlz, Intrinsic::cttz}, call->getIntrinsicID());
    if (Value* value = plainer(*call)) {
      replace(call, value);
    } else if (call->getIntrinsicID() == Intrinsic::bswap || (counts && is_odd(call->getType()))) {
      IntrinsicLowering{layout}.LowerIntrinsicCall(call);
    } else if (auto* set = dyn_cast<MemSetInst>(call)) {
      expandMemSetAsLoop(set);
      set->eraseFromParent();
    } else if (auto* move = dyn_cast<MemMoveInst>(call)) {
      expandMemMoveAsLoop(move, TargetTransformInfo{layout});
      move->eraseFromParent();
    }
  }
}

}  // namespace kernelc::spirv
