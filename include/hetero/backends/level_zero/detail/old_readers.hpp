// Keeps a module clear of two faults in LLVM 14's reader of SPIR-V, which drivers are built on.
//
// That reader takes a returned structure to be as large as a pointer, and its optimiser then loses the rest; without
// the attribute that marks one, the structure is an ordinary parameter. And it turns a newer translator's helper, by
// its name, back into an intrinsic that it does not know.
#pragma once

#include <hetero/backends/level_zero/detail/instructions.hpp>

namespace hetero::detail::ze {

/// `instruction` is of one of our own modules, and so is valid.
inline bool misleads_old_readers(Words instruction) noexcept {
  constexpr Id parameter_attribute = 38;
  constexpr Id linkage = 41;
  constexpr Id struct_return = 3;
  const auto names_helper = [&](std::size_t at) { return text_at(instruction, at).starts_with("spirv.llvm_"); };
  if (op_of(instruction) == Op::decorate) {
    return (instruction[2] == parameter_attribute && instruction[3] == struct_return) ||
           (instruction[2] == linkage && names_helper(3));
  }
  return op_of(instruction) == Op::name && names_helper(2);
}

}  // namespace hetero::detail::ze
