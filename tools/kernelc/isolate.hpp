// Keeps a file's inline code apart from that of the program's other files.
//
// g++ and clang number lambdas differently, and order their captures differently. If the linker chose between the two
// compilers' copies of an inline function, one lambda could be called in place of another, in code that has no kernel.
#pragma once

#include <llvm/Support/CommandLine.h>

#include "places.hpp"

namespace kernelc {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): this is how LLVM takes an option
inline cl::opt<bool> linked_by_gcc{"hetero-linked-by-gcc", cl::desc{"The program has GCC's run-time libraries"}};

/// Whether `type` holds a closure whose captures have an order.
inline bool holds_captures(Type* type) {
  const auto* record = dyn_cast<StructType>(type);
  return (record != nullptr && record->hasName() && record->getName().starts_with("class.anon") &&
          record->getNumElements() > 1) ||
         any_of(type->subtypes(), holds_captures);
}

/// Whether a mangled name has a lambda in it, or a deduced type, which may be a lambda's.
inline bool names_closure(const GlobalValue& global) {
  const std::string name =
      global.getName().contains("Ul") || global.getName().contains("Da") ? demangle(global.getName()) : "";
  return StringRef{name}.contains("'lambda") || StringRef{name}.starts_with("auto ");
}

/// Variables stay shared, and so do functions whose addresses a program may compare.
inline void isolate(Module& host) {
  for (GlobalObject& global : host.global_objects()) {
    const auto* function = dyn_cast<Function>(&global);
    const auto* variable = dyn_cast<GlobalVariable>(&global);
    // A lambda's own type information has to be shared for std::function::target, and holds no code.
    const bool own = function != nullptr
                         ? !function->hasAddressTaken() || names_closure(global)
                         : variable != nullptr && variable->isConstant() && !global.getName().starts_with("_ZTI") &&
                               !global.getName().starts_with("_ZTS") &&
                               (names_closure(global) || holds_captures(global.getValueType()));
    if (global.hasLinkOnceODRLinkage() && own) {
      global.setLinkage(GlobalValue::InternalLinkage);
      global.setComdat(nullptr);
    } else if (variable != nullptr && global.isWeakForLinker() && holds_captures(global.getValueType())) {
      host.getContext().emitError("hetero: " + source_name(global) +
                                  " is a lambda with captures that all files share, and g++ orders captures otherwise "
                                  "than clang; make it constexpr, or a struct with an operator()");
    }
  }
  if (linked_by_gcc &&
      any_of(host, [](const Function& function) { return function.getName().starts_with("__kmpc_"); })) {
    host.getContext().emitError(
        "hetero: this file has OpenMP directives, and clang's do not run on g++'s library; move them to a file that is "
        "not given to hetero_add_kernels, or build the whole program with clang");
  }
}

}  // namespace kernelc
