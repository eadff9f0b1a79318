// Reads what a SPIR-V module declares. Drivers check neither a module's shape nor the size of an argument.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <hetero/backends/gpu/arguments.hpp>
#include <hetero/detail/base/arithmetic.hpp>
#include <map>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace hetero::detail::ze {

using gpu::Parameter;
using gpu::ValueKind;

/// What a module does with floating-point numbers of one width.
struct FloatUse {
  bool any = false;
  bool divides_or_roots = false;
};

struct Declarations {
  std::map<std::string, std::vector<Parameter>, std::less<>> kernels;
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
    constexpr std::size_t header_words = 5;
    if (bytes.empty()) {
      call.fail(Errc::invalid_argument, "the module is empty");
    }
    std::vector<std::uint32_t> words(divide_up(bytes.size(), 4));
    std::memcpy(words.data(), bytes.data(), bytes.size());
    if (words[0] != magic) {
      call.fail(Errc::invalid_argument, "the ", bytes.size(), " bytes are not SPIR-V: they start with ", Hex{words[0]});
    }
    SpirvReader reader{call, bytes.size()};
    reader.expect(bytes.size() % 4 == 0 && words.size() > header_words);
    for (Words rest = Words{words}.subspan(header_words); !rest.empty();) {
      const std::size_t length = rest[0] >> 16U;
      reader.expect(length != 0 && length <= rest.size());
      reader.instruction_ = rest.first(length);
      reader.visit(static_cast<Op>(rest[0] & 0xFFFFU));
      rest = rest.subspan(length);
    }
    reader.expect(reader.ended_function_ && reader.missing_functions_.empty());
    if (!reader.has_kernel_capability_) {
      call.fail(Errc::invalid_argument, "the module is SPIR-V for graphics: it lacks the Kernel capability");
    }
    return std::move(reader.declarations_);
  }

 private:
  using Words = std::span<const std::uint32_t>;

  enum class Op : std::uint32_t {
    extended = 12,
    entry_point = 15,
    capability = 17,
    type_int = 21,
    type_float = 22,
    type_vector = 23,
    type_array = 28,
    type_struct = 30,
    type_pointer = 32,
    constant = 43,
    function = 54,
    function_parameter = 55,
    function_end = 56,
    function_call = 57,
    decorate = 71,
    float_divide = 136,
  };

  /// How a type lies in memory, by the rules of OpenCL C, and what it is as a parameter.
  struct Type {
    std::size_t bytes = sizeof(void*);
    std::size_t alignment = sizeof(void*);
    Parameter parameter;
  };

  SpirvReader(const Call& call, std::size_t bytes) noexcept : call_{call}, bytes_{bytes} {}

  void expect(bool well_formed) const {
    if (!well_formed) {
      call_.fail(Errc::invalid_argument, "the SPIR-V module of ", bytes_, " bytes is truncated or damaged");
    }
  }

  /// Operands count from 1.
  std::uint32_t operand(std::size_t index) const {
    expect(index < instruction_.size());
    return instruction_[index];
  }

  /// A type that was not declared here is opaque, and as large as a pointer.
  Type type(std::size_t index) { return types_[operand(index)]; }

  FloatUse& use_of(const Type& number) noexcept {
    return number.bytes == sizeof(double) ? declarations_.fp64 : declarations_.fp32;
  }

  void define(ValueKind kind, std::size_t bytes, std::size_t alignment) {
    expect(alignment != 0);
    types_[operand(1)] = {bytes, alignment, {kind, bytes}};
  }

  void visit(Op op) {
    constexpr std::uint32_t packed_decoration = 10;
    constexpr std::uint32_t opencl_sqrt = 61;
    switch (op) {
      case Op::capability:
        has_kernel_capability_ |= operand(1) == 6;
        declarations_.needs_fp64 |= operand(1) == 10;
        declarations_.needs_int64_atomics |= operand(1) == 12;
        break;
      case Op::entry_point:
        declare_kernel();
        break;
      case Op::decorate:
        if (operand(2) == packed_decoration) {
          packed_.insert(operand(1));
        }
        break;
      case Op::type_int:
      case Op::type_float:
        define(op == Op::type_int ? ValueKind::integer : ValueKind::floating, divide_up(operand(2), 8),
               divide_up(operand(2), 8));
        use_of(type(1)).any |= op == Op::type_float;
        break;
      case Op::extended:
      case Op::float_divide:
        use_of(type(1)).divides_or_roots |= op == Op::float_divide || operand(4) == opencl_sqrt;
        break;
      case Op::type_vector: {
        const std::size_t bytes = type(2).bytes * std::bit_ceil(std::size_t{operand(3)});
        define(ValueKind::other, bytes, bytes);
        break;
      }
      case Op::type_array:
        define(ValueKind::other, type(2).bytes * constants_[operand(3)], type(2).alignment);
        break;
      case Op::type_struct:
        define_struct();
        break;
      case Op::type_pointer:
        define_pointer();
        break;
      case Op::constant:
        constants_[operand(2)] = operand(3);
        break;
      case Op::function:
        functions_.insert(operand(2));
        missing_functions_.erase(operand(2));
        current_ = entries_[operand(2)];
        ended_function_ = false;
        break;
      case Op::function_parameter:
        if (current_ != nullptr) {
          current_->push_back(type(1).parameter);
        }
        break;
      case Op::function_call:
        if (!functions_.contains(operand(3))) {
          missing_functions_.insert(operand(3));
        }
        break;
      case Op::function_end:
        ended_function_ = true;
        break;
      default:
        break;
    }
  }

  void declare_kernel() {
    const std::uint32_t function = operand(2);
    const auto text = std::as_bytes(instruction_.subspan(3));
    const auto length = static_cast<std::size_t>(std::ranges::find(text, std::byte{0}) - text.begin());
    entries_[function] = &declarations_.kernels[{reinterpret_cast<const char*>(text.data()), length}];
    missing_functions_.insert(function);
  }

  void define_struct() {
    const bool packed = packed_.contains(operand(1));
    std::size_t bytes = 0;
    std::size_t alignment = 1;
    for (std::size_t index = 2; index < instruction_.size(); ++index) {
      const Type member = type(index);
      bytes = round_up(bytes, packed ? 1 : member.alignment) + member.bytes;
      alignment = std::max(alignment, packed ? 1 : member.alignment);
    }
    define(ValueKind::other, round_up(bytes, alignment), alignment);
  }

  /// A structure that is passed by value appears as a pointer to the function's own storage.
  void define_pointer() {
    constexpr std::uint32_t workgroup_storage = 4;
    constexpr std::uint32_t function_storage = 7;
    define(operand(2) == workgroup_storage ? ValueKind::local : ValueKind::pointer, sizeof(void*), sizeof(void*));
    if (operand(2) == function_storage) {
      types_[operand(1)].parameter = {ValueKind::other, type(3).bytes};
    }
  }

  Call call_;
  std::size_t bytes_;
  Words instruction_;
  Declarations declarations_;
  std::map<std::uint32_t, Type> types_;
  std::map<std::uint32_t, std::uint32_t> constants_;
  std::map<std::uint32_t, std::vector<Parameter>*> entries_;
  std::set<std::uint32_t> packed_;
  std::set<std::uint32_t> functions_;
  std::set<std::uint32_t> missing_functions_;
  std::vector<Parameter>* current_ = nullptr;
  bool ended_function_ = false;
  bool has_kernel_capability_ = false;
};

}  // namespace hetero::detail::ze
