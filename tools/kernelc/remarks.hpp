// Tells the user which kernels were vectorised, and why the others were not, as clang's remarks named `hetero`.
#pragma once

#include <llvm/IR/DiagnosticInfo.h>

#include <set>

#include "lower.hpp"

namespace kernelc {

/// It keeps them until the end, as diagnostics are silenced while kernels are compiled.
class Remarks {
 public:
  struct Subject {
    Subject() = default;
    Subject(const Kernel& kernel)
        : title{kernel.title()}, source{kernel.source}, launch{kernel.request.calls.front()->getParent()} {}

    std::string title;
    const DISubprogram* source = nullptr;
    const BasicBlock* launch = nullptr;
  };

  explicit Remarks(const LLVMContext& context)
      : wanted{context.getDiagHandlerPtr()->isPassedOptRemarkEnabled("hetero") ||
               context.getDiagHandlerPtr()->isMissedOptRemarkEnabled("hetero")} {}

  /// `where` may be null.
  void add(const Subject& subject, const DILocation* where, const std::string& text, bool passed) {
    const DILocation* frame = users_frame(where);
    const DiagnosticLocation place =
        frame != nullptr ? DiagnosticLocation{DebugLoc{frame}} : DiagnosticLocation{subject.source};
    const std::string whole = subject.title + " " + text;
    // An algorithm's kernel that has none of the user's code is nothing that the user could change.
    if (wanted && (frame != nullptr || subject.source != nullptr) && seen_.emplace(place.getLine(), whole).second) {
      kept_.emplace_back([=] {
        LLVMContext& context = subject.launch->getContext();
        if (passed) {
          context.diagnose(OptimizationRemark{"hetero", "Vectorised", place, subject.launch} << whole);
        } else {
          context.diagnose(OptimizationRemarkMissed{"hetero", "NotVectorised", place, subject.launch} << whole);
        }
      });
    }
  }

  void show() const {
    for_each(kept_, [](const auto& remark) { remark(); });
  }

  const bool wanted;

 private:
  std::set<std::pair<unsigned, std::string>> seen_;
  std::vector<std::function<void()>> kept_;
};

}  // namespace kernelc
