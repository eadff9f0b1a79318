// Where in the source an instruction came from, through all the calls that were inlined.
#pragma once

#include "llvm.hpp"

namespace kernelc {

/// Whether the file is part of what runs a kernel.
inline bool is_machinery(StringRef file) {
  return file.contains("hetero/kernel/") || file.contains("hetero/detail/") || file.contains("hetero/math/") ||
         file.contains("hetero/algorithm/") || file.ends_with("hetero/core/view.hpp") ||
         file.ends_with("hetero/math.hpp") || file.contains("library/hetero_kernelc/");
}

inline bool is_users(StringRef file) {
  return !is_machinery(file) && !file.contains("/include/c++/") && !file.starts_with("/usr/include/");
}

/// The innermost frame in the user's code; null if there is none.
inline const DILocation* users_frame(const DILocation* frame) {
  while (frame != nullptr && (frame->getLine() == 0 || !is_users(frame->getFilename()))) {
    frame = frame->getInlinedAt();
  }
  return frame;
}

/// The place in the user's code that leads to `call`, by way of each function's first caller.
inline const DILocation* users_call(const CallBase* call) {
  for (int depth = 0; depth < 16 && call != nullptr && !call->getFunction()->use_empty(); ++depth) {
    call = dyn_cast<CallBase>(call->getFunction()->user_back());
    const DILocation* place = call != nullptr ? users_frame(call->getDebugLoc()) : nullptr;
    if (place != nullptr && !place->getFilename().contains("hetero/core/")) {
      return place;
    }
  }
  return nullptr;
}

/// A line for each frame, from the kernel's own inwards.
inline std::string chain_of_calls(const DILocation* frame) {
  std::string chain;
  for (; frame != nullptr; frame = frame->getInlinedAt()) {
    if (frame->getLine() != 0 && !is_machinery(frame->getFilename())) {
      const StringRef name = frame->getScope()->getSubprogram()->getName();
      const bool is_kernel = frame->getInlinedAt() == nullptr || is_machinery(frame->getInlinedAt()->getFilename());
      chain.insert(0, ("\n  " + frame->getFilename() + ":" + Twine{frame->getLine()} + ": in " +
                       (is_kernel ? "the kernel" : name.substr(0, name.find('<', 1))))
                          .str());
    }
  }
  return chain;
}

/// As the user wrote it, without the suffix that a copy has.
inline std::string source_name(const GlobalValue& global) { return demangle(global.getName().split('.').first); }

}  // namespace kernelc
