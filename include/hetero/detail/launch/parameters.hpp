// The parameters of a kernel or a host function, where it has one list of them.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

namespace hetero::detail {

template <class... T>
struct Types {};

template <class Result, class... Params>
Types<Params...> parameters_of(Result (*function)(Params...));
template <class Result, class Class, class... Params>
Types<Params...> parameters_of(Result (Class::*call)(Params...) const);
template <class Result, class Class, class... Params>
Types<Params...> parameters_of(Result (Class::*call)(Params...));
template <class Function>
auto parameters_of(const Function& function) -> decltype(parameters_of(&Function::operator()));

template <class Function>
auto find_parameters() noexcept {
  if constexpr (requires(const Function& function) { detail::parameters_of(function); }) {
    return decltype(detail::parameters_of(std::declval<const Function&>())){};
  }
}

/// `void` for a generic lambda, and for an overload set.
template <class Function>
using ParametersOf = decltype(find_parameters<std::decay_t<Function>>());

template <class Param>
concept ViewOfConstants =
    std::is_const_v<std::remove_pointer_t<Param>> || std::is_const_v<typename Param::element_type>;

template <std::size_t Position, class... Params>
constexpr bool is_read_only(const Types<Params...>* /*parameters*/) noexcept {
  std::size_t index = 0;
  return ((index++ == Position && ViewOfConstants<std::remove_cvref_t<Params>>) || ...);
}

template <std::size_t Position>
constexpr bool is_read_only(const void* /*unknown*/) noexcept {
  return false;
}

/// Whether that parameter is a pointer to, or a span of, constants.
template <class Function, std::size_t Position>
inline constexpr bool only_reads = is_read_only<Position>(static_cast<ParametersOf<Function>*>(nullptr));

}  // namespace hetero::detail
