// Each step of a group lies between two barriers. This drops those that separate nothing, and marks those that need not
// order global memory.
#pragma once

#include "llvm.hpp"

namespace kernelc {

/// The instructions that may run after `barrier`, or else before it, with no other barrier between.
inline SmallPtrSet<Instruction*, 32> beside(Instruction& barrier, bool after) {
  SmallPtrSet<Instruction*, 32> found;
  for (std::vector<Instruction*> waiting{&barrier}; !waiting.empty();) {
    Instruction* from = waiting.back();
    waiting.pop_back();
    const auto visit = [&](Instruction* next) {
      const auto* call = dyn_cast<CallInst>(next);
      if ((call == nullptr || !callee_name(*call).starts_with("hetero.barrier")) && found.insert(next).second) {
        waiting.push_back(next);
      }
    };
    if (Instruction* next = after ? from->getNextNode() : from->getPrevNode()) {
      visit(next);
    } else if (after) {
      for_each(successors(from), [&](BasicBlock* block) { visit(&block->front()); });
    } else {
      for_each(predecessors(from->getParent()), [&](BasicBlock* block) { visit(&block->back()); });
    }
  }
  return found;
}

/// The kinds of memory that threads share and that some instructions use, as bits.
struct SharedUse {
  static constexpr unsigned local = 1;
  static constexpr unsigned global = 2;
  static constexpr unsigned exchange = 4;

  static unsigned kinds_at(const Value* pointer) {
    SmallVector<const Value*> origins;
    getUnderlyingObjects(pointer, origins, nullptr, 0);
    unsigned kinds = 0;
    for (const Value* origin : origins) {
      if (const auto* variable = dyn_cast<GlobalVariable>(origin)) {
        kinds |= variable->isConstant() ? 0 : variable->getName() == "exchange_memory" ? exchange : local;
      } else if (const auto* parameter = dyn_cast<Argument>(origin)) {
        kinds |= parameter->hasByValAttr() ? 0 : global;
      } else if (!isa<AllocaInst>(origin)) {
        kinds |= local | global | exchange;
      }
    }
    return kinds;
  }

  explicit SharedUse(const SmallPtrSetImpl<Instruction*>& region) {
    for (const Instruction* one : region) {
      for (const Use& operand : one->operands()) {
        const bool is_stored = isa<StoreInst>(one) && operand.getOperandNo() == 0;
        const bool is_source = isa<LoadInst>(one) || (isa<MemTransferInst>(one) && operand.getOperandNo() == 1);
        if (one->mayReadOrWriteMemory() && operand->getType()->isPointerTy() && !isa<Function>(operand) && !is_stored) {
          (is_source ? reads : writes) |= kinds_at(operand);
        }
      }
    }
  }

  unsigned reads = 0;
  unsigned writes = 0;
};

/// Whether `value` is sure to be stored, or to decide a branch, within `region`. So a load of it has ended by then.
inline bool is_consumed(Instruction& value, SmallPtrSetImpl<Instruction*>& region, int depth = 8) {
  const auto consumes = [&](User* user) {
    auto* next = cast<Instruction>(user);
    const BasicBlock* follows = isa<PHINode>(next) ? value.getParent()->getSingleSuccessor() : value.getParent();
    return next->getParent() == follows && region.contains(next) && is_consumed(*next, region, depth - 1);
  };
  return isa<StoreInst, BranchInst>(value) || (depth != 0 && any_of(value.users(), consumes));
}

/// One that need not order global memory becomes "hetero.barrier.local".
inline void thin_barriers(Function& kernel) {
  std::vector<CallInst*> kept;
  for (CallInst* call : all<CallInst>(kernel)) {
    if (callee_name(*call) == "hetero.barrier") {
      const SharedUse before{beside(*call, false)};
      const SharedUse after{beside(*call, true)};
      if (((before.writes & (after.reads | after.writes)) | (before.reads & after.writes)) != 0) {
        kept.push_back(call);
      } else {
        call->eraseFromParent();
      }
    }
  }
  for (CallInst* barrier : kept) {
    auto before = beside(*barrier, false);
    const auto may_be_late = [&](Instruction* one) {
      return isa<LoadInst>(one) && (SharedUse::kinds_at(one->getOperand(0)) & SharedUse::global) != 0 &&
             !is_consumed(*one, before);
    };
    if ((SharedUse{before}.writes & SharedUse::global) == 0 && none_of(before, may_be_late)) {
      barrier->setCalledFunction(kernel.getParent()->getOrInsertFunction(
          "hetero.barrier.local", barrier->getFunctionType(), barrier->getCalledFunction()->getAttributes()));
    }
  }
}

}  // namespace kernelc
