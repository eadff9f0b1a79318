// Reads what a SPIR-V module declares. Drivers check neither a module's shape nor the size of an argument.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hetero/backends/gpu/program.hpp>
#include <hetero/backends/level_zero/detail/instructions.hpp>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace hetero::detail::ze {

/// What a module does with floating-point numbers of one width.
struct FloatUse {
  bool any = false;
  bool divides_or_roots = false;
};

struct Declarations {
  std::vector<gpu::Signature> kernels;
  bool is_for_kernels = false;
  bool needs_fp64 = false;
  bool needs_int64_atomics = false;
  FloatUse fp32;
  FloatUse fp64;
};

class SpirvReader {
 public:
  /// Takes any bytes.
  static Declarations read(std::span<const std::byte> bytes, const Call& call) {
    constexpr std::uint32_t magic = 0x07230203;
    if (bytes.empty()) {
      call.fail(Errc::invalid_argument, "the module is empty");
    }
    std::vector<std::uint32_t> words(divide_up(bytes.size(), 4));
    std::memcpy(words.data(), bytes.data(), bytes.size());
    if (words[0] != magic) {
      call.fail(Errc::invalid_argument, "the ", bytes.size(), " bytes are not SPIR-V: they start with ", Hex{words[0]});
    }
    return SpirvReader{instructions_of(words), bytes.size(), call}.found_;
  }

 private:
  using enum gpu::ValueKind;

  /// What is known of an id. A type that the reader does not know is opaque, and as large as a pointer.
  struct Facts {
    // Of a type: how it lies in memory, by the rules of OpenCL C, and what it is as a parameter.
    std::size_t bytes = sizeof(void*);
    std::size_t alignment = sizeof(void*);
    gpu::Parameter parameter = {};
    bool packed = false;
    // Of a constant.
    std::uint32_t value = 0;
    // Of a function.
    bool has_ended = false;
    std::vector<gpu::Parameter> parameters = {};
  };

  SpirvReader(const std::vector<Words>& code, std::size_t bytes, const Call& call) : call_{call}, bytes_{bytes} {
    for (const Words instruction : code) {
      instruction_ = instruction;
      note_type();
      note_use();
    }
    expect(bytes % 4 == 0 && ids_[function_].has_ended);
    for (const Words instruction : code) {
      instruction_ = instruction;
      expect(op_of(instruction) != Op::function_call || id(3).has_ended);
      if (op_of(instruction) == Op::entry_point) {
        expect(id(2).has_ended);
        found_.kernels.push_back({std::string{text_at(instruction, 3)}, id(2).parameters});
      }
    }
    if (!found_.is_for_kernels) {
      call.fail(Errc::invalid_argument, "the module is SPIR-V for graphics: it lacks the Kernel capability");
    }
  }

  void expect(bool well_formed) const {
    if (!well_formed) {
      call_.fail(Errc::invalid_argument, "the SPIR-V module of ", bytes_, " bytes is truncated or damaged");
    }
  }

  std::uint32_t operand(std::size_t index) const {
    expect(index < instruction_.size());
    return instruction_[index];
  }

  Facts& id(std::size_t index) { return ids_[operand(index)]; }

  /// Of the type that the first operand names.
  FloatUse& float_use() { return id(1).bytes == sizeof(double) ? found_.fp64 : found_.fp32; }

  void define(gpu::ValueKind kind, std::size_t bytes, std::size_t alignment) {
    expect(alignment != 0);
    id(1) = {bytes, alignment, {kind, bytes}};
  }

  void note_type() {
    constexpr std::uint32_t workgroup_storage = 4;
    constexpr std::uint32_t function_storage = 7;
    if (const Op op = op_of(instruction_); op == Op::type_int || op == Op::type_float) {
      define(op == Op::type_int ? integer : floating, divide_up(operand(2), 8), divide_up(operand(2), 8));
      float_use().any |= op == Op::type_float;
    } else if (op == Op::type_vector) {
      const std::size_t bytes = id(2).bytes * std::bit_ceil(std::size_t{operand(3)});
      define(other, bytes, bytes);
    } else if (op == Op::type_array) {
      define(other, id(2).bytes * id(3).value, id(2).alignment);
    } else if (op == Op::type_struct) {
      std::size_t bytes = 0;
      std::size_t alignment = 1;
      for (std::size_t member = 2; member < instruction_.size(); ++member) {
        const std::size_t own = id(1).packed ? 1 : id(member).alignment;
        bytes = round_up(bytes, own) + id(member).bytes;
        alignment = std::max(alignment, own);
      }
      define(other, round_up(bytes, alignment), alignment);
    } else if (op == Op::type_pointer && operand(2) == function_storage) {
      id(1).parameter = {other, id(3).bytes};  // this is how a structure is passed by value
    } else if (op == Op::type_pointer) {
      id(1).parameter.kind = operand(2) == workgroup_storage ? local : pointer;
    }
  }

  void note_use() {
    constexpr std::uint32_t packed_decoration = 10;
    constexpr std::uint32_t opencl_sqrt = 61;
    if (const Op op = op_of(instruction_); op == Op::capability) {
      found_.is_for_kernels |= operand(1) == 6;
      found_.needs_fp64 |= operand(1) == 10;
      found_.needs_int64_atomics |= operand(1) == 12;
    } else if (op == Op::decorate) {
      id(1).packed |= operand(2) == packed_decoration;
    } else if (op == Op::constant) {
      id(2).value = operand(3);
    } else if (op == Op::float_divide || (op == Op::extended && operand(4) == opencl_sqrt)) {
      float_use().divides_or_roots = true;
    } else if (op == Op::function) {
      function_ = operand(2);
    } else if (op == Op::function_parameter) {
      ids_[function_].parameters.push_back(id(1).parameter);
    } else if (op == Op::function_end) {
      ids_[function_].has_ended = true;
    }
  }

  Call call_;
  std::size_t bytes_;
  Words instruction_;
  Id function_ = 0;  // the last that has begun
  std::map<Id, Facts> ids_;
  Declarations found_;
};

}  // namespace hetero::detail::ze
