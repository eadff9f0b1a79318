// Gives a copied function one meaning, whichever flags it was compiled with and whichever device will run it.
#pragma once

#include <array>
#include <optional>

#include "llvm.hpp"

namespace kernelc {

/// A function of <cmath> that has no effect but its result. The name is that for `double`.
struct Maths {
  StringRef name;
  /// If the result is exact, the instruction that gives it. Any other stays a call, which each target answers.
  Intrinsic::ID exact = Intrinsic::not_intrinsic;
};

inline std::optional<Maths> maths_named(StringRef name) {
  static constexpr std::array<Maths, 10> exact{{{"sqrt", Intrinsic::sqrt},
                                                {"fabs", Intrinsic::fabs},
                                                {"copysign", Intrinsic::copysign},
                                                {"floor", Intrinsic::floor},
                                                {"ceil", Intrinsic::ceil},
                                                {"trunc", Intrinsic::trunc},
                                                {"round", Intrinsic::round},
                                                {"rint", Intrinsic::rint},
                                                {"nearbyint", Intrinsic::rint},
                                                {"fma", Intrinsic::fma}}};
  constexpr StringRef others =
      "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp exp2 exp10 expm1 log log2 log10 log1p "
      "logb "
      "ilogb cbrt erf erfc tgamma lgamma pow hypot fdim fmod remainder nextafter ldexp";
  for (const StringRef stem : {name, name.ends_with("f") ? name.drop_back() : name}) {
    if (const auto* found = find_if(exact, [&](const Maths& one) { return one.name == stem; }); found != exact.end()) {
      return *found;
    }
    if (is_contained(split(others, ' '), stem)) {
      return Maths{stem};
    }
  }
  return std::nullopt;
}

/// A call of the C library's `name`, or of its form for `float`. The optimiser will not put another in its place.
inline Value* call_maths(IRBuilder<>& builder, Module& host, StringRef name, Type* result, ArrayRef<Value*> arguments) {
  const std::string whole = (name + (arguments[0]->getType()->isFloatTy() ? "f" : "")).str();
  CallInst* call = call_named(builder, host, whole, result, arguments);
  call->addFnAttr(Attribute::NoBuiltin);
  if (auto* declared = call->getCalledFunction()) {
    declared->setAttributes({});  // -ffinite-math-only marks its parameters
  }
  if (maths_named(name)) {
    call->setDoesNotAccessMemory();
    call->setDoesNotThrow();
    call->addFnAttr(Attribute::WillReturn);
  }
  return call;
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
  if (const std::optional<Maths> maths = maths_named(name)) {
    return maths->exact != Intrinsic::not_intrinsic ? builder.CreateIntrinsic(maths->exact, {real}, arguments)
                                                    : call_maths(builder, host, maths->name, call.getType(), arguments);
  }
  if (callee->isIntrinsic() && (name == "frexp" || name == "modf")) {
    Type* second = call.getType()->getStructElementType(1);
    arguments.push_back(add_variable(*call.getFunction(), second));
    Value* pair = builder.CreateInsertValue(PoisonValue::get(call.getType()),
                                            call_maths(builder, host, name, real, arguments), 0);
    return builder.CreateInsertValue(pair, builder.CreateLoad(second, arguments[1]), 1);
  }
  name = name == "minnum" ? "fmin" : name == "maxnum" ? "fmax" : name;
  const bool in_library = is_contained({"fmin", "fmax", "lround", "llround", "lrint", "llrint"}, name);
  return callee->isIntrinsic() && in_library ? call_maths(builder, host, name, call.getType(), arguments) : nullptr;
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
      better = call_maths(builder, host, "fmod", type, {instruction->getOperand(0), instruction->getOperand(1)});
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
