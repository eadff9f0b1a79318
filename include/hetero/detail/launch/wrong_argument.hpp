// Puts a wrong kernel argument into the first line of the compiler's message: as an incomplete type that `launch`
// returns, whose name tells the position and both types.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/detail/launch/arguments.hpp>
#include <hetero/kernel/detail/source_kernel.hpp>
#include <type_traits>

namespace hetero::detail {

template <class T>
struct Given;
template <class T>
struct Expected;
/// Positions count from 0, after the index.
template <std::size_t Position, class GivenType, class ExpectedType>
struct WrongKernelArgument;
template <std::size_t GivenCount, std::size_t ExpectedCount>
struct WrongNumberOfKernelArguments;

template <std::size_t Position, class Args, class Params>
struct FirstWrong : std::type_identity<void> {};

template <std::size_t Position, class Arg, class... Args, class Param, class... Params>
struct FirstWrong<Position, Types<Arg, Args...>, Types<Param, Params...>>
    : std::conditional_t<std::is_convertible_v<const Arg&, Param>,
                         FirstWrong<Position + 1, Types<Args...>, Types<Params...>>,
                         std::type_identity<WrongKernelArgument<Position, Given<Arg>, Expected<Param>>>> {};

template <class Kernel, class Args, class Params>
struct Mistake : std::type_identity<void> {};

template <class Kernel, class... Args, class Item, class... Params>
struct Mistake<Kernel, Types<Args...>, Types<Item, Params...>>
    : std::conditional_t<
          std::invocable<const Kernel&, Item, const Args&...>, std::type_identity<void>,
          std::conditional_t<sizeof...(Args) == sizeof...(Params), FirstWrong<0, Types<Args...>, Types<Params...>>,
                             std::type_identity<WrongNumberOfKernelArguments<sizeof...(Args), sizeof...(Params)>>>> {};

/// `void` if nothing is wrong. It is `void` too for a kernel that has no one list of parameters.
template <class Kernel, class... Args>
using MistakeIn = typename Mistake<std::decay_t<Kernel>, ValuesFor<Kernel, Args...>, ParametersOf<Kernel>>::type;

template <class Kernel, class... Args>
concept WronglyCalled = !std::is_void_v<MistakeIn<Kernel, Args...>>;

/// Takes whatever a launch's range may be.
struct AnyRange {
  template <class... Sides>
  AnyRange(const Sides&... /*sides*/) noexcept {}
};

}  // namespace hetero::detail
