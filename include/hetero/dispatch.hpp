// Chooses the backend when the program runs. Level Zero is among them where its headers are found.
#pragma once

#include <concepts>
#include <hetero/backends/cuda/detail/all.hpp>
#include <hetero/checked.hpp>
#include <hetero/detail/core/choice.hpp>
#include <hetero/hetero.hpp>
#include <hetero/kernel.hpp>
#include <tuple>
#include <utility>

#if __has_include(<level_zero/ze_api.h>)
#include <hetero/level_zero.hpp>
#endif

namespace hetero {
namespace detail {

/// Not `inline`: two files of one program may differ in the headers that they find.
constexpr std::tuple choices{
    Choice<Cpu>{"cpu"},
    Choice<Cuda>{"cuda",
                 []() noexcept {
                   return EmbeddedModules::cover_launches(CodeFormat::ptx) &&
                          !EmbeddedModules::tools_were_missing(CodeFormat::ptx);
                 }},
#if __has_include(<level_zero/ze_api.h>)
    Choice<LevelZero>{"level_zero",
                      []() noexcept {
                        return EmbeddedModules::cover_launches(CodeFormat::spirv) &&
                               !EmbeddedModules::tools_were_missing(CodeFormat::spirv);
                      }},
#else
    absent_level_zero,
#endif
    Choice<Checked>{"checked"},
};

}  // namespace detail

/// Opens one backend, and returns `function(manager)`, which is compiled for all of them and runs on this thread.
/// Unless it is named, a GPU's backend is taken only if the calling executable or shared library has its code for
/// every kernel. Throws `invalid_argument` for an unknown name, `no_device` if the backend named is absent, and
/// otherwise as `Manager` does.
template <std::invocable<Manager<Cpu>&> Function>
[[gnu::visibility("hidden")]] decltype(auto) dispatch(const DispatchOptions& options, Function&& function,
                                                      detail::Site site = {}) {
  return detail::dispatch_from<Cpu, 0>(detail::choices, {options, {"dispatch", site}},
                                       std::forward<Function>(function));
}

/// The same with the default options.
template <std::invocable<Manager<Cpu>&> Function>
[[gnu::visibility("hidden")]] decltype(auto) dispatch(Function&& function, detail::Site site = {}) {
  return hetero::dispatch({}, std::forward<Function>(function), site);
}

}  // namespace hetero
