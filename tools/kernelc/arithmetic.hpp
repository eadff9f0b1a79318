// Gives a copied function one meaning, whichever flags it was compiled with and whichever device will run it.
#pragma once

#include "llvm.hpp"

namespace kernelc {

/// The instruction for a function of <cmath> that every device has, by its name for `double`. The other functions are
/// in library/hetero_kernelc.
inline Intrinsic::ID instruction_for(StringRef name) {
  static const StringMap<Intrinsic::ID> known{{"sqrt", Intrinsic::sqrt},         {"fabs", Intrinsic::fabs},
                                              {"copysign", Intrinsic::copysign}, {"floor", Intrinsic::floor},
                                              {"ceil", Intrinsic::ceil},         {"trunc", Intrinsic::trunc},
                                              {"round", Intrinsic::round},       {"rint", Intrinsic::rint},
                                              {"nearbyint", Intrinsic::rint},    {"fma", Intrinsic::fma}};
  return known.lookup(name);
}

/// A call of the library's `name`, or of its form for `float`. Null if there is none.
inline Value* call_maths(IRBuilder<>& builder, Module& host, StringRef name, ArrayRef<Value*> arguments) {
  Function* ours = host.getFunction(("hetero_any_" + name + (arguments[0]->getType()->isFloatTy() ? "f" : "")).str());
  return ours != nullptr ? builder.CreateCall(ours, arguments) : nullptr;
}

/// Clang makes a call or an intrinsic of the same function, depending on -fmath-errno. Null if `call` is as it should
/// be.
inline Value* canonical_maths(CallBase& call, Module& host) {
  Type* real = call.arg_empty() ? call.getType() : call.getArgOperand(0)->getType();
  const Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclarationForLinker() || !(real->isFloatTy() || real->isDoubleTy())) {
    return nullptr;
  }
  IRBuilder<> builder{&call};
  SmallVector<Value*> arguments{call.args()};
  StringRef name = callee->isIntrinsic() ? callee->getName().drop_front(5).split('.').first : callee->getName();
  if (name == "fmuladd") {
    return builder.CreateFAdd(builder.CreateFMul(arguments[0], arguments[1]), arguments[2]);
  }
  if (const Intrinsic::ID exact = instruction_for(name.ends_with("f") ? name.drop_back() : name)) {
    return builder.CreateIntrinsic(exact, {real}, arguments);
  }
  if (!callee->isIntrinsic()) {
    return nullptr;
  }
  if (name == "frexp" || name == "modf" || name == "sincos") {  // the intrinsic returns what the function stores
    Type* second = call.getType()->getStructElementType(1);
    Value* stored = add_variable(*call.getFunction(), second);
    Value* first = name == "sincos" ? call_maths(builder, host, "sin", arguments)
                                    : call_maths(builder, host, name, {arguments[0], stored});
    Value* other = name == "sincos" ? call_maths(builder, host, "cos", arguments) : builder.CreateLoad(second, stored);
    return builder.CreateInsertValue(builder.CreateInsertValue(PoisonValue::get(call.getType()), first, 0), other, 1);
  }
  return call_maths(builder, host, name == "minnum" ? "fmin" : name == "maxnum" ? "fmax" : name, arguments);
}

inline void make_canonical(Function& copy, const Function& original, Module& host, bool on_gpu) {
  for (Instruction* instruction : all(copy)) {
    if (isa<FPMathOperator>(instruction)) {
      instruction->copyFastMathFlags(FastMathFlags{});
    }
    IRBuilder<> builder{instruction};
    Type* type = instruction->getType();
    auto* call = dyn_cast<CallBase>(instruction);
    const StringRef callee = call != nullptr ? callee_name(*call) : "";
    Value* better = call != nullptr ? canonical_maths(*call, host) : nullptr;
    if (instruction->getOpcode() == Instruction::FRem && (type->isFloatTy() || type->isDoubleTy())) {
      better = call_maths(builder, host, "fmod", {instruction->getOperand(0), instruction->getOperand(1)});
    } else if (callee == "hetero.on_gpu") {
      better = builder.getInt1(on_gpu);
    } else if (callee.starts_with("_ZSt4__lg") && original.getName().starts_with("_ZSt6__sort")) {
      // With no depth to spare, std::sort is a heap sort and does not recurse. Equal keys must end alike everywhere.
      better = Constant::getNullValue(type);
    }
    if (better != nullptr) {
      replace(instruction, better);
    }
  }
  removeUnreachableBlocks(copy);
}

}  // namespace kernelc
