// PTX for NVIDIA's GPUs, from LLVM's back end.
#pragma once

#include <llvm/IR/InlineAsm.h>

#include "llvm.hpp"

namespace kernelc::ptx {

inline void answer_builtins(Module& module) {
  for (const auto& [builtin, special] :
       {std::pair{"hetero.thread_index", "tid"}, {"hetero.group_index", "ctaid"}, {"hetero.group_size", "ntid"}}) {
    answer_calls(module, builtin, [&](IRBuilder<>& builder, CallBase& call) {
      const auto axis = static_cast<char>('x' + cast<ConstantInt>(call.getArgOperand(0))->getZExtValue());
      const std::string name = std::string{"llvm.nvvm.read.ptx.sreg."} + special + "." + axis;
      CallInst* value = call_named(builder, module, name, builder.getInt32Ty());
      if (special == StringRef{"tid"}) {  // no group of ours has more threads
        value->addRangeRetAttr({APInt{32, 0}, APInt{32, 256}});
      }
      return builder.CreateZExt(value, call.getType());
    });
  }
  // The intrinsics for these have changed their names between versions.
  for (const auto& [builtin, text, constraints] :
       {std::tuple{"hetero.barrier", "bar.sync 0;", "~{memory}"},
        {"hetero.barrier.local", "bar.sync 0;", "~{memory}"},
        {"hetero.barrier.any", "bar.red.or.pred $0, 0, $1;", "=b,b,~{memory}"},
        {"hetero.row_barrier", "bar.warp.sync -1;", "~{memory}"}}) {
    answer_calls(module, builtin, [&](IRBuilder<>& builder, CallBase& call) {
      CallInst* made = builder.CreateCall(InlineAsm::get(call.getFunctionType(), text, constraints, true),
                                          to_vector_of<Value*>(call.args()));
      made->setConvergent();
      return made;
    });
  }
  answer_calls(module, "hetero.shuffle", [&](IRBuilder<>& builder, CallBase& call) {
    Value* kept_bits = builder.CreateSub(builder.getInt32(32), call.getArgOperand(2));  // of the thread's own place
    return call_named(builder, module, "llvm.nvvm.shfl.sync.idx.i32", call.getType(),
                      {builder.getInt32(~0U), call.getArgOperand(0), call.getArgOperand(1),
                       builder.CreateOr(builder.CreateShl(kept_bits, 8), 31)});
  });
  answer_calls(module, "hetero.ballot", [&](IRBuilder<>& builder, CallBase& call) {
    return call_named(builder, module, "llvm.nvvm.vote.ballot.sync", call.getType(),
                      {builder.getInt32(~0U), call.getArgOperand(0)});
  });
}

/// Turns `y + (x + 8)` into `(y + x) + 8`. An unrolled step leaves such indices, often as `or`s, and the back end can
/// then find each address from the one before it.
inline void add_constants_last(Function& kernel) {
  using namespace PatternMatch;
  for (BinaryOperator* sum : all<BinaryOperator>(kernel)) {
    Value* x = nullptr;
    Value* y = nullptr;
    ConstantInt* constant = nullptr;
    const auto inner = m_AddLike(m_Value(x), m_ConstantInt(constant));
    if (sum->getType()->isIntegerTy(64) && !isa<Constant>(sum->getOperand(1)) &&
        (match(sum, m_AddLike(inner, m_Value(y))) || match(sum, m_AddLike(m_Value(y), inner)))) {
      IRBuilder<> builder{sum};
      replace(sum, builder.CreateAdd(builder.CreateAdd(x, y), constant));
    }
  }
}

/// The size of a group is not stated: with `.reqntid`, ptxas spills registers to fit one more group on a
/// multiprocessor.
inline std::string write_module(Function& entry, bool /*cooperates*/) {
  Module& module = *entry.getParent();
  const TripleName triple{"nvptx64-nvidia-cuda"};
  const std::unique_ptr<TargetMachine> machine = machine_for(triple, "sm_60", "+ptx60");
  module.setTargetTriple(triple);
  module.setDataLayout(machine->createDataLayout());
  entry.setCallingConv(CallingConv::PTX_Kernel);
  const SyncScope::ID device = module.getContext().getOrInsertSyncScopeID("device");
  for_each(all<AtomicRMWInst>(entry), [&](auto* atomic) { atomic->setSyncScopeID(device); });
  for_each(all<AtomicCmpXchgInst>(entry), [&](auto* atomic) { atomic->setSyncScopeID(device); });
  answer_builtins(module);
  // Spaces come first, or an access to local memory and one to global memory might be merged into a generic one.
  infer_address_spaces(module);
  // With no vectoriser, which would make vectors of two bytes that the back end takes apart on the stack.
  run_passes(module, machine.get(), [](PassBuilder& builder, ModulePassManager& passes) {
    passes = builder.buildPerModuleDefaultPipeline(OptimizationLevel::O3);
  });
  add_constants_last(entry);
  run_passes(module, "function(early-cse,dce)", machine.get());
  return assembly_of(module, *machine);
}

}  // namespace kernelc::ptx
