// How a kernel's parameter lies in memory. The kernel compiler and the host's each work it out, and a launch compares.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/kernel/detail/reducer.hpp>
#include <span>
#include <type_traits>

namespace hetero::detail {

/// Arguments travel as words, each starting a new one.
using Word = std::uint64_t;

template <class T>  // NOLINTNEXTLINE(bugprone-sizeof-expression): it is the pointer that travels
inline constexpr std::size_t words_of = (sizeof(T) + sizeof(Word) - 1) / sizeof(Word);

/// Describes a value, or what a pointer points to.
struct ParameterLayout {
  enum class Kind : std::uint8_t { other, signed_integer, unsigned_integer, floating };

  static constexpr ParameterLayout decode(std::uint64_t code) noexcept {
    return {(code & 1U) != 0, (code & 2U) != 0, static_cast<Kind>(code >> 2U & 3U),
            std::size_t{1} << (code >> 4U & 31U), code >> 9U};
  }

  constexpr std::uint64_t code() const noexcept {
    return (pointer ? 1U : 0U) | (sized ? 2U : 0U) | static_cast<std::uint64_t>(kind) << 2U |
           static_cast<std::uint64_t>(std::countr_zero(alignment)) << 4U | bytes << 9U;
  }

  /// A type may be complete on one side alone.
  constexpr bool agrees_with(const ParameterLayout& other) const noexcept {
    return code() == other.code() ||
           (pointer && other.pointer && sized == other.sized && (bytes == 0 || other.bytes == 0));
  }

  bool pointer = false;
  /// It is a span: a pointer, and a size among the values.
  bool sized = false;
  Kind kind = Kind::other;
  std::size_t alignment = 1;
  /// 0 for `void`, and for an incomplete type.
  std::size_t bytes = 0;
};

template <class T>
constexpr ParameterLayout layout_of_value() noexcept {
  using Kind = ParameterLayout::Kind;
  if constexpr (std::is_enum_v<T>) {
    return layout_of_value<std::underlying_type_t<T>>();
  } else if constexpr (!std::is_void_v<T>) {
    if constexpr (requires { sizeof(T); }) {
      using Element = std::remove_all_extents_t<T>;
      const Kind kind = std::is_floating_point_v<Element> ? Kind::floating
                        : !std::is_integral_v<Element>    ? Kind::other
                        : std::is_signed_v<Element>       ? Kind::signed_integer
                                                          : Kind::unsigned_integer;
      return {false, false, kind, alignof(T), sizeof(T)};  // NOLINT(bugprone-sizeof-expression): it may be a pointer
    }
  }
  return {};
}

template <class P>
concept SpanParameter = std::same_as<P, std::span<typename P::element_type>>;

/// It travels as a pointer and a size.
template <class P>
concept SizedParameter = SpanParameter<P> || AnyOutput<P>;

template <class P>
constexpr ParameterLayout layout_of() noexcept {
  if constexpr (SizedParameter<P>) {
    ParameterLayout layout = layout_of<typename P::pointer>();
    layout.sized = true;
    return layout;
  } else {
    ParameterLayout layout = layout_of_value<std::remove_cv_t<std::remove_pointer_t<P>>>();
    layout.pointer = std::is_pointer_v<P>;
    return layout;
  }
}

}  // namespace hetero::detail
