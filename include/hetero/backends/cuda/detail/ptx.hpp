// Reads the kernels' parameters out of PTX that the driver has accepted. It checks no argument itself.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <hetero/backends/gpu/arguments.hpp>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace hetero::detail::cu {

struct Signature {
  std::vector<gpu::Parameter> parameters;
  gpu::Sides required_group{};
};

using Signatures = std::map<std::string, Signature, std::less<>>;

class PtxReader {
 public:
  static Signatures read(std::string_view text) {
    Signatures kernels;
    for (PtxReader reader{text}; !reader.rest_.empty();) {
      if (reader.next() == ".entry") {
        reader.read_heading(kernels[std::string{reader.next()}]);
      }
    }
    return kernels;
  }

 private:
  explicit PtxReader(std::string_view text) noexcept : rest_{text} {}

  static std::uint32_t number(std::string_view digits) noexcept {
    std::uint32_t value = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), value);
    return value;
  }

  void skip_past(std::string_view end) noexcept {
    const std::size_t place = rest_.find(end, 1);
    rest_.remove_prefix(place != std::string_view::npos ? place + end.size() : rest_.size());
  }

  /// A word, a directive or one other character; empty at the end. Comments and strings count as space.
  std::string_view next() noexcept {
    constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$%";
    for (;;) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
      if (!rest_.starts_with("//") && !rest_.starts_with("/*") && !rest_.starts_with('"')) {
        break;
      }
      skip_past(rest_[0] == '"' ? "\"" : rest_[1] == '/' ? "\n" : "*/");
    }
    const std::size_t length = rest_.find_first_not_of(letters, rest_.starts_with('.') ? 1 : 0);
    const std::string_view token = rest_.substr(0, std::max<std::size_t>(length, 1));
    rest_.remove_prefix(token.size());
    return token;
  }

  void read_heading(Signature& kernel) {
    using gpu::ValueKind;
    kernel = {};
    for (std::string_view token = next(); !token.empty() && token != "{" && token != ";"; token = next()) {
      if (token == ".param") {
        kernel.parameters.emplace_back();
      } else if (token == ".reqntid") {
        kernel.required_group = {number(next()), 1, 1};
        for (std::size_t axis = 1; axis < 3 && PtxReader{rest_}.next() == ","; ++axis) {
          next();
          kernel.required_group[axis] = number(next());
        }
      } else if (kernel.parameters.empty()) {
        continue;
      } else if (token == "[") {
        kernel.parameters.back() = {ValueKind::other, kernel.parameters.back().bytes * number(next())};
      } else if (const std::size_t bits = token.size() > 2 && token[0] == '.' ? number(token.substr(2)) : 0;
                 bits != 0) {
        const ValueKind whole = bits == 64 ? ValueKind::word : ValueKind::integer;
        kernel.parameters.back() = {token[1] == 'f'   ? ValueKind::floating
                                    : token[1] == 'b' ? ValueKind::other
                                                      : whole,
                                    bits / 8};
      }
    }
  }

  std::string_view rest_;
};

}  // namespace hetero::detail::cu
