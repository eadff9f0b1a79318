// SPIR-V's instruction for each of LLVM's that has a direct counterpart.
#pragma once

#include "../llvm.hpp"
#include "sections.hpp"

namespace kernelc::spirv {

// clang-format off
inline spv::Op opcode_of(const Instruction& instruction) {
  using I = Instruction;
  using C = CmpInst;
  using A = AtomicRMWInst;
  using namespace spv;
  static const std::map<unsigned, Op> operations{
      {I::Add, OpIAdd}, {I::Sub, OpISub}, {I::Mul, OpIMul}, {I::UDiv, OpUDiv}, {I::SDiv, OpSDiv}, {I::URem, OpUMod},
      {I::SRem, OpSRem}, {I::Shl, OpShiftLeftLogical}, {I::LShr, OpShiftRightLogical},
      {I::AShr, OpShiftRightArithmetic}, {I::And, OpBitwiseAnd}, {I::Or, OpBitwiseOr}, {I::Xor, OpBitwiseXor},
      {I::FNeg, OpFNegate}, {I::FAdd, OpFAdd}, {I::FSub, OpFSub}, {I::FMul, OpFMul}, {I::FDiv, OpFDiv},
      {I::Trunc, OpUConvert}, {I::ZExt, OpUConvert}, {I::SExt, OpSConvert}, {I::FPTrunc, OpFConvert},
      {I::FPExt, OpFConvert}, {I::FPToUI, OpConvertFToU}, {I::FPToSI, OpConvertFToS}, {I::UIToFP, OpConvertUToF},
      {I::SIToFP, OpConvertSToF}, {I::PtrToInt, OpConvertPtrToU}, {I::IntToPtr, OpConvertUToPtr},
      {I::BitCast, OpBitcast}, {I::Select, OpSelect}};
  static const std::map<unsigned, Op> on_bools{
      {I::And, OpLogicalAnd}, {I::Mul, OpLogicalAnd}, {I::Or, OpLogicalOr}, {I::Xor, OpLogicalNotEqual},
      {I::Add, OpLogicalNotEqual}, {I::Sub, OpLogicalNotEqual}, {I::Select, OpSelect}};
  static const std::map<unsigned, Op> comparisons{
      {C::ICMP_EQ, OpIEqual}, {C::ICMP_NE, OpINotEqual}, {C::ICMP_ULT, OpULessThan}, {C::ICMP_ULE, OpULessThanEqual},
      {C::ICMP_UGT, OpUGreaterThan}, {C::ICMP_UGE, OpUGreaterThanEqual}, {C::ICMP_SLT, OpSLessThan},
      {C::ICMP_SLE, OpSLessThanEqual}, {C::ICMP_SGT, OpSGreaterThan}, {C::ICMP_SGE, OpSGreaterThanEqual},
      {C::FCMP_OEQ, OpFOrdEqual}, {C::FCMP_ONE, OpFOrdNotEqual}, {C::FCMP_OLT, OpFOrdLessThan},
      {C::FCMP_OLE, OpFOrdLessThanEqual}, {C::FCMP_OGT, OpFOrdGreaterThan}, {C::FCMP_OGE, OpFOrdGreaterThanEqual},
      {C::FCMP_UEQ, OpFUnordEqual}, {C::FCMP_UNE, OpFUnordNotEqual}, {C::FCMP_ULT, OpFUnordLessThan},
      {C::FCMP_ULE, OpFUnordLessThanEqual}, {C::FCMP_UGT, OpFUnordGreaterThan},
      {C::FCMP_UGE, OpFUnordGreaterThanEqual}, {C::FCMP_ORD, OpOrdered}, {C::FCMP_UNO, OpUnordered}};
  static const std::map<unsigned, Op> atomics{
      {A::Xchg, OpAtomicExchange}, {A::Add, OpAtomicIAdd}, {A::Sub, OpAtomicISub}, {A::And, OpAtomicAnd},
      {A::Or, OpAtomicOr}, {A::Xor, OpAtomicXor}, {A::Min, OpAtomicSMin}, {A::Max, OpAtomicSMax},
      {A::UMin, OpAtomicUMin}, {A::UMax, OpAtomicUMax}, {A::FAdd, OpAtomicFAddEXT}};
  // clang-format on
  const auto from = [&](const std::map<unsigned, Op>& table, unsigned key) {
    return table.contains(key)
               ? table.at(key)
               : throw Refusal{std::string{"uses `"} + instruction.getOpcodeName() + "` as SPIR-V cannot"};
  };
  if (const auto* test = dyn_cast<C>(&instruction)) {
    return from(comparisons, test->getPredicate());
  }
  if (const auto* change = dyn_cast<A>(&instruction)) {
    return from(atomics, change->getOperation());
  }
  return from(instruction.getType()->isIntegerTy(1) ? on_bools : operations, instruction.getOpcode());
}

/// The number of a function in OpenCL's library.
inline std::uint32_t library_function(const Function& callee) {
  using namespace OpenCLLIB;
  // clang-format off
  static const StringMap<Entrypoints> numbers{
      {"sqrt", Sqrt}, {"fabs", Fabs}, {"copysign", Copysign}, {"floor", Floor}, {"ceil", Ceil}, {"trunc", Trunc},
      {"round", Round}, {"rint", Rint}, {"fma", Fma}, {"ctpop", Popcount}, {"ctlz", Clz}, {"cttz", Ctz},
      {"u_mul_hi", UMul_hi}};
  // clang-format on
  const StringRef name = callee.isIntrinsic() ? callee.getName().drop_front(5).split('.').first : callee.getName();
  const auto found = numbers.find(name);
  return found != numbers.end() ? found->second : throw Refusal{"calls " + name.str() + ", which SPIR-V lacks"};
}

}  // namespace kernelc::spirv
