// Turns the SPIR-V of our kernel compiler, which spirv-val has accepted, into the instructions that PTX has.
#include <spirv/unified1/OpenCL.std.h>
#include <algorithm>
#include <cstring>
#include <spirv/unified1/spirv.hpp>

#include "module.hpp"

namespace soft_gpu {
namespace {

using Id = std::uint32_t;
using Operands = std::span<const std::uint32_t>;

/// How an instruction is done. `kind` is that of the operands; 0 takes it from their type.
struct Recipe {
  Op op;
  char kind = 0;
  unsigned outcomes = 0;
  char rounding = 0;
};

// clang-format off
const std::map<unsigned, Recipe>& recipes() {
  using enum Op;
  using namespace spv;
  static const std::map<unsigned, Recipe> table{
      {OpIAdd, {add}}, {OpISub, {sub}}, {OpIMul, {mul}}, {OpUDiv, {div}}, {OpSDiv, {div, 's'}}, {OpUMod, {rem}},
      {OpSRem, {rem, 's'}}, {OpShiftLeftLogical, {shl}}, {OpShiftRightLogical, {shr}},
      {OpShiftRightArithmetic, {shr, 's'}}, {OpBitwiseAnd, {bit_and}}, {OpBitwiseOr, {bit_or}},
      {OpBitwiseXor, {bit_xor}}, {OpLogicalAnd, {bit_and}}, {OpLogicalOr, {bit_or}}, {OpLogicalNotEqual, {bit_xor}},
      {OpFNegate, {neg}}, {OpFAdd, {add}}, {OpFSub, {sub}}, {OpFMul, {mul}}, {OpFDiv, {div}},
      {OpPtrAccessChain, {add}}, {OpInBoundsPtrAccessChain, {add}}, {OpBitcast, {mov}}, {OpCopyObject, {mov}},
      {OpPtrCastToGeneric, {mov}}, {OpGenericCastToPtr, {mov}},
      {OpUConvert, {cvt}}, {OpSConvert, {cvt, 's'}}, {OpFConvert, {cvt}}, {OpConvertFToU, {cvt}},
      {OpConvertFToS, {cvt, 's'}}, {OpConvertUToF, {cvt}}, {OpConvertSToF, {cvt, 's'}}, {OpConvertPtrToU, {cvt}},
      {OpConvertUToPtr, {cvt}},
      {OpIEqual, {setp, 0, 2}}, {OpINotEqual, {setp, 0, 5}}, {OpULessThan, {setp, 0, 1}},
      {OpULessThanEqual, {setp, 0, 3}}, {OpUGreaterThan, {setp, 0, 4}}, {OpUGreaterThanEqual, {setp, 0, 6}},
      {OpSLessThan, {setp, 's', 1}}, {OpSLessThanEqual, {setp, 's', 3}}, {OpSGreaterThan, {setp, 's', 4}},
      {OpSGreaterThanEqual, {setp, 's', 6}}, {OpFOrdEqual, {setp, 0, 2}}, {OpFOrdNotEqual, {setp, 0, 5}},
      {OpFOrdLessThan, {setp, 0, 1}}, {OpFOrdLessThanEqual, {setp, 0, 3}}, {OpFOrdGreaterThan, {setp, 0, 4}},
      {OpFOrdGreaterThanEqual, {setp, 0, 6}}, {OpFUnordEqual, {setp, 0, 10}}, {OpFUnordNotEqual, {setp, 0, 13}},
      {OpFUnordLessThan, {setp, 0, 9}}, {OpFUnordLessThanEqual, {setp, 0, 11}}, {OpFUnordGreaterThan, {setp, 0, 12}},
      {OpFUnordGreaterThanEqual, {setp, 0, 14}}, {OpOrdered, {setp, 0, 7}}, {OpUnordered, {setp, 0, 8}}};
  return table;
}

const std::map<unsigned, Recipe>& atomics() {
  using enum Op;
  using namespace spv;
  static const std::map<unsigned, Recipe> table{
      {OpAtomicExchange, {exch}}, {OpAtomicIAdd, {add}}, {OpAtomicISub, {sub}}, {OpAtomicAnd, {bit_and}},
      {OpAtomicOr, {bit_or}}, {OpAtomicXor, {bit_xor}}, {OpAtomicSMin, {min, 's'}}, {OpAtomicSMax, {max, 's'}},
      {OpAtomicUMin, {min}}, {OpAtomicUMax, {max}}, {OpAtomicFAddEXT, {add}}, {OpAtomicCompareExchange, {cas}}};
  return table;
}

const std::map<unsigned, Recipe>& library() {
  using enum Op;
  using namespace OpenCLLIB;
  static const std::map<unsigned, Recipe> table{
      {Sqrt, {sqrt}}, {Fabs, {abs}}, {Copysign, {copysign}}, {Floor, {cvt, 0, 0, 'm'}}, {Ceil, {cvt, 0, 0, 'p'}},
      {Trunc, {cvt, 0, 0, 'z'}}, {Round, {cvt, 0, 0, 'a'}}, {Rint, {cvt, 0, 0, 'n'}}, {Fma, {fma}},
      {Popcount, {popc}}, {Clz, {clz}}, {Ctz, {brev}}, {UMul_hi, {mul}}};
  return table;
}
// clang-format on

[[noreturn]] void refuse(const char* what, unsigned number) {
  throw std::invalid_argument{what + (" " + std::to_string(number))};
}

class SpirvReader {
 public:
  SpirvReader(Module& module, Operands words) : module_{module}, facts_(words[3]) {
    module.warp_size = 16;
    module.sector_bytes = 64;
    module.regions.push_back({Space::shared, 0, std::vector<Chunk>(1)});
    const auto for_each = [&](auto visit) {
      for (std::size_t at = 5; at < words.size(); at += words[at] >> 16U) {
        (this->*visit)(words[at] & 0xFFFFU, words.subspan(at + 1, (words[at] >> 16U) - 1));
      }
    };
    for_each(&SpirvReader::note_phi);
    for_each(&SpirvReader::read);
    for (const auto& [from, label] : branches_) {
      kernel_->code[from].offset = facts_[label].position;
    }
  }

 private:
  static constexpr Type word{'u', 64};

  struct Facts {
    Type type = word;  // of a type, or of a value
    std::size_t bytes = 8;
    Id pointee = 0;
    Slot slot = 0;
    Slot incoming = 0;                    // of a phi: where each block before it leaves its value
    std::vector<std::pair<Id, Id>> phis;  // of a block: each phi that it leads to, with its value
    std::size_t position = 0;             // of a block
    std::string contents;                 // of a constant
  };

  Slot new_slot(Bits value = 0xDEAD'BEEF'DEAD'BEEF) {
    kernel_->slots.push_back(value);
    return static_cast<Slot>(kernel_->slots.size() - 1);
  }

  Slot slot(Id id) { return facts_[id].slot != 0 ? facts_[id].slot : facts_[id].slot = new_slot(); }
  Slot incoming(Id id) { return facts_[id].incoming != 0 ? facts_[id].incoming : facts_[id].incoming = new_slot(); }
  Bits value_of(Id constant) { return kernel_->slots[slot(constant)]; }

  Instruction& emit(Op op, Type type, std::vector<Slot> slots) {
    slots.resize(5);
    return kernel_->code.emplace_back(Instruction{.op = op, .type = type, .slots = std::move(slots)});
  }

  /// The slot for the result of an instruction, whose first two operands are its type and its id.
  Slot result(Operands operands) {
    facts_[operands[1]].type = facts_[operands[0]].type;
    return slot(operands[1]);
  }

  /// An integer without what lies above its width.
  Slot widened(Id id) {
    const Slot wide = new_slot();
    emit(Op::cvt, word, {wide, slot(id)}).from = facts_[id].type;
    return wide;
  }

  void define(Operands operands, Bits value) {
    kernel_->slots[result(operands)] = value;
    facts_[operands[1]].contents.assign(reinterpret_cast<const char*>(&value), facts_[operands[0]].bytes);
  }

  void note_phi(unsigned opcode, Operands operands) {
    for (std::size_t at = 2; opcode == spv::OpPhi && at < operands.size(); at += 2) {
      facts_[operands[at + 1]].phis.emplace_back(operands[1], operands[at]);
    }
  }

  void read(unsigned opcode, Operands operands) {
    if (recipes().contains(opcode)) {
      compute(recipes().at(opcode), operands, operands.subspan(2));
    } else if (atomics().contains(opcode)) {
      const Slot old = result(operands);
      const auto [op, kind, outcomes, rounding] = atomics().at(opcode);
      const Type type{kind != 0 ? kind : facts_[operands[0]].type.kind, facts_[operands[0]].type.bits};
      emit(Op::atom, type, {old, slot(operands[2]), slot(operands.back()), slot(operands[op == Op::cas ? 6 : 5])})
          .atomic = op;
    } else if (!declare(opcode, operands) && !access(opcode, operands) && !cooperate(opcode, operands)) {
      control(opcode, operands);
    }
  }

  void compute(const Recipe& recipe, Operands operands, Operands sources) {
    std::vector<Slot> slots{result(operands)};
    for (const Id source : sources) {
      slots.push_back(slots.size() == 2 && (recipe.op == Op::shl || recipe.op == Op::shr) ? widened(source)
                                                                                          : slot(source));
    }
    const auto with_sign = [&](Type type) {
      return Type{recipe.kind != 0 && type.kind != 'f' ? 's' : type.kind, type.bits};
    };
    const Type from = with_sign(facts_[sources[0]].type);
    Instruction& made = emit(recipe.op, recipe.op == Op::cvt ? with_sign(facts_[operands[0]].type) : from, slots);
    made.from = from;
    made.outcomes = recipe.outcomes;
    made.rounding = recipe.rounding;
  }

  void call_library(Operands operands) {
    const unsigned function = operands[3];
    compute(library().contains(function) ? library().at(function) : (refuse("unknown function", function), Recipe{}),
            operands, operands.subspan(4));
    Instruction& made = kernel_->code.back();
    made.high = function == OpenCLLIB::UMul_hi;
    if (function == OpenCLLIB::Copysign) {
      std::swap(made.slots[1], made.slots[2]);
    } else if (function == OpenCLLIB::Ctz) {
      emit(Op::clz, made.type, {made.slots[0], made.slots[0]});
    }
  }

  void declare_variable(Operands operands) {
    const std::size_t bytes = facts_[facts_[operands[0]].pointee].bytes;
    if (operands[2] == spv::StorageClassFunction) {
      kernel_->locals.push_back({result(operands), kernel_->frame_bytes, bytes});
      kernel_->frame_bytes += bytes + (-bytes % 128);
    } else if (operands[2] != spv::StorageClassInput) {
      const Space space = operands[2] == spv::StorageClassWorkgroup ? Space::shared : Space::constant;
      Region& region =
          module_.regions.emplace_back(Region{space, bytes, std::vector<Chunk>((bytes / sizeof(Chunk)) + 1)});
      if (operands.size() > 3) {
        facts_[operands[3]].contents.copy(reinterpret_cast<char*>(region.storage.data()), bytes);
      }
      define(operands, reinterpret_cast<Bits>(region.storage.data()));
    }
  }

  /// A structure is passed as a pointer to the kernel's copy. No structure of ours has padding.
  void declare_parameter(Operands operands) {
    const Facts& type = facts_[operands[0]];
    const bool structure = type.pointee != 0 && facts_[type.pointee].type.kind == 0;
    const std::size_t bytes = structure ? facts_[type.pointee].bytes : type.bytes;
    const Slot place = structure ? result(operands) : new_slot();
    kernel_->parameters.push_back({place, kernel_->parameter_bytes, bytes});
    kernel_->parameter_bytes += bytes + (-bytes % 8);
    if (!structure) {
      emit(Op::ld, type.type, {result(operands), place}).space = Space::param;
    }
  }

  bool declare(unsigned opcode, Operands operands) {
    using namespace spv;
    switch (opcode) {
      case OpEntryPoint:
        kernel_ = &module_.functions[reinterpret_cast<const char*>(&operands[2])];
        break;
      case OpExecutionMode:
        has_sub_group_size_ |= operands[1] == ExecutionModeSubgroupSize && operands[2] == module_.warp_size;
        break;
      case OpDecorate:
        if (operands[1] == DecorationBuiltIn) {
          static const std::map<unsigned, Slot> first{
              {BuiltInLocalInvocationId, 1}, {BuiltInWorkgroupSize, 4}, {BuiltInWorkgroupId, 7}};
          facts_[operands[0]].slot = first.at(operands[2]);
        }
        break;
      case OpTypeBool:
        facts_[operands[0]].type = {'p', 1};
        break;
      case OpTypeInt:
      case OpTypeFloat:
        facts_[operands[0]].type = {opcode == OpTypeInt ? 'u' : 'f', operands[1]};
        facts_[operands[0]].bytes = operands[1] / 8;
        break;
      case OpTypePointer:
        facts_[operands[0]].pointee = operands[2];
        break;
      case OpTypeArray:
        facts_[operands[0]].bytes = facts_[operands[1]].bytes * value_of(operands[2]);
        break;
      case OpTypeVector:
      case OpTypeStruct:
        facts_[operands[0]] = {.type = {}, .bytes = 0};
        for (const Id member : operands.subspan(opcode == OpTypeStruct ? 1 : operands.size())) {
          facts_[operands[0]].bytes += facts_[member].bytes;
        }
        break;
      case OpConstantTrue:
      case OpConstantFalse:
      case OpConstantNull:
        define(operands, opcode == OpConstantTrue ? 1 : 0);
        break;
      case OpConstant:
        define(operands, operands[2] | (operands.size() > 3 ? Bits{operands[3]} << 32U : 0));
        break;
      case OpSpecConstantOp:  // a cast of an address, or an offset from one
        define(operands, value_of(operands[3]) + (operands.size() > 4 ? value_of(operands[4]) : 0));
        break;
      case OpConstantComposite:
        for (const Id member : operands.subspan(2)) {
          facts_[operands[1]].contents += facts_[member].contents;
        }
        break;
      case OpVariable:
        declare_variable(operands);
        break;
      case OpFunctionParameter:
        declare_parameter(operands);
        break;
      default:
        constexpr std::array ignored{OpCapability, OpExtension,    OpExtInstImport, OpMemoryModel, OpSource,
                                     OpTypeVoid,   OpTypeFunction, OpFunction,      OpFunctionEnd};
        return std::ranges::count(ignored, static_cast<spv::Op>(opcode)) != 0;
    }
    return true;
  }

  /// As a loop over the widest unit that the alignment and the size allow.
  void copy_memory(Operands operands) {
    const bool known = !facts_[operands[2]].contents.empty();
    const Bits sizes = known ? value_of(operands[2]) | operands[4] | 8U : 1;
    const Bits unit = sizes & -sizes;
    const Slot size = widened(operands[2]);
    const auto [done, more, place, value] = std::array{new_slot(), new_slot(), new_slot(), new_slot()};
    emit(Op::mov, word, {done, new_slot(0)});
    const std::size_t start = kernel_->code.size();
    emit(Op::setp, word, {more, done, size}).outcomes = 1;
    const auto step = [&](Op op, Bits bytes, std::vector<Slot> slots) {
      emit(op, {'u', static_cast<unsigned>(8 * bytes)}, std::move(slots)).guard = more;
    };
    step(Op::add, 8, {place, slot(operands[1]), done});
    step(Op::ld, unit, {value, place});
    step(Op::add, 8, {place, slot(operands[0]), done});
    step(Op::st, unit, {place, value});
    step(Op::add, 8, {done, done, new_slot(unit)});
    step(Op::bra, 8, {});
    kernel_->code.back().offset = start;
  }

  bool access(unsigned opcode, Operands operands) {
    using namespace spv;
    if (opcode == OpLoad && facts_[operands[0]].type.kind == 0) {  // of a built-in vector, whose parts have slots
      facts_[operands[1]].slot = slot(operands[2]);
    } else if (opcode == OpLoad || opcode == OpAtomicLoad) {
      emit(Op::ld, facts_[operands[0]].type, {result(operands), slot(operands[2])}).relaxed = opcode == OpAtomicLoad;
      kernel_->code.back().alignment = opcode == OpLoad ? operands[4] : 0;
    } else if (opcode == OpStore || opcode == OpAtomicStore) {
      const Id value = operands[opcode == OpStore ? 1 : 3];
      emit(Op::st, facts_[value].type, {slot(operands[0]), slot(value)}).relaxed = opcode == OpAtomicStore;
      kernel_->code.back().alignment = opcode == OpStore ? operands[3] : 0;
    } else if (opcode == OpCopyMemorySized) {
      copy_memory(operands);
    } else {
      return false;
    }
    return true;
  }

  bool cooperate(unsigned opcode, Operands operands) {
    using namespace spv;
    const Type bits{'u', 32};
    const auto in_sub_group = [&](Op op, std::vector<Slot> slots) {
      if (!has_sub_group_size_) {
        refuse("the kernel uses sub-groups, and does not ask for their size to be", module_.warp_size);
      }
      slots.push_back(new_slot(UINT32_MAX));
      emit(op, bits, std::move(slots));
    };
    if (opcode == OpControlBarrier && value_of(operands[0]) == ScopeSubgroup) {
      in_sub_group(Op::warp_bar, {});
    } else if (opcode == OpControlBarrier) {
      const bool fences = (value_of(operands[2]) & MemorySemanticsCrossWorkgroupMemoryMask) != 0;
      emit(Op::bar, bits, {}).relaxed = !fences;
      kernel_->has_local_barriers |= !fences;
    } else if (opcode == OpGroupAny) {
      Instruction& any = emit(Op::bar, bits, {result(operands), 0, slot(operands[3])});
      any.atomic = Op::bit_or;
      any.relaxed = true;
    } else if (opcode == OpSubgroupShuffleINTEL) {
      in_sub_group(Op::shfl, {result(operands), slot(operands[2]), slot(operands[3]), new_slot(31)});
    } else if (opcode == OpGroupNonUniformBallot) {
      in_sub_group(Op::vote, {result(operands), slot(operands[3])});
    } else {
      return false;
    }
    return true;
  }

  void jump(Id label, Slot guard = 0) {
    branches_.emplace_back(kernel_->code.size(), label);
    emit(Op::bra, word, {}).guard = guard;
  }

  void control(unsigned opcode, Operands operands) {
    using namespace spv;
    switch (opcode) {
      case OpLabel:
        facts_[block_ = operands[0]].position = kernel_->code.size();
        break;
      case OpPhi:
        emit(Op::mov, word, {result(operands), incoming(operands[1])});
        break;
      case OpBranch:
      case OpBranchConditional:
        for (const auto& [phi, value] : facts_[block_].phis) {
          emit(Op::mov, word, {incoming(phi), slot(value)});
        }
        if (opcode == OpBranchConditional) {
          jump(operands[1], slot(operands[0]));
        }
        jump(operands[opcode == OpBranch ? 0 : 2]);
        break;
      case OpReturn:
        emit(Op::ret, word, {});
        break;
      case OpSelect:
        emit(Op::selp, word, {result(operands), slot(operands[3]), slot(operands[4]), slot(operands[2])});
        break;
      case OpCompositeExtract:
        emit(Op::mov, word, {result(operands), slot(operands[2]) + operands[3]});
        break;
      case OpExtInst:
        call_library(operands);
        break;
      default:
        refuse("unknown instruction", opcode);
    }
  }

  Module& module_;
  Function* kernel_ = nullptr;
  std::vector<Facts> facts_;  // by id
  std::vector<std::pair<std::size_t, Id>> branches_;
  Id block_ = 0;
  bool has_sub_group_size_ = false;
};

}  // namespace

void read_spirv(Module& module, std::span<const std::uint32_t> words) { const SpirvReader reader{module, words}; }

}  // namespace soft_gpu
