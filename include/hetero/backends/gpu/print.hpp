// Makes text of a kernel's calls of printf, as the host's would have.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <hetero/kernel/detail/report.hpp>
#include <string>
#include <string_view>

namespace hetero::detail::gpu {

/// Takes any bytes. A conversion that does not suit its value, and `%n`, stay as they were written.
class Printer {
 public:
  static std::string format(std::string_view records) {
    Printer printer{records};
    while (!printer.rest_.empty()) {
      printer.one_call();
    }
    return printer.text_;
  }

 private:
  using Tag = Report::Tag;

  explicit Printer(std::string_view records) noexcept : rest_{records} {}

  /// Removes up to `count` bytes from the start of `text`, and returns them.
  static std::string_view cut(std::string_view& text, std::size_t count) noexcept {
    const std::string_view start = text.substr(0, count);
    text.remove_prefix(start.size());
    return start;
  }

  Tag next_tag() const noexcept { return rest_.empty() ? Tag::end_of_call : static_cast<Tag>(rest_[0]); }

  /// The bytes of the next value, without its tag. It does not pass the end of a call.
  std::string_view take() noexcept {
    const Tag tag = next_tag();
    if (tag == Tag::end_of_call) {
      return {};
    }
    cut(rest_, 1);
    const std::size_t number_bytes = tag == Tag::int32 || tag == Tag::float32 ? 4 : 8;
    const std::string_view value = cut(rest_, tag == Tag::text ? rest_.find('\0') : number_bytes);
    cut(rest_, tag == Tag::text ? 1 : 0);
    return value;
  }

  template <class Number>
  Number take_as() noexcept {
    Number value{};
    take().copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  void one_call() {
    for (std::string_view format = take(); !format.empty();) {
      text_ += cut(format, format.find('%'));
      const std::size_t last = std::min(format.find_first_not_of("-+ #0123456789.*hljztL", 1), format.size());
      if (const std::string_view conversion = cut(format, last + 1); conversion == "%%") {
        text_ += '%';
      } else if (!conversion.empty() && !convert(conversion)) {
        text_ += conversion;
      }
    }
    while (next_tag() != Tag::end_of_call) {
      take();
    }
    cut(rest_, 1);
  }

  /// Returns false if the conversion does not suit the next value, which it takes in any case.
  bool convert(std::string_view conversion) {
    const char letter = conversion.back();
    std::string start;    // the flags, the width and the precision
    std::string shorter;  // of the length modifiers, only these say more than the value's tag does
    for (const char part : conversion.substr(0, conversion.size() - 1)) {
      if (const int number = part == '*' ? take_as<int>() : 0; number < 0 && start.ends_with('.')) {
        start.pop_back();  // a negative precision is none
      } else if (part == '*') {
        start += std::to_string(number);
      } else if (part == 'h') {
        shorter = shorter.empty() ? "h" : "hh";
      } else if (std::string_view{"ljztL"}.find(part) == std::string_view::npos) {
        start += part;
      }
    }
    const auto among = [&](std::string_view letters) { return letters.find(letter) != std::string_view::npos; };
    const Tag tag = next_tag();
    if (tag == Tag::int32 && among("diouxXc")) {
      return append(start + (letter == 'c' ? "" : shorter) + letter, take_as<int>());
    }
    if (tag == Tag::int64 && among("diouxXp")) {
      return append(letter == 'p' ? "%#llx" : start + "ll" + letter, take_as<long long>());
    }
    if ((tag == Tag::float32 || tag == Tag::float64) && among("aAeEfFgG")) {
      return append(start + letter, tag == Tag::float32 ? static_cast<double>(take_as<float>()) : take_as<double>());
    }
    const std::string value{take()};
    return tag == Tag::text && letter == 's' && append(start + letter, value.c_str());
  }

  template <class Value>
  bool append(const std::string& conversion, Value value) {
    // A pointer, so that no compiler asks for a literal.
    int (*volatile const print)(char*, std::size_t, const char*, ...) = std::snprintf;
    const int length = print(nullptr, 0, conversion.c_str(), value);
    if (length >= 0) {
      const std::size_t start = text_.size();
      text_.resize(start + static_cast<std::size_t>(length));
      print(&text_[start], static_cast<std::size_t>(length) + 1, conversion.c_str(), value);
    }
    return length >= 0;
  }

  std::string_view rest_;
  std::string text_;
};

}  // namespace hetero::detail::gpu
