// A strict reader of JSON, which shares no code with the writer under test.
#pragma once

#include <iconv.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace test {

struct Json {
  /// The member called `wanted`, or an empty value.
  const Json& operator[](std::string_view wanted) const {
    static const Json none;
    for (const Json& item : items) {
      if (item.key == wanted) {
        return item;
      }
    }
    return none;
  }

  double number() const { return std::strtod(text.c_str(), nullptr); }

  std::string key;
  /// A string as it is written, without its quotes; or a number, or `true`.
  std::string text;
  std::vector<Json> items;
};

/// Throws at anything that is not JSON in UTF-8, and at the parts of JSON that a trace has no use for.
class JsonReader {
 public:
  static Json read(std::string document) {
    require(is_utf8(document));
    JsonReader reader;
    reader.rest_ = document;
    Json result = reader.value();
    require(reader.rest_ == "\n");
    return result;
  }

 private:
  static void require(bool condition) {
    if (!condition) {
      throw std::runtime_error{"not JSON"};
    }
  }

  static bool is_utf8(std::string& text) {
    iconv_t converter = iconv_open("UCS-4LE", "UTF-8");  // built in, where a cross-compiler's C library has no modules
    std::u32string wide(text.size(), 0);
    char* from = text.data();
    char* to = reinterpret_cast<char*>(wide.data());
    std::size_t from_left = text.size();
    std::size_t to_left = 4 * wide.size();
    iconv(converter, &from, &from_left, &to, &to_left);
    iconv_close(converter);
    return from_left == 0 && std::ranges::all_of(wide, [](char32_t code) { return code <= 0x10'FFFF; });
  }

  bool take(std::string_view token) {
    const std::size_t start = rest_.starts_with('\n') ? 1 : 0;
    const bool found = rest_.substr(start).starts_with(token);
    rest_.remove_prefix(found ? start + token.size() : 0);
    return found;
  }

  std::string cut(std::size_t length) {
    std::string part{rest_.substr(0, length)};
    rest_.remove_prefix(part.size());
    return part;
  }

  std::string digits() {
    std::string part = cut(rest_.find_first_not_of("0123456789"));
    require(!part.empty());
    return part;
  }

  std::string string() {
    std::size_t length = 0;
    while (rest_.at(length) != '"') {
      require(static_cast<unsigned char>(rest_[length]) >= ' ');
      if (rest_[length++] == '\\') {
        const bool code =
            rest_.at(length) == 'u' && rest_.find_first_not_of("0123456789abcdef", length + 1) > length + 4;
        require(code || rest_[length] == '"' || rest_[length] == '\\');
        ++length;
      }
    }
    return cut(length + 1).substr(0, length);
  }

  Json value() {
    Json result;
    if (const bool object = take("{"); object || take("[")) {
      do {
        require(!object || take("\""));
        const std::string key = object ? string() : "";
        require(!object || take(":"));
        result.items.emplace_back(value()).key = key;
      } while (take(","));
      require(take(object ? "}" : "]"));
    } else if (take("\"")) {
      result.text = string();
    } else if (take("true")) {
      result.text = "true";
    } else {
      result.text = digits();
      require(result.text == "0" || result.text[0] != '0');
      result.text += take(".") ? "." + digits() : "";
    }
    return result;
  }

  std::string_view rest_;
};

}  // namespace test
