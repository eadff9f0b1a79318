// PTX for NVIDIA's GPUs, from LLVM's back end. The maths is libclc's.
#pragma once

#include <llvm/IR/InlineAsm.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/SourceMgr.h>

#include "arithmetic.hpp"

namespace kernelc::ptx {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): this is how LLVM takes an option
inline cl::opt<std::string> libclc{"hetero-libclc", cl::desc{"The file nvptx64--nvidiacl.bc"}};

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

/// Gives the C library's functions the names that OpenCL has for them, and links those.
inline void link_maths(Module& module, const Function& entry) {
  bool needed = false;
  for (Function& function : module) {
    if (const std::optional<Maths> maths = maths_named(function.getName())) {
      std::string mangled = "_Z" + utostr(maths->name.size()) + maths->name.str();
      for (const Argument& parameter : function.args()) {
        mangled += parameter.getType()->isFloatTy() ? 'f' : parameter.getType()->isDoubleTy() ? 'd' : 'i';
      }
      function.setName(mangled);
      needed = true;
    }
  }
  if (!needed) {
    return;
  }
  SMDiagnostic error;
  std::unique_ptr<Module> library = getLazyIRFileModule(libclc, error, module.getContext());
  if (!library) {
    throw Refusal{"needs libclc, and " + libclc + " cannot be read: " + error.getMessage().str()};
  }
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  Linker::linkModules(module, std::move(library), Linker::LinkOnlyNeeded);
  for (GlobalObject& global : module.global_objects()) {
    if (&global != &entry && !global.isDeclaration()) {
      global.setLinkage(GlobalValue::InternalLinkage);
      global.setComdat(nullptr);
    }
  }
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
  link_maths(module, entry);
  run_passes(module, "default<O3>", machine.get());
  for (const Function& function : module) {
    if (function.isDeclaration() && !function.isIntrinsic() && !function.use_empty()) {
      throw Refusal{"calls " + demangle(function.getName()) + ", which " + libclc + " lacks"};
    }
  }
  return assembly_of(module, *machine);
}

}  // namespace kernelc::ptx
