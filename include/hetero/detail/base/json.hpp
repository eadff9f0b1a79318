// Any bytes, as a JSON string.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace hetero::detail {

/// The length of the well-formed UTF-8 sequence that `text` starts with; 0 if there is none. `text` is not empty.
inline std::size_t utf8_length(std::string_view text) noexcept {
  const auto first = static_cast<unsigned char>(text[0]);
  const std::size_t length = first < 0x80 ? 1 : first < 0xC2 ? 0 : first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
  // The second byte's range rules out overlong forms, surrogates, and what lies beyond U+10FFFF.
  const int least = first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
  const int most = first == 0xED ? 0x9F : first == 0xF4 ? 0x8F : 0xBF;
  for (std::size_t index = 1; index < length; ++index) {
    const int byte = index < text.size() ? static_cast<unsigned char>(text[index]) : 0;
    if (byte < (index == 1 ? least : 0x80) || byte > (index == 1 ? most : 0xBF)) {
      return 0;
    }
  }
  return first <= 0xF4 ? length : 0;
}

/// With its quotes. Each byte that is not UTF-8 becomes U+FFFD.
inline std::string json_string(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string result{'"'};
  while (!text.empty()) {
    const std::size_t length = utf8_length(text);
    const std::size_t first = static_cast<unsigned char>(text[0]);
    if (length == 0) {
      result += "\\ufffd";
    } else if (first < ' ' || first == 0x7F) {
      result += {'\\', 'u', '0', '0', digits[first / 16], digits[first % 16]};
    } else if (first == '"' || first == '\\') {
      result += {'\\', text[0]};
    } else {
      result += text.substr(0, length);
    }
    text.remove_prefix(length != 0 ? length : 1);
  }
  return result += '"';
}

}  // namespace hetero::detail
