// The kernel compiler: a clang plugin that runs before any optimisation. docs/architecture.md describes its steps.
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>

#include "embed.hpp"
#include "isolate.hpp"
#include "targets.hpp"

#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

namespace kernelc {
namespace {

/// While this lives, LLVM's remarks and warnings about our own modules go nowhere, and its errors are kept.
class Quiet {
 public:
  explicit Quiet(LLVMContext& context) : context_{context}, clangs_{context.getDiagnosticHandler()} {
    context.setDiagnosticHandler(std::make_unique<DiagnosticHandler>());
    context.setDiagnosticHandlerCallBack(
        [](const DiagnosticInfo* diagnostic, void* text) {
          raw_string_ostream stream{*static_cast<std::string*>(text)};
          if (DiagnosticPrinterRawOStream printer{stream}; diagnostic->getSeverity() == DS_Error) {
            diagnostic->print(printer);
          }
        },
        &errors_);
  }

  Quiet(const Quiet&) = delete;
  Quiet& operator=(const Quiet&) = delete;

  ~Quiet() {
    context_.setDiagnosticHandler(std::move(clangs_));
    if (!errors_.empty()) {
      context_.emitError("hetero: a kernel does not compile: " + errors_);
    }
  }

 private:
  LLVMContext& context_;
  std::unique_ptr<DiagnosticHandler> clangs_;
  std::string errors_;
};

void report(const Kernel& kernel, const Refusal& refusal) {
  const DILocation* frame = users_frame(refusal.where);
  frame = frame == nullptr && kernel.source == nullptr ? users_call(kernel.request.calls.front()) : frame;
  const std::string text = "hetero: " + kernel.title() + " " + refusal.reason + chain_of_calls(refusal.where);
  const Function& launcher = *kernel.request.calls.front()->getFunction();
  launcher.getContext().diagnose(DiagnosticInfoUnsupported{
      launcher, text, frame != nullptr ? DiagnosticLocation{DebugLoc{frame}} : DiagnosticLocation{kernel.source}});
}

/// Null if a device cannot run the kernel. That is an error if a GPU may be given it.
Constant* code_for(const Request& request, CpuLoops& cpu, Remarks& remarks) {
  Module& host = *request.entry->getParent();
  Kernel kernel{request};
  try {
    const Quiet quiet{host.getContext()};
    kernel.lower();
    const auto modules =
        map_to_vector(targets, [&](const Target& target) { return request.for_gpu ? compile(kernel, target) : ""; });
    return embed(host, kernel, modules, cpu.add(kernel));
  } catch (const Refusal& refusal) {
    if (request.for_gpu) {
      report(kernel, refusal);
    } else {
      remarks.add(kernel, refusal.where,
                  "is left to clang's own optimiser, as no device could run it: it " + refusal.reason, false);
    }
    return ConstantPointerNull::get(PointerType::getUnqual(host.getContext()));
  }
}

/// Removes what only a GPU runs.
void leave_host_code(Module& host) {
  answer_question(host, "hetero.on_gpu", false);
  answer_question(host, "hetero.may_be_inspected", true);
  answer_question(host, "hetero.may_have_listener", true);
  answer_more_items(host);
  for (Function& function : host) {
    if (function.getName().starts_with("hetero.") && function.isDeclaration()) {
      function.setLinkage(GlobalValue::InternalLinkage);
      IRBuilder<>{BasicBlock::Create(host.getContext(), "", &function)}.CreateUnreachable();
    } else if (any_of(function, [](BasicBlock& block) {
                 const auto* branch = dyn_cast<BranchInst>(block.getTerminator());
                 return branch != nullptr && branch->isConditional() && isa<Constant>(branch->getCondition());
               })) {
      removeUnreachableBlocks(function);
    }
  }
  run_passes(host, "globaldce");
}

struct CompileKernels : PassInfoMixin<CompileKernels> {
  static bool isRequired() { return true; }  // NOLINT(readability-identifier-naming): LLVM's name

  PreservedAnalyses run(Module& host, ModuleAnalysisManager& /*analyses*/) const {
    removeFromUsedLists(host, [](Constant* used) {
      return used->getName().starts_with("hetero_gpu_") || used->getName().starts_with("hetero_any_");
    });
    isolate(host);
    const std::vector<Request> requests = find_requests(host);
    Remarks remarks{host.getContext()};
    CpuLoops cpu{host, unoptimised, remarks};
    for (const Request& request : requests) {
      Constant* code = code_for(request, cpu, remarks);
      for (CallBase* call : request.calls) {
        replace(call, code);
      }
    }
    {
      const Quiet quiet{host.getContext()};
      cpu.finish();
    }
    remarks.show();
    leave_host_code(host);
    return PreservedAnalyses::none();
  }

  bool unoptimised;
};

}  // namespace
}  // namespace kernelc

// NOLINTNEXTLINE(readability-identifier-naming): LLVM's name
extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "hetero", "", [](llvm::PassBuilder& builder) {
            builder.registerPipelineStartEPCallback([](llvm::ModulePassManager& passes, llvm::OptimizationLevel level) {
              passes.addPass(kernelc::CompileKernels{{}, level == llvm::OptimizationLevel::O0});
            });
          }};
}
