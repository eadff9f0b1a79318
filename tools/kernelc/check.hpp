// Refuses what a device cannot run. Only what is left of a kernel once it has been inlined and simplified counts.
#pragma once

#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Regex.h>

#include "places.hpp"

namespace kernelc {

// Each of these gives the reason, or an empty text.

inline std::string problem_with_intrinsic(const Function& callee) {
  constexpr StringRef known =
      "memcpy memmove memset abs smin smax umin umax ctpop ctlz cttz bswap bitreverse fshl fshr is.fpclass "
      "sadd.with uadd.with ssub.with usub.with smul.with umul.with "
      "sqrt fabs copysign floor ceil trunc round rint fma";
  const StringRef name = callee.getName().drop_front(5);
  if (any_of(split(known, ' '), [&](StringRef one) { return name.starts_with((one + ".").str()); })) {
    return "";
  }
  return name.starts_with("experimental.constrained")
             ? "depends on the rounding mode, which a GPU does not have; compile this file without -frounding-math"
         : name.starts_with("stacksave") ? "has an array whose size is not a constant"
                                         : "uses " + callee.getName().str() + ", which only the host has";
}

inline std::string problem_with_callee(const Function& callee) {
  const StringRef name = callee.getName();
  if (callee.isIntrinsic()) {
    return problem_with_intrinsic(callee);
  }
  if (name == "hetero.try") {
    return "has a try block; on a GPU an exception ends the item, so test for the condition instead";
  }
  if (!callee.isDeclaration()) {
    return callee.isVarArg() ? "calls " + source_name(callee) + ", which takes `...`; use a template"
                             : "recurses in " + source_name(callee) + "; use a loop";
  }
  if (name.starts_with("_Zn") || name.starts_with("_Zd") ||
      is_contained({"malloc", "calloc", "realloc", "free"}, name)) {
    return "allocates or frees memory, with " + source_name(callee) + "; use a std::array, or pass a buffer";
  }
  return name.starts_with("hetero.") ? ""
                                     : "calls " + source_name(callee) +
                                           ", whose body is not in this file; if it is yours, define it in a header";
}

inline std::string problem_with_constant(const Constant& constant, SmallPtrSetImpl<const Constant*>& seen) {
  if (isa<Function>(constant)) {
    return "keeps the address of " + source_name(cast<Function>(constant)) + "; use a lambda or a template";
  }
  if (const auto* variable = dyn_cast<GlobalVariable>(&constant); variable != nullptr && variable->isDeclaration()) {
    return "uses " + source_name(*variable) +
           (variable->isConstant()
                ? ", whose value is not in this file; define it in a header"
                : ", a static variable that is not constant; make it constexpr, or capture its value");
  }
  if (seen.insert(&constant).second) {
    for (const Use& part : constant.operands()) {
      const auto* inner = dyn_cast<Constant>(part);
      if (std::string problem = inner != nullptr ? problem_with_constant(*inner, seen) : ""; !problem.empty()) {
        return problem;
      }
    }
  }
  return "";
}

inline std::string problem_with_atomic(const Instruction& instruction) {
  const auto plain = [](const auto* atomic, AtomicOrdering order, const Type* type) {
    return order == AtomicOrdering::Monotonic && is_contained({32U, 64U}, type->getScalarSizeInBits()) &&
           !isa<AllocaInst>(getUnderlyingObject(atomic->getPointerOperand()));
  };
  bool fits = false;
  if (const auto* load = dyn_cast<LoadInst>(&instruction)) {
    fits = plain(load, load->getOrdering(), load->getType()) && load->getType()->isIntegerTy();
  } else if (const auto* store = dyn_cast<StoreInst>(&instruction)) {
    fits = plain(store, store->getOrdering(), store->getOperand(0)->getType()) &&
           store->getOperand(0)->getType()->isIntegerTy();
  } else if (const auto* swap = dyn_cast<AtomicCmpXchgInst>(&instruction)) {
    fits = plain(swap, swap->getMergedOrdering(), swap->getCompareOperand()->getType());
  } else if (const auto* change = dyn_cast<AtomicRMWInst>(&instruction)) {
    fits = plain(change, change->getOrdering(), change->getType()) && change->getOperation() <= AtomicRMWInst::FAdd &&
           change->getOperation() != AtomicRMWInst::Nand &&
           change->isFloatingPointOperation() != change->getType()->isIntegerTy();
  }
  return fits ? "" : "has an atomic operation that a GPU lacks; use hetero::atomic_add and its kin, on a buffer";
}

inline std::string problem_with(const Instruction& instruction, SmallPtrSetImpl<const Constant*>& seen) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  if (call != nullptr && call->getCalledFunction() == nullptr) {
    return call->isInlineAsm() ? "has inline assembly"
                               : "calls through a pointer or a virtual function; use a lambda or a template";
  }
  SmallVector<const Value*> values{call != nullptr ? call->args() : instruction.operands()};
  values.push_back(&instruction);
  for (const Value* value : values) {
    if (const Type* type = value->getType()->getScalarType();
        type->isFloatingPointTy() && !type->isFloatTy() && !type->isDoubleTy()) {
      return "uses long double, or another floating-point type that a GPU lacks; use float or double";
    }
    const auto* constant = dyn_cast<Constant>(value);
    if (std::string problem = constant != nullptr ? problem_with_constant(*constant, seen) : ""; !problem.empty()) {
      return problem;
    }
  }
  if (isa<SIToFPInst, UIToFPInst, FPToSIInst, FPToUIInst>(instruction) &&
      any_of(values, [](const Value* value) { return value->getType()->getScalarSizeInBits() > 64; })) {
    return "converts between a 128-bit integer and a floating-point number";
  }
  if (const auto* variable = dyn_cast<AllocaInst>(&instruction); variable != nullptr && !variable->isStaticAlloca()) {
    return "has an array whose size is not a constant";
  }
  return instruction.isAtomic() ? problem_with_atomic(instruction)
         : call != nullptr      ? problem_with_callee(*call->getCalledFunction())
                                : "";
}

/// Calls come first, as they say best what the user did.
inline void check(Function& kernel) {
  SmallPtrSet<const Constant*, 32> seen;
  for (const bool of_calls : {true, false}) {
    for (const Instruction& instruction : instructions(kernel)) {
      if (std::string problem = isa<CallInst>(instruction) == of_calls ? problem_with(instruction, seen) : "";
          !problem.empty()) {
        throw Refusal{std::move(problem), instruction.getDebugLoc()};
      }
    }
  }
}

/// A branch for one kind of device would be left out without a word, as a kernel is compiled once for them all.
inline void check_device_macros(const DISubprogram& function) {
  static StringSet<> clean;
  SmallString<128> path{function.getFilename()};
  if (sys::path::is_relative(path)) {
    path = (function.getDirectory() + "/" + function.getFilename()).str();
  }
  if (!is_users(path) || clean.contains(path)) {
    return;
  }
  const auto file = MemoryBuffer::getFile(path);
  const Regex test{"^[ \t]*#[ \t]*(el)?if.*(__SPIR__|__NVPTX__)"};
  unsigned number = 0;
  for (const StringRef line : split(file ? (*file)->getBuffer() : "", '\n')) {
    if (SmallVector<StringRef> parts; ++number != 0 && line.contains("__") && test.match(line, &parts)) {
      throw Refusal{"has code in a file that tests " + parts[2].str() +
                        ", but is compiled once for all devices; remove the test, and pass what differs as an argument",
                    DILocation::get(function.getContext(), number, 1, const_cast<DISubprogram*>(&function))};
    }
  }
  clean.insert(path);
}

}  // namespace kernelc
