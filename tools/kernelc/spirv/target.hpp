// SPIR-V for Level Zero. The kernel is brought down to what the writer knows; the driver's compiler optimises it.
#pragma once

#include <llvm/Analysis/Utils/Local.h>

#include "../scalars.hpp"
#include "intrinsics.hpp"
#include "writer.hpp"

namespace kernelc::spirv {

/// Makes an instruction of each constant that is computed, such as an address in a table.
inline void expand_constants(Function& kernel) {
  for (std::vector<Instruction*> waiting = all(kernel); !waiting.empty();) {
    Instruction* user = waiting.back();
    waiting.pop_back();
    for (Use& operand : user->operands()) {
      if (auto* computed = dyn_cast<ConstantExpr>(operand)) {
        auto* phi = dyn_cast<PHINode>(user);
        IRBuilder<> builder{phi != nullptr ? phi->getIncomingBlock(operand)->getTerminator() : user};
        operand = waiting.emplace_back(builder.Insert(computed->getAsInstruction()));
      }
    }
  }
}

/// Addresses become offsets in bytes, and are compared as integers. A `bool` becomes a byte where SPIR-V has no
/// instruction for it. Returns null if `instruction` can stay.
inline Value* plainer(Instruction& instruction) {
  IRBuilder<> builder{&instruction};
  Type* type = instruction.getType();
  Value* first = instruction.getNumOperands() != 0 ? instruction.getOperand(0) : &instruction;
  const bool of_bool = first->getType()->isIntegerTy(1);
  if (auto* address = dyn_cast<GetElementPtrInst>(&instruction)) {
    return builder.CreatePtrAdd(first, emitGEPOffset(&builder, instruction.getDataLayout(), address, true), "",
                                address->isInBounds() ? GEPNoWrapFlags::inBounds() : GEPNoWrapFlags::none());
  }
  if (auto* test = dyn_cast<ICmpInst>(&instruction); test != nullptr && (of_bool || first->getType()->isPointerTy())) {
    const auto number = [&](Value* value) {
      return of_bool ? builder.CreateIntCast(value, builder.getInt8Ty(), test->isSigned())
                     : builder.CreatePtrToInt(value, builder.getInt64Ty());
    };
    Value* left = number(first);
    return builder.CreateICmp(test->getPredicate(), left, number(test->getOperand(1)));
  }
  if (isa<TruncInst>(instruction) && type->isIntegerTy(1)) {
    return builder.CreateIsNotNull(builder.CreateAnd(first, 1));
  }
  return isa<FreezeInst>(instruction) ? first : nullptr;
}

inline void make_plainer(Function& kernel) {
  expand_constants(kernel);
  for (Instruction* instruction : all(kernel)) {
    if (Value* value = plainer(*instruction)) {
      replace(instruction, value);
    }
  }
}

/// A pointer is generic, unless it can be traced to a parameter or a variable.
inline void assign_address_spaces(Function& kernel) {
  Module& module = *kernel.getParent();
  for (GlobalVariable* table : to_vector(make_pointer_range(module.globals()))) {
    if (table->getAddressSpace() == 0) {
      auto* moved = new GlobalVariable{
          module,  table->getValueType(),       true, GlobalValue::InternalLinkage, table->getInitializer(), "",
          nullptr, GlobalValue::NotThreadLocal, 1};
      moved->setAlignment(table->getAlign());
      table->replaceAllUsesWith(ConstantExpr::getAddrSpaceCast(moved, table->getType()));
      table->eraseFromParent();
    }
  }
  for (AllocaInst* variable : all<AllocaInst>(kernel)) {
    IRBuilder<> builder{variable};
    AllocaInst* moved = builder.CreateAlloca(variable->getAllocatedType(), private_space, variable->getArraySize());
    moved->setAlignment(variable->getAlign());
    replace(variable, builder.CreateAddrSpaceCast(moved, variable->getType()));
  }
  infer_address_spaces(module);
}

inline std::string write_module(Function& entry, bool cooperates) {
  Module& module = *entry.getParent();
  split_vectors(module);
  lower_intrinsics(entry);
  Aggregates::split(entry);
  split_vectors(module);  // those that were members
  run_passes(module, "function(lower-switch,adce)");
  removeUnreachableBlocks(entry);
  make_plainer(entry);
  Integers::split(entry);
  run_passes(module, "function(instsimplify,adce)");
  assign_address_spaces(entry);
  make_plainer(entry);
  run_passes(module, "function(dce)");
  return Writer::write(entry, cooperates);
}

}  // namespace kernelc::spirv
