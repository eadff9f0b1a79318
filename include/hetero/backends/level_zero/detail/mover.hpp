// The module of backends/gpu/mover.hpp. The numbers are those of SPIR-V's specification.
#pragma once

#include <hetero/backends/gpu/mover.hpp>
#include <hetero/backends/level_zero/detail/instructions.hpp>
#include <string>

namespace hetero::detail::ze {

inline std::string mover_spirv(unsigned unit) {
  using enum Op;
  constexpr Id units = gpu::Mover::most_units;
  // clang-format off
  enum : Id {
    kernel = 1, input, nothing, truth, u8, u32, u64, triple, to_triple, to_unit, to_u32, array, structure, to_structure,
    signature, values, to, from, report, start, inside, guarded, go, copy, fill, end, null, numbers  // from 0 up
  };
  // clang-format on
  const Id element = unit == 1 ? u8 : unit == 4 ? u32 : u64;
  Id next = numbers + units + 3;
  std::vector<std::uint32_t> words{0x07230203, 0x10000, 0, 256, 0};
  const auto put = [&](Op op, auto... operands) {
    words.insert(words.end(),
                 {(Id{sizeof...(operands) + 1} << 16U) | static_cast<Id>(op), static_cast<Id>(operands)...});
  };
  const auto make = [&](Op op, Id type, auto... operands) { return put(op, type, next, operands...), next++; };
  const auto branch = [&](Id condition, Id then, Id otherwise) {
    put(branch_if, condition, then, otherwise), put(label, then);
  };
  const auto is_set = [&](Id pointer) { return make(unequal, truth, make(pointer_to_int, u64, pointer), null); };

  for (const int needed : {4, 6, 11, 39}) {  // Addresses, Kernel, Int64, Int8
    put(capability, needed);
  }
  put(memory_model, 2, 2);                            // Physical64, OpenCL
  put(entry_point, 6, kernel, 0x65766F6D, 0, input);  // Kernel, "move"
  put(execution_mode, kernel, 31);                    // ContractionOff
  put(decorate, input, 11, 28);                       // BuiltIn GlobalInvocationId
  put(decorate, values, 38, 2);                       // FuncParamAttr ByVal
  put(type_void, nothing), put(type_bool, truth), put(type_int, u8, 8, 0), put(type_int, u32, 32, 0),
      put(type_int, u64, 64, 0);
  put(constant, u64, null, 0, 0);
  for (Id value = 0; value <= units + 2; ++value) {
    put(constant, u32, numbers + value, value);
  }
  put(type_vector, triple, u64, 3), put(type_array, array, u64, numbers + units + 2),
      put(type_struct, structure, array);
  put(type_pointer, to_triple, 1, triple), put(variable, to_triple, input, 1);  // Input
  put(type_pointer, to_unit, 5, element), put(type_pointer, to_u32, 5, u32);    // CrossWorkgroup
  put(type_pointer, to_structure, 7, structure);                                // Function
  put(type_function, signature, nothing, to_structure, to_unit, to_unit, to_u32);
  put(function, nothing, kernel, 0, signature), put(function_parameter, to_structure, values);
  put(function_parameter, to_unit, to), put(function_parameter, to_unit, from), put(function_parameter, to_u32, report);

  put(label, start);
  const auto word = [&, all = make(load, structure, values)](Id index) { return make(extract, u64, all, 0, index); };
  const Id i = make(extract, u64, make(load, triple, input), 0);
  const Id target = make(offset, to_unit, to, i);
  branch(make(less, truth, i, word(0)), inside, end);
  branch(is_set(report), guarded, go);
  branch(make(equal, truth, make(load, u32, report), numbers), go, end);
  branch(is_set(from), copy, fill);
  put(store, target, make(load, element, make(offset, to_unit, from, i))), put(leave), put(label, fill);
  const Id place = make(convert, u32, i);
  const Id part = make(remainder, u32, place, make(convert, u32, word(1)));
  Id value = word(2);
  for (Id index = 1; index < units; ++index) {  // a variable index would put the pattern in memory
    const Id chosen = make(equal, truth, part, numbers + index);
    value = make(select, u64, chosen, word(2 + index), value);
  }
  put(store, target, unit == 8 ? value : make(convert, element, value)), put(leave);
  put(label, end), put(leave), put(function_end);
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(Id)};
}

}  // namespace hetero::detail::ze
