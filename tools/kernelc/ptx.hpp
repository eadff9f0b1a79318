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
      return builder.CreateZExt(call_named(builder, module, name, builder.getInt32Ty()), call.getType());
    });
  }
  // The intrinsic for this has changed its name between versions.
  answer_calls(module, "hetero.barrier", [](IRBuilder<>& builder, CallBase& call) -> Value* {
    builder.CreateCall(InlineAsm::get(call.getFunctionType(), "bar.sync 0;", "~{memory}", true))->setConvergent();
    return nullptr;
  });
  answer_calls(module, "hetero.shuffle", [&](IRBuilder<>& builder, CallBase& call) {
    return call_named(builder, module, "llvm.nvvm.shfl.sync.idx.i32", call.getType(),
                      {builder.getInt32(~0U), call.getArgOperand(0), call.getArgOperand(1), builder.getInt32(31)});
  });
}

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
  run_passes(module, "default<O3>", machine.get());
  return assembly_of(module, *machine);
}

}  // namespace kernelc::ptx
