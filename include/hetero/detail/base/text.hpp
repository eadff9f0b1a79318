// Builds messages out of words and numbers.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace hetero::detail {

/// Prints as an address.
struct Hex {
  std::uint64_t value;
};

template <class T>
concept MessagePart = std::integral<T> || std::same_as<T, Hex> || std::convertible_to<T, std::string_view>;

/// A part with its type erased, so that a message costs its caller no code but a list of these.
struct TextPart {
  enum class Kind { text, negative, natural, hex };

  TextPart(std::string_view words) noexcept : text{words} {}
  TextPart(Hex address) noexcept : number{address.value}, kind{Kind::hex} {}
  template <std::integral Number>
  TextPart(Number value) noexcept
      : number{static_cast<std::uint64_t>(value)}, kind{value < Number{} ? Kind::negative : Kind::natural} {}

  std::string_view text;
  std::uint64_t number = 0;
  Kind kind = Kind::text;
};

/// Cold, so that the compiler spends little time and space on any path that builds a message.
[[gnu::cold]] std::string join(std::initializer_list<TextPart> parts);

template <MessagePart... Parts>
std::string concat(const Parts&... parts) {
  return join({TextPart{parts}...});
}

/// Users' text as one line that no terminal acts on.
std::string one_line(std::string text);

}  // namespace hetero::detail
