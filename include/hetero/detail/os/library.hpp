// A shared library that is opened at run time.
#pragma once

#include <dlfcn.h>
#include <hetero/detail/base/call.hpp>
#include <string>

namespace hetero::detail {

/// A function of the program or of a library that it is linked with. Null if there is none, and in a static program.
template <class Signature>
Signature* find_in_process(const char* name) noexcept {
  return reinterpret_cast<Signature*>(dlsym(RTLD_DEFAULT, name));
}

/// The definition of a function that this binary's own hides. Null if there is none. Hidden, as the search starts after
/// the binary that holds this code.
template <class Signature>
[[gnu::visibility("hidden")]] Signature* find_next_in_process(const char* name) noexcept {
  return reinterpret_cast<Signature*>(dlsym(RTLD_NEXT, name));
}

/// The library stays loaded for good: drivers keep threads and exit handlers.
class SharedLibrary {
 public:
  /// Throws `no_device`, with `what` as the thing that is missing.
  SharedLibrary(const std::string& path, const char* what, const Call& call) {
    // A static program has a `dlopen` too, which loads a second C library that drivers crash in.
    const auto open = find_in_process<void*(const char*, int)>("dlopen");
    if (open == nullptr) {
      call.fail(Errc::no_device, "no ", what, ": a program that is linked with -static cannot load one");
    }
    handle_ = open(path.c_str(), RTLD_NOW | RTLD_LOCAL);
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
  void* handle_ = nullptr;
};

}  // namespace hetero::detail
