// Builds messages out of words and numbers.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace hetero::detail {

/// Prints as an address.
struct Hex {
  std::uint64_t value;
};

template <class T>
concept MessagePart = std::integral<T> || std::same_as<T, Hex> || std::convertible_to<T, std::string_view>;

inline void append_part(std::string& text, std::string_view part) { text += part; }

template <std::integral Number>
void append_part(std::string& text, Number part) {
  text += std::to_string(part);
}

inline void append_part(std::string& text, Hex part) {
  std::string digits;
  do {
    digits.insert(digits.begin(), "0123456789abcdef"[part.value % 16]);
    part.value /= 16;
  } while (part.value != 0);
  text += "0x" + digits;
}

template <MessagePart... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  (append_part(text, parts), ...);
  return text;
}

/// Users' text as one line that no terminal acts on.
inline std::string one_line(std::string text) {
  for (char& letter : text) {
    if (static_cast<unsigned char>(letter) < ' ' || letter == '\x7f') {
      letter = ' ';
    }
  }
  return text;
}

}  // namespace hetero::detail
