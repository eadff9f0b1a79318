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

/// It can be made from a pointer to constant `Element`s, and not by a constructor that takes any pointer at all.
template <class Param, class Element>
concept TakesConstants = std::is_convertible_v<const Element*, Param> && !std::is_convertible_v<const Types<>*, Param>;

template <class Element, std::size_t Position, class... Params>
constexpr bool is_read_only(const Types<Params...>* /*parameters*/) noexcept {
  std::size_t index = 0;
  return ((index++ == Position && (ViewOfConstants<std::remove_cvref_t<Params>> || TakesConstants<Params, Element>)) ||
          ...);
}

template <class Element, std::size_t Position>
constexpr bool is_read_only(const void* /*unknown*/) noexcept {
  return false;
}

/// Whether that parameter of `Function` may write the `Element`s that it is given.
template <class Function, std::size_t Position, class Element>
inline constexpr bool may_write =
    !std::is_const_v<Element> && !is_read_only<Element, Position>(static_cast<ParametersOf<Function>*>(nullptr));

}  // namespace hetero::detail
