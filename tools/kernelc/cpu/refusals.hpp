// Why items may not be vectorised. Each check throws a `Refusal`, whose reason the user can ask for.
#pragma once

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/Support/CommandLine.h>

#include "cost.hpp"

namespace kernelc::cpu {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): this is how LLVM takes an option
inline cl::opt<bool> at_any_cost{"hetero-vectorise-at-any-cost", cl::desc{"For testing the vectoriser"}};

/// `items` is the loop that has `test`.
inline void check_form(CallBase& test, Loop& items, const LoopInfo& loops) {
  LoopBlocksRPO blocks{&items};
  blocks.perform(&loops);
  if (containsIrreducibleCFG<const BasicBlock*>(blocks, loops)) {
    throw Refusal{"jumps into a loop"};
  }
  if (test.getArgOperand(0) != &items.getHeader()->front() || test.getPrevNode() != test.getArgOperand(0) ||
      items.getHeader()->size() != 3) {
    throw Refusal{"assigns to a variable from outside its step"};
  }
  for (BasicBlock* block : drop_begin(blocks)) {
    for (Instruction& instruction : *block) {
      const auto* call = dyn_cast<CallBase>(&instruction);
      const Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
      const auto fits = [](const Value* value) {
        return VectorType::isValidElementType(value->getType()) || isa<BasicBlock, MetadataAsValue>(value) ||
               value->getType()->isVoidTy();
      };
      const bool known = callee != nullptr && isa<CallInst>(call) &&
                         (!callee->isDeclaration() || isTriviallyVectorizable(callee->getIntrinsicID()) ||
                          isa<MemIntrinsic, NoAliasScopeDeclInst>(call) || call->isLifetimeStartOrEnd());
      if (call != nullptr && !known) {
        throw Refusal{callee == test.getCalledFunction() ? "starts a step inside another"
                                                         : "calls " + demangle(callee_name(*call)),
                      call->getDebugLoc()};
      }
      if (!fits(&instruction) || !all_of(instruction.operands(), fits) || isa<AllocaInst>(instruction) ||
          (instruction.isTerminator() && !isa<BranchInst>(instruction))) {
        throw Refusal{std::string{"has `"} + instruction.getOpcodeName() + "` in a form that no vector has",
                      instruction.getDebugLoc()};
      }
    }
  }
}

/// Items that are not independent after all. Among them is a step whose reducers' lane is a variable in memory.
inline void check_sharing(const Flow& flow, const Shapes& shapes) {
  for (const Node* node : flow.nodes) {
    bool masked = false;
    bool waits = false;
    for (const Node* above = node; above != nullptr; above = above->parent) {
      masked |= above->partial;
      waits |= above->partial && above->header;
    }
    for (const Instruction& instruction : *node->block) {
      if (const auto* store = dyn_cast<StoreInst>(&instruction);
          store != nullptr && shapes.of(store->getPointerOperand()).uniform() &&
          (!masked || isa<AllocaInst>(getUnderlyingObject(store->getPointerOperand())))) {
        throw Refusal{"writes one place from all its items, or has a reducer or a group whose address it keeps",
                      store->getDebugLoc()};
      }
      // A lane that spins would stop the lane that it waits for.
      if (waits && is_serial(instruction) && !instruction.use_empty()) {
        throw Refusal{"reads an atomic in a loop, and so may wait for another item", instruction.getDebugLoc()};
      }
    }
  }
}

inline void check_gain(const Cost& cost, unsigned lanes) {
  if (cost.size > 20'000) {
    throw Refusal{"has more than 20,000 instructions"};
  }
  if (!at_any_cost && cost.vector > 0.9 * cost.scalar * lanes) {
    throw Refusal{
        std::string{"would be slower: most of its work is "} +
        (cost.scattered > cost.vector / 3 ? "loads and stores whose addresses are not consecutive from item to item"
         : cost.serial > cost.vector / 3 ? "atomics, bins, copies of structures or wide integers, which go lane by lane"
                                         : "in loops and branches that differ from item to item")};
  }
}

}  // namespace kernelc::cpu
