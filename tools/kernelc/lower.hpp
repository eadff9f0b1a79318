// Makes one function of a kernel, which depends on no flag and no target.
#pragma once

#include "arithmetic.hpp"
#include "check.hpp"
#include "failures.hpp"
#include "print.hpp"
#include "slice.hpp"
#include "tables.hpp"
#include "words.hpp"

namespace kernelc {

/// These passes make no instruction that the source could not have had.
inline constexpr StringRef simplify = "function(sroa,early-cse,instsimplify,simplifycfg)";
inline constexpr StringRef simplify_more =
    "function(sroa,jump-threading,sccp,instsimplify,simplifycfg,memcpyopt,early-cse<memssa>,adce),globaldce";

/// Inlines every call that can be. Each round may turn a call through a pointer into a direct one, or end a recursion.
inline void inline_all(Module& module) {
  const auto bodies = [&] { return count_if(module, [](const Function& function) { return !function.empty(); }); };
  // A pointer to a member function has been an integer, which LLVM 22 leaves in the call.
  const auto direct_member_calls = [&] {
    bool any = false;
    for (Function& function : module) {
      for (CallBase* call : all<CallBase>(function)) {
        using namespace PatternMatch;
        if (Value* callee = nullptr; match(call->getCalledOperand(), m_IntToPtr(m_PtrToInt(m_Value(callee))))) {
          call->setCalledOperand(callee);
          any = true;
        }
      }
    }
    return any;
  };
  for (auto before = bodies() + 1; bodies() > 1 && (direct_member_calls() || bodies() < before);) {
    before = bodies();
    run_passes(module, "ipsccp,cgscc(devirt<4>(inline<only-mandatory>," + simplify + ")),globaldce");
  }
}

/// How many instructions `function` will have once all is inlined, up to `most`.
inline std::size_t inlined_size(Function& function, std::size_t most, DenseMap<Function*, std::size_t>& known) {
  if (known.try_emplace(&function).second) {
    std::size_t size = function.getInstructionCount();
    for (const CallInst* call : all<CallInst>(function)) {
      Function* callee = call->getCalledFunction();
      size = std::min(most, size + (callee != nullptr ? inlined_size(*callee, most, known) : 0));
    }
    known[&function] = size;
  }
  return known[&function];
}

/// Removes what the host's flags have added for sanitizers, profiles and the optimiser.
inline void strip_instrumentation(Function& copy) {
  for (CallInst* call : all<CallInst>(copy)) {
    StringRef name = callee_name(*call);
    if (name.starts_with("__ubsan_handle") || name == "llvm.ubsantrap") {
      for (BasicBlock* test : to_vector(predecessors(call->getParent()))) {
        if (auto* branch = dyn_cast<BranchInst>(test->getTerminator()); branch != nullptr && branch->isConditional()) {
          branch->setCondition(ConstantInt::getBool(copy.getContext(), branch->getSuccessor(0) != call->getParent()));
        }
      }
    } else if (name.consume_front("llvm.") && call->use_empty() &&
               is_contained({"instrprof", "lifetime", "assume", "prefetch", "dbg", "invariant"},
                            name.split('.').first)) {
      call->eraseFromParent();
    }
  }
  removeUnreachableBlocks(copy);
}

class Kernel {
 public:
  explicit Kernel(const Request& asked)
      : request{asked}, module{std::make_unique<Module>("", asked.entry->getContext())} {}

  /// Throws a `Refusal` if a device cannot run the kernel.
  void lower() {
    module->setDataLayout(host_.getDataLayout());
    Function& entry = copy_source();
    answer_more_items(*module);
    std::vector<PassedWord> words = words_of(request, module->getDataLayout());
    Function& kernel = take_words(entry, words);
    for (Function& function : *module) {
      if (!function.empty() || meets_other_threads(function.getName())) {
        function.setConvergent();
      }
    }
    run_passes(*module, "function(lower-expect)," + simplify + ",ipsccp,globaldce");
    constexpr std::size_t most = 2'000'000;
    if (DenseMap<Function*, std::size_t> known; inlined_size(kernel, most, known) >= most) {
      throw Refusal{"has more than 2,000,000 instructions once its calls are inlined; use loops"};
    }
    inline_all(*module);
    for (int depth = 0; depth < 8 && switch_over_tables(*module); ++depth) {
      inline_all(*module);
    }
    AllocaInst* state = add_variable(kernel, ArrayType::get(Type::getInt64Ty(host_.getContext()), 3));
    answer_calls(*module, "hetero.thread_state", [&](IRBuilder<>& /*builder*/, CallBase& /*call*/) { return state; });
    run_passes(*module, "function(lower-constant-intrinsics)," + simplify_more);
    failures = failures_.number(*module);
    answer_question(*module, "hetero.may_fail", !failures.empty());
    run_passes(*module, simplify_more);
    prints = calls(kernel, "hetero.prints");
    answer_question(*module, "hetero.prints", true);
    strip_instrumentation(kernel);
    check(kernel);
    StripDebugInfo(*module);
    find_atomic_targets(kernel, words);
    indirect = follows_other_pointers(kernel);
    for (const Argument& parameter : kernel.args()) {
      if (!parameter.use_empty()) {
        used.push_back(parameter.getArgNo());
        passed.push_back(words[parameter.getArgNo()]);
        passed.back().use = !indirect && is_only_stored(parameter) ? PassedWord::value : passed.back().use;
      }
    }
  }

  /// For messages and profilers. A lambda is known by its place.
  std::string name() const {
    return !request.name.empty() || source == nullptr
               ? request.name.str()
               : (sys::path::filename(source->getFilename()) + ":" + Twine{source->getLine()}).str();
  }

  std::string title() const {
    const std::string known = request.name.empty() && source != nullptr ? "at " + name() : name();
    return known.empty() ? "the kernel" : "the kernel " + known;
  }

  const Request& request;
  /// Its one function is "kernel".
  std::unique_ptr<Module> module;
  /// The user's function, if it has a place.
  DISubprogram* source = nullptr;
  /// The parameters of "kernel" that it uses, and the word for each.
  std::vector<unsigned> used;
  std::vector<PassedWord> passed;
  std::vector<FailureSite> failures;
  bool indirect = false;
  bool prints = false;

 private:
  void rewrite(Function& copy, const Function& original) {
    DISubprogram* place = original.getSubprogram();
    // The operation of a `Reduce` is a function of the user's too, and may be met before the kernel.
    const bool takes_reduce = StringRef{source_name(original)}.contains("hetero::Reduce<");
    if ((source == nullptr || (takes_reduce && !source_takes_reduce_)) && place != nullptr &&
        !is_machinery(place->getFilename()) &&
        (place->getName().starts_with("operator()") || place->getName() == "hetero_run")) {
      source = place;
      source_takes_reduce_ = takes_reduce;
    }
    make_canonical(copy, original, host_, true);
    strip_instrumentation(copy);
    failures_.cut(copy, original);
    for (CallInst* call : all<CallInst>(copy)) {
      if (callee_name(*call) == "printf" || callee_name(*call) == "__printf_chk") {
        lower_printf(*call, host_);
      }
    }
  }

  Function& copy_source() {
    Slice slice{host_, *module, Side::gpu,
                [this](Function& copy, const Function& original) { rewrite(copy, original); }};
    Function* entry = slice.take(*request.entry);
    if (request.parts[1]->isPointerTy()) {
      throw Refusal{"is a pointer to a function; call that function from a lambda"};
    }
    if (!request.copyable) {
      throw Refusal{
          "captures what cannot be copied as bytes, such as a std::vector; capture a buffer's data() instead"};
    }
    for (const Function* function : slice.copied) {
      if (request.for_gpu && function->getSubprogram() != nullptr) {
        check_device_macros(*function->getSubprogram());
      }
    }
    // What only the CPU runs may call anything, and is not worth inlining to find that out.
    for (const GlobalValue* global : slice.borrowed) {
      const auto* function = dyn_cast<Function>(global);
      if (!request.for_gpu && function != nullptr && !function->isIntrinsic()) {
        if (std::string problem = problem_with_callee(*module->getFunction(function->getName())); !problem.empty()) {
          throw Refusal{std::move(problem)};
        }
      }
    }
    Function* failed = slice.take(*host_.getFunction("hetero_gpu_failed"));
    add_early_exits(*module, failed, slice.take(*host_.getFunction("hetero_gpu_group_failed")));
    return *entry;
  }

  Module& host_ = *request.entry->getParent();
  Failures failures_{host_};
  bool source_takes_reduce_ = false;
};

}  // namespace kernelc
