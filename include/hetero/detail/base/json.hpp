// Any bytes, as a JSON string.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace hetero::detail {

/// The length of the well-formed UTF-8 sequence that `text` starts with; 0 if there is none. `text` is not empty.
inline std::size_t utf8_length(std::string_view text) noexcept {
  const auto byte = [&](std::size_t index) -> std::uint32_t { return static_cast<unsigned char>(text[index]); };
  if (byte(0) < 0x80) {
    return 1;
  }
  const std::size_t length = byte(0) >= 0xF0 ? 4 : byte(0) >= 0xE0 ? 3 : 2;
  if (byte(0) < 0xC0 || byte(0) >= 0xF8 || text.size() < length) {
    return 0;
  }
  std::uint32_t code = byte(0) & (0x7FU >> length);
  for (std::size_t index = 1; index < length; ++index) {
    if (byte(index) >> 6U != 2) {
      return 0;
    }
    code = code << 6U | (byte(index) & 0x3FU);
  }
  const std::uint32_t least = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x1'0000;
  return code >= least && code <= 0x10'FFFF && (code < 0xD800 || code > 0xDFFF) ? length : 0;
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
