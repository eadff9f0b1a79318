// LLVM's headers, what differs between its versions 19 and 22, and a few helpers.
#pragma once

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar/InferAddressSpaces.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <concepts>
#include <memory>
#include <string>
#include <vector>

namespace kernelc {

using namespace llvm;

#if LLVM_VERSION_MAJOR >= 21
using TripleName = Triple;
#else
using TripleName = std::string;
#endif

/// Thrown with what a kernel does that a device cannot. The reason follows "the kernel".
struct Refusal {
  std::string reason;
  const DILocation* where = nullptr;
};

/// The instructions that `function` has now, so that a loop over them may add and erase others.
template <std::derived_from<Instruction> Kind = Instruction>
std::vector<Kind*> all(Function& function) {
  std::vector<Kind*> found;
  for (Instruction& instruction : instructions(function)) {
    if (auto* match = dyn_cast<Kind>(&instruction)) {
      found.push_back(match);
    }
  }
  return found;
}

/// Empty for a call through a pointer.
inline StringRef callee_name(const CallBase& call) {
  const auto* callee = dyn_cast<GlobalValue>(call.getCalledOperand());
  return callee != nullptr ? callee->getName() : "";
}

/// Empty unless `value` points to constant text.
inline StringRef text_of(const Value* value) {
  StringRef text;
  return getConstantStringInfo(value, text) ? text : "";
}

/// `with` is null if `old` has no result.
inline void replace(Instruction* old, Value* with) {
  if (auto* invoke = dyn_cast<InvokeInst>(old)) {
    old = changeToCall(invoke);
  }
  if (with != nullptr) {
    old->replaceAllUsesWith(with);
  }
  old->eraseFromParent();
}

/// Replaces each call of the function `name` with what `answer` gives.
inline void answer_calls(Module& module, StringRef name, function_ref<Value*(IRBuilder<>&, CallBase&)> answer) {
  for (Function* function = module.getFunction(name); function != nullptr && !function->use_empty();) {
    auto* call = cast<CallBase>(function->user_back());
    IRBuilder<> builder{call};
    replace(call, answer(builder, *call));
  }
}

inline void answer_question(Module& module, StringRef name, bool truth) {
  answer_calls(module, name, [&](IRBuilder<>& builder, CallBase& /*call*/) { return builder.getInt1(truth); });
}

inline AllocaInst* add_variable(Function& function, Type* type) {
  return IRBuilder<>{&function.getEntryBlock(), function.getEntryBlock().begin()}.CreateAlloca(type);
}

inline bool calls(Function& function, StringRef name) {
  return any_of(all<CallBase>(function), [&](const CallBase* call) { return callee_name(*call) == name; });
}

/// For a symbol, as drivers and assemblers take only plain letters.
inline std::string plain_name(std::string name) {
  std::ranges::replace_if(name, [](char letter) { return !isAlnum(letter); }, '_');
  return isAlpha(name[0]) ? name : "the_" + name;
}

/// Calls the function `name` of `module`, which is declared if need be.
inline CallInst* call_named(IRBuilderBase& builder, Module& module, StringRef name, Type* result,
                            ArrayRef<Value*> arguments = {}) {
  const auto types = map_to_vector(arguments, [](Value* argument) { return argument->getType(); });
  return builder.CreateCall(module.getOrInsertFunction(name, FunctionType::get(result, types, false)), arguments);
}

/// Runs the passes that `add` chooses. `machine` is null for code of no particular target.
inline void run_passes(Module& module, TargetMachine* machine,
                       function_ref<void(PassBuilder&, ModulePassManager&)> add) {
  LoopAnalysisManager of_loops;
  FunctionAnalysisManager of_functions;
  CGSCCAnalysisManager of_calls;
  ModuleAnalysisManager of_module;
  PipelineTuningOptions tuning;
  tuning.LoopVectorization = false;  // a pipeline that is given as text sets this itself
  PassBuilder builder{machine, tuning};
  builder.registerLoopAnalyses(of_loops);
  builder.registerFunctionAnalyses(of_functions);
  builder.registerCGSCCAnalyses(of_calls);
  builder.registerModuleAnalyses(of_module);
  builder.crossRegisterProxies(of_loops, of_functions, of_calls, of_module);
  ModulePassManager passes;
  add(builder, passes);
  passes.run(module, of_module);
}

/// `pipeline` is written as for `opt -passes`.
inline void run_passes(Module& module, const Twine& pipeline, TargetMachine* machine = nullptr) {
  run_passes(module, machine, [&](PassBuilder& builder, ModulePassManager& passes) {
    if (Error error = builder.parsePassPipeline(passes, pipeline.str())) {
      report_fatal_error(std::move(error));
    }
  });
}

/// Follows only the casts that are there. With a target it would also take variables for private, and LLVM would go on
/// to replace one that is a copy of a constant table with that table.
inline void infer_address_spaces(Module& module) {
  run_passes(module, nullptr, [](PassBuilder& /*builder*/, ModulePassManager& passes) {
    passes.addPass(createModuleToFunctionPassAdaptor(InferAddressSpacesPass{0}));
  });
}

/// The machine never fuses a product with a sum.
inline std::unique_ptr<TargetMachine> machine_for(const TripleName& triple, StringRef processor, StringRef features) {
  std::string error;
  const auto* target = TargetRegistry::lookupTarget(triple, error);
  if (target == nullptr) {
    throw Refusal{"needs a back end that this clang lacks: " + error};
  }
  TargetOptions options;
  options.AllowFPOpFusion = FPOpFusion::Strict;
  return std::unique_ptr<TargetMachine>{
      target->createTargetMachine(triple, processor, features, options, Reloc::PIC_, {}, CodeGenOptLevel::Aggressive)};
}

inline std::string assembly_of(Module& module, TargetMachine& machine) {
  SmallString<0> text;
  raw_svector_ostream stream{text};
  legacy::PassManager passes;
  machine.addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::AssemblyFile);
  passes.run(module);
  return std::string{text};
}

}  // namespace kernelc
