// A shared library that is opened at run time.
#pragma once

#include <dlfcn.h>
#include <hetero/detail/base/call.hpp>
#include <string>

namespace hetero::detail {

/// It stays loaded for good: drivers keep threads and exit handlers.
class SharedLibrary {
 public:
  /// Throws `no_device`, with `what` as the thing that is missing.
  SharedLibrary(const std::string& path, const char* what, const Call& call)
      : handle_{dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)} {
    if (handle_ == nullptr) {
      call.fail(Errc::no_device, "no ", what, ": ", dlerror());  // NOLINT(concurrency-mt-unsafe): thread-local
    }
  }

  /// Null if it has no such function.
  template <class Signature>
  Signature* find(const char* name) const noexcept {
    return reinterpret_cast<Signature*>(dlsym(handle_, name));
  }

 private:
  void* handle_;
};

}  // namespace hetero::detail
