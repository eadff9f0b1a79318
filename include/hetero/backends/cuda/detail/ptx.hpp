// Reads the kernels' parameters out of PTX. It takes any text, and leaves it to the driver to refuse what is wrong.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <hetero/backends/gpu/program.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace hetero::detail::cu {

class PtxReader {
 public:
  static std::vector<gpu::Signature> read(std::string_view text) {
    std::vector<gpu::Signature> kernels;
    for (PtxReader reader{text}; !reader.rest_.empty();) {
      if (reader.next() == ".entry") {
        kernels.push_back(reader.read_heading());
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

  /// A word, a directive or one other character; empty at the end. Comments and strings count as space.
  std::string_view next() noexcept {
    constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$%";
    skip(rest_.find_first_not_of(" \t\r\n"));
    while (rest_.starts_with("//") || rest_.starts_with("/*") || rest_.starts_with('"')) {
      const std::string_view end = rest_[0] == '"' ? "\"" : rest_[1] == '/' ? "\n" : "*/";
      skip(rest_.find(end, 1));
      skip(rest_.find_first_not_of(" \t\r\n", end.size()));
    }
    return skip(std::max<std::size_t>(rest_.find_first_not_of(letters, rest_.starts_with('.') ? 1 : 0), 1));
  }

  /// Passes and returns up to `count` characters.
  std::string_view skip(std::size_t count) noexcept {
    const std::string_view passed = rest_.substr(0, count);
    rest_.remove_prefix(passed.size());
    return passed;
  }

  gpu::Signature read_heading() {
    using enum gpu::ValueKind;
    gpu::Signature kernel{std::string{next()}};
    for (std::string_view token = next(); !token.empty() && token != "{" && token != ";"; token = next()) {
      const std::size_t bits = token.size() > 2 && token[0] == '.' ? number(token.substr(2)) : 0;  // of a type
      if (token == ".param") {
        kernel.parameters.emplace_back();
      } else if (token == ".reqntid") {
        kernel.required_group = {number(next()), 1, 1};
        for (std::size_t axis = 1; axis < 3 && PtxReader{rest_}.next() == ","; ++axis) {
          next();
          kernel.required_group[axis] = number(next());
        }
      } else if (token == "[" && !kernel.parameters.empty()) {
        kernel.parameters.back() = {other, kernel.parameters.back().bytes * number(next())};
      } else if (bits != 0 && !kernel.parameters.empty()) {
        const gpu::ValueKind whole = bits == 64 ? word : integer;
        kernel.parameters.back() = {token[1] == 'f' ? floating : token[1] == 'b' ? other : whole, bits / 8};
      }
    }
    return kernel;
  }

  std::string_view rest_;
};

}  // namespace hetero::detail::cu
