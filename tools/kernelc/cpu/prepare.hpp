// Brings the inlined loops into the form that the vectoriser takes.
#pragma once

#include "../requests.hpp"
#include "../scalars.hpp"
#include "vectorise.hpp"

namespace kernelc::cpu {

/// Whether the lanes of a vector must take turns in `function`, as several may change one element. It stays a call
/// until its callers have been vectorised.
inline bool takes_turns(const Function& function) {
  StringRef name = function.getName();
  return name.consume_front("_ZN6hetero") &&
         (name.starts_with("6detail10add_to_bin") || name.drop_while(isDigit).starts_with("atomic_"));
}

inline void prepare(Module& module) {
  if (Function* test = module.getFunction(more_items)) {  // LLVM must leave the loops over items as they are
    test->setOnlyAccessesInaccessibleMemory();
    test->setCannotDuplicate();
    test->setWillReturn();
  }
  const std::string tidy = "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg";
  // Short loops are unrolled, so that the arrays which they index become registers.
  run_passes(module,
             "function(lower-constant-intrinsics," + tidy + ",loop(loop-rotate,loop-unroll-full)," + tidy + ")");
  for (Function& function : module) {
    for (IntrinsicInst* call : all<IntrinsicInst>(function)) {
      if (IRBuilder<> builder{call}; isa<WithOverflowInst>(call)) {
        replace(call, with_overflow(builder, *cast<WithOverflowInst>(call)));
      } else if (call->getIntrinsicID() == Intrinsic::assume || call->getIntrinsicID() == Intrinsic::prefetch) {
        call->eraseFromParent();
      }
    }
    if (calls(function, more_items)) {
      Aggregates::split(function);
    }
  }
  split_vectors(module);
  run_passes(module, "function(instsimplify,adce,lower-switch)");
  for (Function& function : module) {
    if (!function.empty()) {
      EliminateUnreachableBlocks(function);
    }
  }
  run_passes(module, "function(loop-simplify,lcssa)");
}

}  // namespace kernelc::cpu
