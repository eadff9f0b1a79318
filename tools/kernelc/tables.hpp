// Makes a switch of a call through a constant table of functions, which is how `std::visit` works.
#pragma once

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/Utils/Local.h>

#include "llvm.hpp"

namespace kernelc {

/// `address` is in `table`, and `call` calls what is there.
inline void switch_over(CallInst& call, GlobalVariable& table, Value* address) {
  const DataLayout& layout = call.getDataLayout();
  IRBuilder<> builder{&call};
  Value* offset = builder.getInt64(0);
  for (; address != &table; address = cast<GEPOperator>(address)->getPointerOperand()) {
    offset = builder.CreateAdd(offset, emitGEPOffset(&builder, layout, cast<GEPOperator>(address)));
  }
  BasicBlock* before = call.getParent();
  BasicBlock* after = before->splitBasicBlock(&call);
  const auto new_block = [&] { return BasicBlock::Create(call.getContext(), "", after->getParent()); };
  before->getTerminator()->eraseFromParent();
  SwitchInst* choice = IRBuilder<>{before}.CreateSwitch(offset, new_block());
  IRBuilder<>{choice->getDefaultDest()}.CreateUnreachable();
  PHINode* result = call.use_empty() ? nullptr : IRBuilder<>{&call}.CreatePHI(call.getType(), 0);
  for (std::uint64_t place = 0; place < layout.getTypeAllocSize(table.getValueType()); place += 8) {
    Constant* entry = ConstantFoldLoadFromConst(table.getInitializer(), builder.getPtrTy(), APInt{64, place}, layout);
    if (auto* callee = dyn_cast_or_null<Function>(entry);
        callee && callee->getFunctionType() == call.getFunctionType()) {
      builder.SetInsertPoint(new_block());
      auto* direct = builder.Insert(cast<CallInst>(call.clone()));
      direct->setCalledOperand(callee);
      builder.CreateBr(after);
      choice->addCase(builder.getInt64(place), direct->getParent());
      if (result != nullptr) {
        result->addIncoming(direct, direct->getParent());
      }
    }
  }
  replace(&call, result);
}

/// Returns whether there were any.
inline bool switch_over_tables(Module& module) {
  bool found = false;
  for (Function& function : module) {
    for (CallInst* call : all<CallInst>(function)) {
      auto* load = dyn_cast<LoadInst>(call->getCalledOperand());
      Value* base = load != nullptr ? load->getPointerOperand() : call;
      while (auto* step = dyn_cast<GEPOperator>(base)) {
        base = step->getPointerOperand();
      }
      if (auto* table = dyn_cast<GlobalVariable>(base); table && table->isConstant() && table->hasInitializer()) {
        switch_over(*call, *table, load->getPointerOperand());
        found = true;
      }
    }
  }
  return found;
}

}  // namespace kernelc
