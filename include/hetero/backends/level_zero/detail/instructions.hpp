// The instructions of a SPIR-V module.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace hetero::detail::ze {

using Words = std::span<const std::uint32_t>;
using Id = std::uint32_t;

inline constexpr std::size_t header_words = 5;

// clang-format off
enum class Op : std::uint32_t {
  extended = 12, memory_model = 14, entry_point, execution_mode, capability, type_void = 19, type_bool, type_int,
  type_float, type_vector, type_array = 28, type_struct = 30, type_pointer = 32, type_function, constant = 43,
  function = 54, function_parameter, function_end, function_call, variable = 59, load = 61, store, offset = 67,
  decorate = 71, extract = 81, convert = 113, pointer_to_int = 117, float_divide = 136, remainder, select = 169, equal,
  unequal, less = 176, label = 248, branch_if = 250, leave = 253
};
// clang-format on

/// An instruction is a span of words. The first has its length and its operation, so operands count from 1.
inline Op op_of(Words instruction) noexcept { return static_cast<Op>(instruction[0] & 0xFFFFU); }

/// The string that starts at an operand.
inline std::string_view text_at(Words instruction, std::size_t operand) noexcept {
  const Words rest = instruction.subspan(operand);
  const std::string_view text{reinterpret_cast<const char*>(rest.data()), rest.size_bytes()};
  return text.substr(0, text.find('\0'));
}

/// Empty if the module does not consist of a header and whole instructions.
inline std::vector<Words> instructions_of(Words module) {
  std::vector<Words> code;
  for (std::size_t place = header_words; place < module.size(); place += code.back().size()) {
    const std::size_t length = module[place] >> 16U;
    if (length == 0 || length > module.size() - place) {
      return {};
    }
    code.push_back(module.subspan(place, length));
  }
  return code;
}

}  // namespace hetero::detail::ze
