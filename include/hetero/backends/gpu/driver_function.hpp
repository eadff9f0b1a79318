// A function of a driver that is opened at run time, with its results as errors.
#pragma once

#include <cstdint>
#include <hetero/detail/os/library.hpp>
#include <string_view>

namespace hetero::detail::gpu {

/// Each backend defines this for its driver's result type, in which 0 is success: `code(result)` gives an `Errc`, and
/// `text(result)` a part of a message.
template <class Result>
struct ResultTraits;

template <class Signature>
struct Function;

/// Calling it throws if it fails; `raw` gives the result instead.
template <class Result, class... Params>
struct Function<Result(Params...)> {
  /// `raw` is null if the library lacks it.
  static Function in(const SharedLibrary& library, const char* name) noexcept {
    return {name, library.find<Result(Params...)>(name)};
  }

  /// Throws `no_device`, with `what` as the thing that is missing.
  static Function required(const SharedLibrary& library, const char* name, const char* what, const Call& call) {
    const Function function = in(library, name);
    if (function.raw == nullptr) {
      call.fail(Errc::no_device, "no ", what, ": the library has no ", name);
    }
    return function;
  }

  void operator()(const Call& call, Params... args) const { check(raw(args...), call); }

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
  Result (*raw)(Params...) = nullptr;
};

}  // namespace hetero::detail::gpu
