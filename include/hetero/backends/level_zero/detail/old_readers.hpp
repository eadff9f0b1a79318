// Keeps a module clear of two faults in LLVM 14's reader of SPIR-V, which drivers are built on.
//
// It takes a returned structure to be as large as a pointer, and its optimiser then loses the rest; without the
// attribute that marks one, that is an ordinary parameter. And it turns a newer translator's helper, by its name, back
// into an intrinsic that it does not know.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace hetero::detail::ze {

/// `module` is one of our own, and so is valid.
inline std::vector<std::uint32_t> for_old_readers(std::span<const std::uint32_t> module) {
  constexpr std::size_t header_words = 5;
  constexpr std::uint32_t op_name = 5;
  constexpr std::uint32_t op_decorate = 71;
  constexpr std::uint32_t parameter_attribute = 38;
  constexpr std::uint32_t linkage = 41;
  constexpr std::uint32_t struct_return = 3;
  std::vector<std::uint32_t> kept{module.begin(), module.begin() + header_words};
  for (auto rest = module.subspan(header_words); !rest.empty(); rest = rest.subspan(rest[0] >> 16U)) {
    const std::uint32_t op = rest[0] & 0xFFFFU;
    const auto names_helper = [&](std::size_t word) {
      return std::string_view{reinterpret_cast<const char*>(&rest[word])}.starts_with("spirv.llvm_");
    };
    const bool dropped = op == op_decorate ? (rest[2] == parameter_attribute && rest[3] == struct_return) ||
                                                 (rest[2] == linkage && names_helper(3))
                                           : op == op_name && names_helper(2);
    if (!dropped) {
      kept.insert(kept.end(), rest.begin(), rest.begin() + (rest[0] >> 16U));
    }
  }
  return kept;
}

}  // namespace hetero::detail::ze
