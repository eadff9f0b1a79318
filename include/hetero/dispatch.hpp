// Chooses the backend when the program runs, and calls a function with a Manager of that type.
#pragma once

#include <hetero/auto.hpp>

#if __has_include(<level_zero/ze_api.h>)
#include <hetero/level_zero.hpp>
#endif

namespace hetero {
namespace detail {

template <std::invocable<Manager<Cpu>&> Function, Backend First, Backend... Rest>
std::invoke_result_t<Function, Manager<Cpu>&> call_with_manager(Types<First, Rest...> /*backends*/,
                                                                std::vector<OpenDriver> drivers, Function&& function) {
  static_assert(std::invocable<Function, Manager<First>&>,
                "hetero: the function of dispatch must take every backend's Manager");
  if constexpr (sizeof...(Rest) != 0) {
    if (drivers.front().backend != InternalsOf<First>::entry.name) {
      return detail::call_with_manager(Types<Rest...>{}, std::move(drivers), std::forward<Function>(function));
    }
  }
  auto manager = Access::make<Manager<First>>(Access{}, std::move(drivers));
  return std::forward<Function>(function)(manager);
}

}  // namespace detail

/// Opens one backend, and returns `function(manager)`, which is compiled for all of them and runs on this thread.
/// Unless it is named, a GPU's backend is taken only if the calling executable or shared library has its code for
/// every kernel. Throws `invalid_argument` for an unknown name, `no_device` if the backend named is absent, and
/// otherwise as `Manager` does.
template <std::invocable<Manager<Cpu>&> Function>
[[gnu::visibility("hidden")]] decltype(auto) dispatch(const DispatchOptions& options, Function&& function,
                                                      detail::Site site = {}) {
  return detail::call_with_manager(detail::Registry{},
                                   detail::open_manager({"", detail::open_one_backend}, options, {"dispatch", site}),
                                   std::forward<Function>(function));
}

/// `dispatch` with the default options.
template <std::invocable<Manager<Cpu>&> Function>
[[gnu::visibility("hidden")]] decltype(auto) dispatch(Function&& function, detail::Site site = {}) {
  return hetero::dispatch({}, std::forward<Function>(function), site);
}

}  // namespace hetero
