// Reads kernels' signatures out of SPIR-V that spirv-val has accepted.
#include <algorithm>
#include <bit>
#include <set>

#include "program.hpp"

namespace soft_ze {
namespace {

enum Opcode : std::uint32_t {
  op_entry_point = 15,
  op_execution_mode = 16,
  op_capability = 17,
  op_type_int = 21,
  op_type_float = 22,
  op_type_vector = 23,
  op_type_array = 28,
  op_type_struct = 30,
  op_type_pointer = 32,
  op_constant = 43,
  op_function = 54,
  op_function_parameter = 55,
  op_decorate = 71,
  op_control_barrier = 224,
};

using Operands = std::span<const std::uint32_t>;

struct Definition {
  std::uint32_t opcode;
  Operands operands;  ///< After the result's id.
};

struct Definitions {
  std::map<std::uint32_t, Definition> by_id;
  std::set<std::uint32_t> packed;

  /// Size and alignment, by the rules of OpenCL C.
  std::pair<std::size_t, std::size_t> layout(std::uint32_t type) const {
    const auto& [opcode, operands] = by_id.at(type);
    switch (opcode) {
      case op_type_int:
      case op_type_float:
        return {operands[0] / 8, operands[0] / 8};
      case op_type_vector: {
        const std::size_t size = layout(operands[0]).first * std::bit_ceil(operands[1]);
        return {size, size};
      }
      case op_type_array:
        return {layout(operands[0]).first * by_id.at(operands[1]).operands[0], layout(operands[0]).second};
      case op_type_struct:
        return struct_layout(operands, packed.contains(type));
      default:
        return {8, 8};
    }
  }

  std::pair<std::size_t, std::size_t> struct_layout(Operands members, bool is_packed) const {
    std::size_t end = 0;
    std::size_t widest = 1;
    for (const std::uint32_t member : members) {
      const std::size_t alignment = is_packed ? 1 : layout(member).second;
      end += (-end % alignment) + layout(member).first;
      widest = std::max(widest, alignment);
    }
    return {end + (-end % widest), widest};
  }

  Parameter parameter(std::uint32_t type) const {
    constexpr std::uint32_t workgroup = 4;
    constexpr std::uint32_t function = 7;
    const auto& [opcode, operands] = by_id.at(type);
    if (opcode != op_type_pointer) {
      return {Parameter::Kind::value, layout(type).first};
    }
    if (operands[0] == function) {
      return {Parameter::Kind::value, layout(operands[1]).first};
    }
    return {operands[0] == workgroup ? Parameter::Kind::local : Parameter::Kind::pointer, 8};
  }
};

}  // namespace

Interface read_interface(std::span<const std::uint32_t> words) {
  constexpr std::uint32_t float64 = 10;
  constexpr std::uint32_t groups = 18;
  constexpr std::uint32_t local_size = 17;
  constexpr std::uint32_t contraction_off = 31;
  constexpr std::uint32_t c_packed = 10;
  Interface interface;
  Definitions definitions;
  std::map<std::uint32_t, Signature*> entries;
  Signature* current = nullptr;
  for (std::size_t at = 5; at < words.size(); at += words[at] >> 16U) {
    const std::uint32_t opcode = words[at] & 0xFFFFU;
    const Operands operands = words.subspan(at + 1, (words[at] >> 16U) - 1);
    if (opcode == op_capability) {
      interface.needs_fp64 |= operands[0] == float64;
      interface.needs_extensions |= operands[0] == groups || operands[0] > 57;  // SPIR-V 1.0 has no more
    } else if (opcode == op_control_barrier) {
      interface.has_barriers = true;
    } else if (opcode == op_entry_point) {
      entries[operands[1]] = &interface.kernels[reinterpret_cast<const char*>(&operands[2])];
    } else if (opcode == op_execution_mode && operands[1] == local_size) {
      std::ranges::copy(operands.subspan(2, 3), entries.at(operands[0])->required_group.begin());
    } else if (opcode == op_execution_mode && operands[1] == contraction_off) {
      entries.at(operands[0])->contracts = false;
    } else if (opcode == op_decorate && operands[1] == c_packed) {
      definitions.packed.insert(operands[0]);
    } else if (opcode >= op_type_int && opcode <= op_type_pointer) {
      definitions.by_id[operands[0]] = {opcode, operands.subspan(1)};
    } else if (opcode == op_constant) {
      definitions.by_id[operands[1]] = {opcode, operands.subspan(2)};
    } else if (opcode == op_function) {
      current = entries[operands[1]];
    } else if (opcode == op_function_parameter && current != nullptr) {
      current->parameters.push_back(definitions.parameter(operands[0]));
    }
  }
  return interface;
}

}  // namespace soft_ze
