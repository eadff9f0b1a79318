// The CPU's loops, for all the kernels of a file.
#pragma once

#include "../lower.hpp"

namespace kernelc {

/// As `HostLoops` in hetero/kernel/detail/code.hpp: the items at each width of vector, and then the rest.
using HostLoops = std::array<Constant*, 4>;

class CpuLoops {
 public:
  CpuLoops(Module& host, bool unoptimised) : host_{host}, watched_{is_watched(host, unoptimised)} {
    own_.setTargetTriple(host.getTargetTriple());
    own_.setDataLayout(host.getDataLayout());
  }

  /// Gives functions of the host, which `finish` defines.
  HostLoops add(const Request& request, StringRef name) {
    Constant* none = ConstantPointerNull::get(PointerType::getUnqual(host_.getContext()));
    HostLoops loops{none, none, none, none};
    for (std::size_t index = 0; index < loops.size(); ++index) {
      Function* source = index < 3 ? request.items : request.rest;
      const std::size_t level = index < processors_.size() ? index : 0;
      if (source != nullptr) {
        loops[index] = watched_ ? slice_.take(*source) : declare(*slice_.take(*source), name, level);
      }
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
    StripDebugInfo(own_);
    run_passes(own_, "function(lower-expect)," + simplify);
    inline_all(own_);
    for (std::size_t level = 0; level < processors_.size(); ++level) {
      host_.appendModuleInlineAsm(assemble(level));
    }
  }

 private:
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

  Function* declare(Function& loop, StringRef name, std::size_t level) {
    if (const auto [entry, added] = roots_.try_emplace(&loop, level); added) {
      loop.setName(plain_name("hetero_loop_" + utostr(roots_.size()) + "_" + name.str()));
      loop.setLinkage(GlobalValue::ExternalLinkage);
    } else {
      entry->second = std::max(entry->second, level);
    }
    auto* declared = cast<Function>(
        host_.getOrInsertFunction(loop.getName().str() + suffix(level), loop.getFunctionType()).getCallee());
    declared->setVisibility(GlobalValue::HiddenVisibility);
    return declared;
  }

  std::string assemble(std::size_t level) {
    ValueToValueMapTy copies;
    const std::unique_ptr<Module> module = CloneModule(own_, copies);
    for (const auto& [loop, highest] : roots_) {
      if (highest < level) {
        cast<Function>(copies[loop])->setLinkage(GlobalValue::InternalLinkage);
      }
    }
    for (Function& function : *module) {
      if (!function.empty()) {
        function.addFnAttr("target-cpu", processors_[level]);
        function.addFnAttr("prefer-vector-width", "512");
      }
    }
    const std::unique_ptr<TargetMachine> machine = machine_for(host_.getTargetTriple(), processors_[level], "");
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
  bool watched_;
  /// In the order of `vector_level` in hetero/detail/base/wide.hpp.
  std::vector<StringRef> processors_ = Triple{host_.getTargetTriple()}.getArch() == Triple::x86_64
                                           ? std::vector<StringRef>{"x86-64", "x86-64-v3", "x86-64-v4"}
                                           : std::vector<StringRef>{"generic"};
  Module own_{"", host_.getContext()};
  Slice slice_{host_, watched_ ? host_ : own_, Side::cpu, [this](Function& copy, const Function& original) {
                 make_canonical(copy, original, host_, false);
                 ignore_noexcept(copy);
               }};
  /// Each loop, and the highest level that it is wanted at.
  DenseMap<Function*, std::size_t> roots_;
};

}  // namespace kernelc
