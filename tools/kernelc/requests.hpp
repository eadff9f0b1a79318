// Finds a file's kernels. hetero/detail/launch/code_for.hpp asks for each with a call of `hetero.compile`.
#pragma once

#include <llvm/ADT/MapVector.h>

#include "llvm.hpp"

namespace kernelc {

/// A call of this is `i < count`, as the test of a loop from 0 whose rounds are independent items.
inline constexpr StringRef more_items = "hetero.more_items";

inline void answer_more_items(Module& module) {
  answer_calls(module, more_items, [](IRBuilder<>& builder, CallBase& call) {
    return builder.CreateICmpULT(call.getArgOperand(0), call.getArgOperand(1));
  });
}

/// One kernel, with the types of its arguments.
struct Request {
  /// Empty unless it is a `HETERO_KERNEL`.
  StringRef name;
  /// What a GPU's thread runs. It takes a reference to each part: the launch's header, the closure, and the arguments.
  Function* entry = nullptr;
  std::vector<Type*> parts;
  /// Whether a copy of the closure's bytes is a copy of the closure.
  bool copyable = false;
  std::uint64_t local_bytes = 0;
  /// Whether a GPU may be given the kernel, which then has to be one that a GPU can run.
  bool for_gpu = false;
  /// As in `HostLoops`. Null where the host needs none.
  Function* items = nullptr;
  Function* rest = nullptr;
  std::vector<CallBase*> calls;
};

/// A kernel that is launched on several backends has one request.
inline std::vector<Request> find_requests(Module& host) {
  MapVector<Value*, Request> by_entry;
  for (Function& function : host) {
    for (CallBase* call : all<CallBase>(function)) {
      if (callee_name(*call) != "hetero.compile") {
        continue;
      }
      const auto number = [&](unsigned index) { return cast<ConstantInt>(call->getArgOperand(index))->getZExtValue(); };
      Request& request = by_entry[call->getArgOperand(1)];
      request.name = text_of(call->getArgOperand(0));
      request.entry = cast<Function>(call->getArgOperand(1));
      // This function steps a pointer to each part, which shows the part's type.
      request.parts.clear();
      for (const GetElementPtrInst* step : all<GetElementPtrInst>(*cast<Function>(call->getArgOperand(2)))) {
        request.parts.push_back(step->getSourceElementType());
      }
      request.copyable = number(3) != 0;
      request.local_bytes = number(4);
      request.for_gpu |= number(5) != 0;
      if (auto* items = dyn_cast<Function>(call->getArgOperand(6))) {
        request.items = items;
        request.rest = dyn_cast<Function>(call->getArgOperand(7));
      }
      request.calls.push_back(call);
    }
  }
  std::vector<Request> requests;
  for (auto& [entry, request] : by_entry) {
    requests.push_back(std::move(request));
  }
  return requests;
}

}  // namespace kernelc
