// The CPU's loops, for all the kernels of a file.
#pragma once

#include <llvm/IR/Verifier.h>

#include "../remarks.hpp"
#include "prepare.hpp"

namespace kernelc {

/// As `HostLoops` in hetero/kernel/detail/code.hpp: the items at each width of vector, the rest, and the grain.
using HostLoops = std::array<Constant*, 5>;

class CpuLoops {
 public:
  CpuLoops(Module& host, bool unoptimised, Remarks& remarks)
      : host_{host}, remarks_{remarks}, watched_{is_watched(host, unoptimised)} {
    own_.setTargetTriple(host.getTargetTriple());
    own_.setDataLayout(host.getDataLayout());
  }

  /// Gives functions of the host, which `finish` defines.
  HostLoops add(const Kernel& kernel) {
    const Request& request = kernel.request;
    Constant* none = ConstantPointerNull::get(PointerType::getUnqual(host_.getContext()));
    HostLoops loops{none, none, none, none, address(1)};
    for (std::size_t index = 0; index < 4; ++index) {
      if (Function* source = index < 3 ? request.items : request.rest) {
        const std::size_t level = index < 3 ? std::min(index, processors_.size() - 1) : 0;
        loops[index] = watched_ ? slice_.take(*source) : declare(*slice_.take(*source), kernel, level);
      }
    }
    if (request.items != nullptr && watched_) {
      remarks_.add(kernel, nullptr, "is not vectorised: it is built for a sanitizer, for coverage or for a debugger",
                   false);
    } else if (request.items != nullptr) {
      GlobalVariable*& grain = roots_[slice_.take(*request.items)].grain;  // a counted launch shares the loops
      loops[4] = grain = grain != nullptr
                             ? grain
                             : new GlobalVariable{host_, none->getType(), true, GlobalValue::ExternalLinkage, nullptr};
    }
    return loops;
  }

  /// The loops go into the host's module as assembly, where none of the user's flags can touch them.
  void finish() {
    if (roots_.empty()) {
      return;
    }
    std::erase_if(slice_.borrowed, [](const GlobalValue* global) { return global->isDeclarationForLinker(); });
    appendToCompilerUsed(host_, slice_.borrowed);
    if (!remarks_.wanted) {
      StripDebugInfo(own_);
    }
    run_passes(own_, "function(lower-expect)," + simplify);
    inline_all(own_);
    answer_calls(own_, "hetero.may_be_inspected", [&](IRBuilder<>& builder, CallBase& call) {
      return builder.getInt1(roots_.lookup(call.getFunction()).grain == nullptr);
    });
    host_.appendModuleInlineAsm(assemble(0));
    answer_question(own_, "hetero.may_have_listener", false);
    run_passes(own_, simplify + ",globaldce");
    cpu::prepare(own_);
    for (std::size_t level = 1; level < processors_.size(); ++level) {
      host_.appendModuleInlineAsm(assemble(level));
    }
    for (const auto& [loop, root] : roots_) {
      if (root.grain != nullptr) {
        root.grain->replaceAllUsesWith(address(root.lanes));
        root.grain->eraseFromParent();
      }
    }
  }

 private:
  struct Root {
    /// The highest level that the loop is wanted at.
    std::size_t level = 0;
    Remarks::Subject subject;
    /// Stands for `lanes`, the most at any level, until that is known.
    GlobalVariable* grain = nullptr;
    unsigned lanes = 1;
  };

  Constant* address(std::uint64_t number) const {
    return ConstantExpr::getIntToPtr(ConstantInt::get(Type::getInt64Ty(host_.getContext()), number),
                                     PointerType::getUnqual(host_.getContext()));
  }

  /// Whether a sanitizer, a coverage tool or a debugger should see the loops. Then they are compiled with the host's
  /// code.
  static bool is_watched(const Module& host, bool unoptimised) {
    const auto instrumented = [](const Function& function) {
      return function.hasFnAttribute(Attribute::SanitizeAddress) ||
             function.hasFnAttribute(Attribute::SanitizeThread) || function.hasFnAttribute(Attribute::SanitizeMemory) ||
             function.hasFnAttribute(Attribute::SanitizeHWAddress) ||
             function.getName().starts_with("__ubsan_handle") || function.getName().starts_with("llvm.instrprof");
    };
    return (unoptimised && !host.debug_compile_units().empty()) || host.getNamedMetadata("llvm.gcov") != nullptr ||
           any_of(host, instrumented);
  }

  static std::string suffix(std::size_t level) { return ".level" + utostr(level); }

  Function* declare(Function& loop, const Kernel& kernel, std::size_t level) {
    const auto [entry, added] = roots_.insert({&loop, Root{level, kernel}});
    entry->second.level = std::max(entry->second.level, level);
    if (added) {
      loop.setName(plain_name("hetero_loop_" + utostr(roots_.size()) + "_" + kernel.name()));
      loop.setLinkage(GlobalValue::ExternalLinkage);
    }
    auto* declared = cast<Function>(
        host_.getOrInsertFunction(loop.getName().str() + suffix(level), loop.getFunctionType()).getCallee());
    declared->setVisibility(GlobalValue::HiddenVisibility);
    return declared;
  }

  void vectorise(Function& loop, Root& root, const cpu::Processor& processor) {
    for (CallInst* test : all<CallInst>(loop)) {
      if (callee_name(*test) != more_items || match(test->getArgOperand(1), PatternMatch::m_One())) {
        continue;
      }
      const std::string vectors = (" for " + processor.vectors).str();
      try {
        const unsigned lanes = cpu::Vectoriser::run(*test, processor);
        loop.addFnAttr("target-features", processor.features);
        root.lanes = std::max(root.lanes, lanes);
        remarks_.add(root.subject, test->getDebugLoc(),
                     "is vectorised" + vectors + ", " + utostr(lanes) + " items at a time", true);
      } catch (const Refusal& refusal) {
        const DILocation* where = refusal.where != nullptr ? refusal.where : test->getDebugLoc().get();
        remarks_.add(root.subject, where, "is not vectorised" + vectors + ": it " + refusal.reason, false);
      }
    }
  }

  std::string assemble(std::size_t level) {
    const cpu::Processor& processor = processors_[level];
    ValueToValueMapTy copies;
    const std::unique_ptr<Module> module = CloneModule(own_, copies);
    for (Function& function : *module) {
      if (!function.empty()) {
        function.addFnAttr("target-cpu", processor.name);
        function.addFnAttr("prefer-vector-width", "512");
        if (!processor.features.empty()) {  // LLVM's own vectorisers would use gathers where they do not pay
          function.addFnAttr("target-features", "+prefer-no-gather,+prefer-no-scatter");
        }
      }
    }
    for (auto& [loop, root] : roots_) {
      if (root.level < level) {
        cast<Function>(copies[loop])->setLinkage(GlobalValue::InternalLinkage);
      } else if (processor.vector_bytes != 0) {
        vectorise(*cast<Function>(copies[loop]), root, processor);
      }
    }
    answer_more_items(*module);
    answer_question(*module, "hetero.may_have_listener", true);
    StripDebugInfo(*module);
    if (cpu::at_any_cost && verifyModule(*module, &errs())) {
      report_fatal_error("hetero: the vectoriser has written what is no program");
    }
    const std::unique_ptr<TargetMachine> machine =
        machine_for(host_.getTargetTriple(), processor.name, processor.features);
    run_passes(*module, "globaldce,default<O3>", machine.get());
    for (GlobalObject& global : module->global_objects()) {
      if (!global.isDeclarationForLinker()) {
        global.setName(global.getName() + suffix(level));
        global.setLinkage(GlobalValue::InternalLinkage);
      }
    }
    return with_own_labels(assembly_of(*module, *machine), suffix(level)) + "\t.text\n";
  }

  /// The back end numbers its labels from 0 in each module, and the assembler will see them beside the host's.
  static std::string with_own_labels(StringRef assembly, const std::string& tag) {
    std::string result;
    for (const StringRef whole : split(assembly, '\n')) {
      std::string line = whole.ltrim().starts_with(".file") ? "" : whole.str();
      for (const StringRef prefix : {".L", "GCC_except_table", "DW.ref"}) {
        for (std::size_t at = 0;
             !whole.ltrim().starts_with(".asci") && (at = line.find(prefix, at)) != std::string::npos; ++at) {
          if (at == 0 || prefix != ".L" || (!isAlnum(line[at - 1]) && line[at - 1] != '_')) {
            line.insert(at + prefix.size(), tag);
          }
        }
      }
      result += line + '\n';
    }
    return result;
  }

  Module& host_;
  Remarks& remarks_;
  bool watched_;
  /// In the order of `vector_level` in hetero/detail/base/wide.hpp.
  std::vector<cpu::Processor> processors_ =
      Triple{host_.getTargetTriple()}.getArch() == Triple::x86_64
          ? std::vector<cpu::Processor>{{"x86-64", "", "", 0, 0},
                                        {"x86-64-v3", "+fast-gather", "AVX2", 32, 4},
                                        {"x86-64-v4", "+fast-gather", "AVX-512", 64, 1}}
          : std::vector<cpu::Processor>{{"generic", "", "", 0, 0}, {"generic", "", "vectors of 128 bits", 16, 16}};
  Module own_{"", host_.getContext()};
  Slice slice_{host_, watched_ ? host_ : own_, Side::cpu, [this](Function& copy, const Function& original) {
                 make_canonical(copy, original, host_, false);
                 ignore_noexcept(copy);
                 if (!watched_ && cpu::takes_turns(original)) {
                   copy.removeFnAttr(Attribute::AlwaysInline);
                   copy.setDoesNotThrow();
                 }
               }};
  MapVector<Function*, Root> roots_;
};

}  // namespace kernelc
