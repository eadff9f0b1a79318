// LLVM 14's reader of SPIR-V, which drivers are built on, takes a returned structure to be as large as a pointer, and
// its optimiser then loses the rest. Without the attribute that marks one, it is an ordinary parameter.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace hetero::detail::ze {

/// `module` is one of our own, and so is valid.
inline std::vector<std::uint32_t> without_struct_returns(std::span<const std::uint32_t> module) {
  constexpr std::size_t header_words = 5;
  constexpr std::uint32_t decorate = (4U << 16U) | 71U;
  constexpr std::uint32_t parameter_attribute = 38;
  constexpr std::uint32_t struct_return = 3;
  std::vector<std::uint32_t> kept{module.begin(), module.begin() + header_words};
  for (auto rest = module.subspan(header_words); !rest.empty(); rest = rest.subspan(rest[0] >> 16U)) {
    if (rest[0] != decorate || rest[2] != parameter_attribute || rest[3] != struct_return) {
      kept.insert(kept.end(), rest.begin(), rest.begin() + (rest[0] >> 16U));
    }
  }
  return kept;
}

}  // namespace hetero::detail::ze
