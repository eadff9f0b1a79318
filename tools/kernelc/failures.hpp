// A GPU has no exceptions. Where a kernel would throw or abort, it notes the place in its report, and its thread
// returns.
#pragma once

#include <llvm/ADT/SetVector.h>

#include <map>

#include "places.hpp"

namespace kernelc {

/// As `FailureSite` in hetero/kernel/detail/code.hpp.
struct FailureSite {
  StringRef file;
  unsigned line = 0;
  std::string text;
  bool thrown = false;

  bool operator<(const FailureSite& other) const {
    return std::tie(file, line, text) < std::tie(other.file, other.line, other.text);
  }
};

inline void return_zero(BasicBlock* block) {
  Type* type = block->getParent()->getReturnType();
  IRBuilder<>{block}.CreateRet(type->isVoidTy() ? nullptr : Constant::getNullValue(type));
}

/// The call that makes `call` not return: itself, or one that is a few calls further in.
inline CallBase& innermost_exit(CallBase& call, int depth = 0) {
  for (User* user : call.users()) {  // of an exception's memory
    if (auto* thrower = dyn_cast<CallBase>(user); thrower != nullptr && callee_name(*thrower) == "__cxa_throw") {
      return *thrower;
    }
  }
  Function* callee = call.getCalledFunction();
  if (callee != nullptr && depth < 4 && !callee->getName().contains("assert_fail") &&
      !callee->getName().starts_with("_ZN6hetero6detail")) {
    for (CallBase* inner : all<CallBase>(*callee)) {
      if (inner->doesNotReturn()) {
        return innermost_exit(*inner, depth + 1);
      }
    }
  }
  return call;
}

/// As in "throws std::out_of_range".
inline std::string describe_exit(const CallBase& call) {
  StringRef name = callee_name(call);
  if (name == "__cxa_throw") {
    return "throws " + StringRef{demangle(call.getArgOperand(1)->getName())}.split(" for ").second.str();
  }
  const std::string readable = demangle(name);
  name = StringRef{readable}.split('(').first;
  if (name.consume_front("std::__throw_")) {
    name.consume_back("_fmt");
    return "throws std::" + name.str();
  }
  return "calls " + name.str();
}

/// On the CPU a failure is an exception, which must leave a `noexcept` function as it does on a GPU.
inline void ignore_noexcept(Function& copy) {
  if (calls(copy, "__clang_call_terminate") && !calls(copy, "__cxa_begin_catch")) {
    for (InvokeInst* invoke : all<InvokeInst>(copy)) {
      if (invoke->getLandingPadInst()->getNumClauses() != 0) {
        changeToCall(invoke);
      }
    }
    EliminateUnreachableBlocks(copy);
  }
}

class Failures {
 public:
  explicit Failures(Module& host) : host_{host} {}

  /// Replaces each way in which `copy` does not return with a failure.
  void cut(Function& copy, const Function& original) {
    // The standard library catches only to clean up.
    const DISubprogram* place = original.getSubprogram();
    const bool cleans_up = calls(copy, "__cxa_rethrow") && place != nullptr && !is_users(place->getFilename());
    const bool catches = calls(copy, "__cxa_begin_catch") && !cleans_up;
    for (InvokeInst* invoke : all<InvokeInst>(copy)) {
      if (IRBuilder<> builder{invoke}; catches && invoke->getLandingPadInst()->getNumClauses() != 0) {
        call_named(builder, host_, "hetero.try", builder.getVoidTy());
      }
      changeToCall(invoke);
    }
    // First all are described, as cutting one may remove what tells the type of another.
    std::vector<std::pair<CallInst*, FailureSite>> exits;
    for (CallInst* call : all<CallInst>(copy)) {
      if ((call->doesNotReturn() || callee_name(*call) == "__cxa_allocate_exception") &&
          (exits.empty() || exits.back().first->getParent() != call->getParent())) {
        exits.emplace_back(call, describe(innermost_exit(*call)));
      }
    }
    for (auto& [call, site] : exits) {
      fail_at(*call, std::move(site));
    }
    EliminateUnreachableBlocks(copy);
    copy.setPersonalityFn(nullptr);
  }

  /// Once all is inlined, numbers the failures that are left from 1, and gives them in that order.
  std::vector<FailureSite> number(Module& module) const {
    std::vector<FailureSite> sites;
    std::map<FailureSite, unsigned> numbers;
    answer_calls(module, "hetero.site", [&](IRBuilder<>& builder, CallBase& call) {
      FailureSite site = drafts_[cast<ConstantInt>(call.getArgOperand(0))->getZExtValue()];
      if (const DILocation* frame = users_frame(call.getDebugLoc()); frame != nullptr && site.line == at_the_call) {
        site = {frame->getFilename(), frame->getLine(), site.text, site.thrown};
      }
      const auto [entry, added] = numbers.try_emplace(site, sites.size() + 1);
      if (added) {
        sites.push_back(site);
      }
      return builder.getInt32(entry->second);
    });
    return sites;
  }

 private:
  /// In place of a line: the innermost place in the user's code, which is known once all is inlined.
  static constexpr unsigned at_the_call = ~1U;

  static FailureSite describe(const CallBase& call) {
    const StringRef name = callee_name(call);
    if (name.starts_with("_ZN6hetero6detail10fail_index")) {
      return {"", 0, text_of(call.getArgOperand(0)).str()};
    }
    if (name.starts_with("_ZSt21__glibcxx_assert_fail")) {
      return {"", at_the_call, text_of(call.getArgOperand(3)).str()};
    }
    if (name.contains("__assert_fail") || name.starts_with("_ZN6hetero6detail11fail_kernel")) {
      const auto* line = dyn_cast<ConstantInt>(call.getArgOperand(2));
      return {text_of(call.getArgOperand(1)),
              line != nullptr ? static_cast<unsigned>(line->getZExtValue()) : at_the_call,
              text_of(call.getArgOperand(0)).str()};
    }
    return {"", at_the_call, describe_exit(call), true};
  }

  void fail_at(CallInst& call, FailureSite site) {
    IRBuilder<> builder{&call};
    CallInst* number = call_named(builder, host_, "hetero.site", builder.getInt32Ty(),
                                  {builder.getInt32(static_cast<unsigned>(drafts_.size()))});
    number->setCannotMerge();
    const auto value = [&](unsigned index) { return site.line == 0 ? call.getArgOperand(index) : builder.getInt64(0); };
    call_named(builder, host_, "hetero_gpu_fail", builder.getVoidTy(), {number, value(1), value(2)});
    drafts_.push_back(std::move(site));
    BasicBlock* block = call.getParent();
    changeToUnreachable(&call);
    block->getTerminator()->eraseFromParent();
    return_zero(block);
  }

  Module& host_;
  std::vector<FailureSite> drafts_;
};

/// Whether a builtin is one that all the threads of a group come to.
inline bool meets_other_threads(StringRef name) {
  return name.starts_with("hetero.barrier") ||
         is_contained({"hetero.row_barrier", "hetero.shuffle", "hetero.ballot"}, name);
}

/// `functions`, and all that call them.
inline SetVector<Function*> with_callers(SetVector<Function*> functions) {
  for (std::size_t index = 0; index < functions.size(); ++index) {
    for (User* user : functions[index]->users()) {
      if (auto* call = dyn_cast<CallInst>(user)) {
        functions.insert(call->getFunction());
      }
    }
  }
  return functions;
}

/// After each call that may have failed, adds `if (failed()) return`. All the threads of a group run a function that
/// meets other threads, and must leave it together, so such a function asks `group_failed` instead.
inline void add_early_exits(Module& module, Function* failed, Function* group_failed) {
  SetVector<Function*> failing;
  SetVector<Function*> waiting;
  for (Function& function : module) {
    for (const CallInst* call : all<CallInst>(function)) {
      if (callee_name(*call) == "hetero.site" || call->isIndirectCall()) {
        failing.insert(&function);
      } else if (meets_other_threads(callee_name(*call))) {
        waiting.insert(&function);
      }
    }
  }
  failing = with_callers(failing);
  waiting = with_callers(waiting);
  for (Function* function : failing) {
    BasicBlock* exit = BasicBlock::Create(module.getContext(), "", function);
    return_zero(exit);
    for (CallInst* call : all<CallInst>(*function)) {
      if (Function* callee = call->getCalledFunction(); call->isIndirectCall() || failing.contains(callee)) {
        BasicBlock* block = call->getParent();
        BasicBlock* rest = block->splitBasicBlock(call->getNextNode());
        block->getTerminator()->eraseFromParent();
        IRBuilder<> builder{block};
        builder.SetCurrentDebugLocation(call->getDebugLoc());
        const bool together = waiting.contains(function) && !waiting.contains(callee);
        builder.CreateCondBr(builder.CreateCall(together ? group_failed : failed), exit, rest);
      }
    }
  }
}

}  // namespace kernelc
