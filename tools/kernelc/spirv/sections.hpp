// The parts of a SPIR-V module that come before its function: types, constants and variables.
#pragma once

#include <llvm/Analysis/ConstantFolding.h>
#include <spirv/unified1/OpenCL.std.h>

#include <map>
#include <set>
#include <spirv/unified1/spirv.hpp>

#include "../llvm.hpp"

namespace kernelc::spirv {

inline constexpr unsigned private_space = 5;
/// The only size that all of Intel's GPUs have.
inline constexpr unsigned sub_group_size = 16;

using Id = std::uint32_t;
using Words = std::vector<std::uint32_t>;

inline void append(Words& section, spv::Op op, const Words& operands) {
  section.push_back(static_cast<std::uint32_t>((operands.size() + 1) << 16U) | op);
  append_range(section, operands);
}

/// `operands`, and then `text` with a zero.
inline Words with_text(Words operands, StringRef text) {
  const std::size_t start = operands.size();
  operands.resize(start + (text.size() / 4) + 1);
  std::ranges::copy(text, reinterpret_cast<char*>(&operands[start]));
  return operands;
}

inline spv::StorageClass storage_of(const Type* pointer) {
  const unsigned space = pointer->getPointerAddressSpace();
  return space == 0   ? spv::StorageClassGeneric
         : space == 1 ? spv::StorageClassCrossWorkgroup
         : space == 3 ? spv::StorageClassWorkgroup
                      : spv::StorageClassFunction;
}

/// Every pointer points to bytes, and is cast for each access.
class Sections {
 public:
  explicit Sections(const Module& module) : module_{module} {}

  Id new_id() { return next_id_++; }

  /// Declares a type, or with a `type` a constant, unless there is one like it.
  Id declare(spv::Op op, Words operands, Id type = 0) {
    Id& id = declared_[{op, type, operands}];
    if (id == 0) {
      operands.insert(operands.begin(), id = new_id());
      operands.insert(operands.begin(), type != 0 ? 1 : 0, type);
      append(declarations, op, operands);
    }
    return id;
  }

  Id integer(unsigned bits) {
    capabilities.insert(bits == 16 ? spv::CapabilityInt16 : spv::CapabilityInt64);
    return bits == 1 ? declare(spv::OpTypeBool, {}) : declare(spv::OpTypeInt, {bits, 0});
  }

  Id pointer_to(Id pointee, spv::StorageClass storage) { return declare(spv::OpTypePointer, {storage, pointee}); }
  Id number(std::uint32_t value) { return declare(spv::OpConstant, {value}, integer(32)); }
  Id array_of_words(std::uint64_t count) {
    return declare(spv::OpTypeArray,
                   {integer(64), number(static_cast<std::uint32_t>(std::max<std::uint64_t>(count, 1)))});
  }

  Id type(Type* given) {
    if (given->isPointerTy()) {
      return pointer_to(integer(8), storage_of(given));
    }
    if (given->isFloatTy() || given->isDoubleTy()) {
      capabilities.insert(given->isDoubleTy() ? spv::CapabilityFloat64 : spv::CapabilityKernel);
      return declare(spv::OpTypeFloat, {given->getScalarSizeInBits()});
    }
    if (!given->isIntegerTy()) {
      throw Refusal{"has a vector or a structure in a place where SPIR-V cannot"};
    }
    return integer(given->getIntegerBitWidth());
  }

  Id constant(const Constant* value) {
    const Id kind = type(value->getType());
    if (value->getType()->isIntegerTy(1)) {
      return declare(value->isOneValue() ? spv::OpConstantTrue : spv::OpConstantFalse, {}, kind);
    }
    if (isa<UndefValue>(value)) {
      return constant(Constant::getNullValue(value->getType()));
    }
    if (isa<ConstantPointerNull>(value)) {
      return declare(spv::OpConstantNull, {}, kind);
    }
    if (!isa<ConstantInt, ConstantFP>(value)) {
      return address(value);
    }
    const APInt bits = isa<ConstantInt>(value) ? cast<ConstantInt>(value)->getValue()
                                               : cast<ConstantFP>(value)->getValue().bitcastToAPInt();
    Words halves{Lo_32(bits.getZExtValue()), Hi_32(bits.getZExtValue())};
    halves.resize(bits.getBitWidth() == 64 ? 2 : 1);
    return declare(spv::OpConstant, halves, kind);
  }

  /// Its type is a pointer to whatever the variable holds.
  Id variable(const GlobalVariable& global) {
    if (const auto [known, added] = variables_.try_emplace(&global); !added) {
      return known->second != 0 ? known->second : throw Refusal{"uses a constant that points to itself"};
    }
    const std::uint64_t words =
        divideCeil(module_.getDataLayout().getTypeAllocSize(global.getValueType()).getFixedValue(), 8);
    const auto [held, initial] = global.isConstant() ? table(global, words) : std::pair{array_of_words(words), Id{}};
    const spv::StorageClass storage = storage_of(global.getType());
    Words operands{pointer_to(held, storage), new_id(), storage};
    if (global.isConstant()) {
      operands.push_back(initial);
      append(decorations, spv::OpDecorate, {operands[1], spv::DecorationConstant});
    }
    append(declarations, spv::OpVariable, operands);
    align(operands[1], global.getAlign().valueOrOne());
    return variables_[&global] = operands[1];
  }

  void align(Id variable, Align alignment) {
    append(decorations, spv::OpDecorate,
           {variable, spv::DecorationAlignment,
            static_cast<std::uint32_t>(std::max<std::uint64_t>(alignment.value(), 8))});
  }

  std::set<spv::Capability> capabilities{spv::CapabilityAddresses, spv::CapabilityKernel, spv::CapabilityInt8,
                                         spv::CapabilityGenericPointer};
  Words decorations;
  Words declarations;

 private:
  /// Of a place in a table, for another table to hold.
  Id address(const Constant* value) {
    APInt offset{64, 0};
    const auto* base =
        value->getType()->isPointerTy()
            ? dyn_cast<GlobalVariable>(value->stripAndAccumulateConstantOffsets(module_.getDataLayout(), offset, true))
            : nullptr;
    if (base == nullptr) {
      throw Refusal{"uses a constant address that SPIR-V cannot express"};
    }
    const Id bytes = type(base->getType());
    const Id start = declare(spv::OpSpecConstantOp, {spv::OpBitcast, variable(*base)}, bytes);
    const Id place = declare(
        spv::OpSpecConstantOp,
        {spv::OpInBoundsPtrAccessChain, start, constant(ConstantInt::get(module_.getContext(), offset))}, bytes);
    return declare(spv::OpSpecConstantOp, {spv::OpPtrCastToGeneric, place}, type(value->getType()));
  }

  /// The type and the value of a constant: a structure of its pointers, and of arrays of the words between them.
  std::pair<Id, Id> table(const GlobalVariable& global, std::uint64_t words) {
    constexpr std::size_t longest_run = 32'768;  // an instruction has fewer than 65,536 words
    auto* contents = const_cast<Constant*>(global.getInitializer());
    Type* word_type = Type::getInt64Ty(module_.getContext());
    Words types;
    Words members;
    Words run;
    const auto end_run = [&] {
      if (!run.empty()) {
        members.push_back(declare(spv::OpConstantComposite, run, types.emplace_back(array_of_words(run.size()))));
        run.clear();
      }
    };
    for (std::uint64_t index = 0; index < std::max<std::uint64_t>(words, 1); ++index) {
      const auto read = [&](Type* as) {
        return ConstantFoldLoadFromConst(contents, as, APInt{64, 8 * index}, module_.getDataLayout());
      };
      if (const Constant* word = read(word_type); isa_and_nonnull<ConstantInt, UndefValue>(word)) {
        run.push_back(constant(word));
      } else if (const Constant* pointer = read(PointerType::getUnqual(module_.getContext()))) {
        end_run();
        types.push_back(type(pointer->getType()));
        members.push_back(address(pointer));
      } else {
        throw Refusal{"uses a constant with a pointer that is not aligned"};
      }
      if (run.size() == longest_run) {
        end_run();
      }
    }
    end_run();
    const Id whole = declare(spv::OpTypeStruct, types);
    return {whole, declare(spv::OpConstantComposite, members, whole)};
  }

  const Module& module_;
  Id next_id_ = 1;
  std::map<std::tuple<spv::Op, Id, Words>, Id> declared_;
  std::map<const GlobalVariable*, Id> variables_;
};

}  // namespace kernelc::spirv
