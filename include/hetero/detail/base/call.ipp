// The text of messages.
#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/linkage.hpp>
#include <initializer_list>
#include <string>
#include <string_view>
#include <system_error>

namespace hetero::detail {

HETERO_DETAIL_INLINE std::string join(std::initializer_list<TextPart> parts) {
  std::string text;
  for (const TextPart& part : parts) {
    const bool negative = part.kind == TextPart::Kind::negative;
    std::array<char, 24> digits{};
    if (part.kind != TextPart::Kind::text) {
      std::snprintf(digits.data(), digits.size(),
                    part.kind == TextPart::Kind::hex ? "0x%jx"
                    : negative                       ? "-%ju"
                                                     : "%ju",
                    std::uintmax_t{negative ? 0 - part.number : part.number});
    }
    text.append(part.text).append(digits.data());
  }
  return text;
}

HETERO_DETAIL_INLINE std::string one_line(std::string text) {
  for (char& letter : text) {
    if (static_cast<unsigned char>(letter) < ' ' || letter == '\x7f') {
      letter = ' ';
    }
  }
  return text;
}

HETERO_DETAIL_INLINE Error Call::error(Errc code, std::string_view reason, std::int64_t native_status) const {
  return {code, concat("hetero: ", name, ": ", reason, " (", site.file_name(), ":", site.line(), ")"), site,
          native_status};
}

HETERO_DETAIL_INLINE Error Call::system_error(Errc code, std::string_view what, int status) const {
  return error(code, concat(what, ": ", std::generic_category().message(status)), status);
}

}  // namespace hetero::detail
