// The functions of a driver that is opened at run time, with their results as errors.
#pragma once

#include <cstdint>
#include <hetero/detail/os/fork_guard.hpp>
#include <hetero/detail/os/library.hpp>
#include <string>
#include <string_view>

namespace hetero::detail::gpu {

struct Symbol {
  const char* name;
  void* address;
};

/// The base of a backend's table of functions.
class DriverLibrary {
 public:
  /// Throws `no_device`, with `what` as the thing that is missing.
  DriverLibrary(const std::string& path, const char* what, const Call& call)
      : library_{path, what, call}, what_{what}, opening_{call} {}

  /// The address is null if the library lacks the function.
  Symbol optional(const char* name) const noexcept { return {name, library_.find<void>(name)}; }

  /// Throws `no_device` if the library lacks the function.
  [[gnu::noinline]] Symbol required(const char* name) const {
    if (optional(name).address == nullptr) {
      opening_.fail(Errc::no_device, "no ", what_, ": the library has no ", name);
    }
    return optional(name);
  }

  /// A forked child must leave its parent's objects alone.
  ForkGuard process;

 private:
  SharedLibrary library_;
  const char* what_;
  Call opening_;
};

/// Each backend defines this for its driver's result type, in which 0 is success: `code(result)` gives an `Errc`, and
/// `text(result)` a part of a message.
template <class Result>
struct ResultTraits;

/// The part of a `Function` that all of a driver's have in common, and so is compiled once.
template <class Result>
struct FunctionErrors {
  void check(Result result, const Call& call) const {
    if (result != Result{}) [[unlikely]] {
      fail(result, ResultTraits<Result>::code(result), call);
    }
  }

  [[noreturn, gnu::cold, gnu::noinline]] void fail(Result result, Errc code, const Call& call,
                                                   std::string_view context = {}) const {
    throw call.error(code, concat(name, " returned ", ResultTraits<Result>::text(result), context),
                     static_cast<std::int64_t>(result));
  }

  const char* name;
};

template <class Signature>
struct Function;

/// A call throws if it fails; `raw` gives the result instead.
template <class Result, class... Params>
struct Function<Result(Params...)> : FunctionErrors<Result> {
  Function(Symbol symbol) : FunctionErrors<Result>{symbol.name}, raw{reinterpret_cast<decltype(raw)>(symbol.address)} {}

  void operator()(const Call& call, Params... args) const { this->check(raw(args...), call); }

  /// The same, but returns false for the failure that is `expected`.
  bool succeeds(const Call& call, Result expected, Params... args) const {
    const Result result = raw(args...);
    this->check(result == expected ? Result{} : result, call);
    return result != expected;
  }

  Result (*raw)(Params...);
};

}  // namespace hetero::detail::gpu
