// SPIR-V has integers of 8, 16, 32 and 64 bits. This keeps any other in limbs of 64, with zeros above its own width.
#pragma once

#include "../llvm.hpp"

namespace kernelc::spirv {

inline bool is_odd(const Type* type) {
  return type->isIntegerTy() && !is_contained({1U, 8U, 16U, 32U, 64U}, type->getIntegerBitWidth());
}

class Integers {
 public:
  static void split(Function& kernel) {
    Integers integers{kernel};
    std::vector<Instruction*> done;
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>{&kernel}) {
      for (Instruction& instruction : *block) {
        if (is_odd(instruction.getType()) ||
            any_of(instruction.operands(), [](Value* value) { return is_odd(value->getType()); })) {
          integers.rewrite(instruction);
          done.push_back(&instruction);
        }
      }
    }
    for (Instruction* instruction : done) {
      if (auto* phi = dyn_cast<PHINode>(instruction)) {
        integers.connect(*phi);
      }
    }
    for (Instruction* instruction : done) {
      replace(instruction, instruction->use_empty() ? nullptr : PoisonValue::get(instruction->getType()));
    }
  }

 private:
  /// The lowest comes first.
  using Limbs = SmallVector<Value*, 2>;

  explicit Integers(Function& kernel) : build_{kernel.getContext()} {}

  static unsigned width(const Value* value) { return value->getType()->getIntegerBitWidth(); }
  static unsigned count(unsigned bits) { return (bits + 63) / 64; }

  Limbs each(std::size_t size, function_ref<Value*(unsigned)> make) const {
    return map_to_vector<2>(seq(static_cast<unsigned>(size)), make);
  }

  Limbs of(Value* value) {
    if (const auto known = limbs_.find(value); known != limbs_.end()) {
      return known->second;
    }
    if (!is_odd(value->getType())) {
      return {build_.CreateZExt(value, limb_)};
    }
    const auto* number = dyn_cast<ConstantInt>(value);
    return each(count(width(value)), [&](unsigned index) {
      return build_.getInt64(number != nullptr ? number->getValue().getRawData()[index] : 0);
    });
  }

  /// With the sign in all the bits above its width, up to `size` limbs.
  Limbs signed_of(Value* value, std::size_t size = 0) {
    Limbs limbs = of(value);
    const unsigned spare = -width(value) % 64;
    limbs.back() = build_.CreateAShr(build_.CreateShl(limbs.back(), spare), spare);
    limbs.resize(std::max(size, limbs.size()), build_.CreateAShr(limbs.back(), 63));
    return limbs;
  }

  Limbs add(const Limbs& left, const Limbs& right, Value* carry) {
    return each(left.size(), [&](unsigned index) {
      Value* partial = build_.CreateAdd(left[index], right[index]);
      Value* sum = build_.CreateAdd(partial, build_.CreateZExt(carry, limb_));
      carry = build_.CreateICmpULT(sum, partial);
      carry = build_.CreateOr(carry, build_.CreateICmpULT(partial, left[index]));
      return sum;
    });
  }

  Limbs multiply(const Limbs& left, const Limbs& right) {
    Limbs total(left.size(), zero_);
    Module& module = *build_.GetInsertBlock()->getModule();
    for (unsigned row = 0; row < left.size(); ++row) {
      const auto low = [&](unsigned index) {
        return index < row ? zero_ : build_.CreateMul(left[row], right[index - row]);
      };
      const auto high = [&](unsigned index) -> Value* {
        return index <= row ? zero_
                            : call_named(build_, module, "u_mul_hi", limb_, {left[row], right[index - row - 1]});
      };
      total = add(total, each(left.size(), low), build_.getFalse());
      total = add(total, each(left.size(), high), build_.getFalse());
    }
    return total;
  }

  /// By each power of two that `amount` has. `fill` comes in from above.
  Limbs shift(Limbs limbs, Value* amount, bool left, Value* fill) {
    const auto size = static_cast<int>(limbs.size());
    for (int step = 1; step < 64 * size; step *= 2) {
      const auto at = [&](int index) {
        return index < 0 ? zero_ : index < size ? limbs[static_cast<unsigned>(index)] : fill;
      };
      Value* wanted = build_.CreateIsNotNull(build_.CreateAnd(amount, static_cast<std::uint64_t>(step)));
      limbs = each(limbs.size(), [&](unsigned index) {
        const int first_bit = (64 * static_cast<int>(index)) + (left ? -step : step);
        const auto offset = static_cast<unsigned>(first_bit) % 64;
        const int source = (first_bit - static_cast<int>(offset)) / 64;
        Value* moved = build_.CreateLShr(at(source), offset);
        moved = offset != 0 ? build_.CreateOr(moved, build_.CreateShl(at(source + 1), 64 - offset)) : moved;
        return build_.CreateSelect(wanted, moved, limbs[index]);
      });
    }
    return limbs;
  }

  Value* compare(ICmpInst& test) {
    const Limbs left = test.isSigned() ? signed_of(test.getOperand(0)) : of(test.getOperand(0));
    const Limbs right = test.isSigned() ? signed_of(test.getOperand(1)) : of(test.getOperand(1));
    Value* result = nullptr;
    for (unsigned index = 0; index < left.size(); ++index) {
      Value* own = build_.CreateICmp(index + 1 == left.size() ? test.getPredicate() : test.getUnsignedPredicate(),
                                     left[index], right[index]);
      result = index == 0 ? own : build_.CreateSelect(build_.CreateICmpEQ(left[index], right[index]), result, own);
    }
    return result;
  }

  /// A load or a store, in pieces of 8, 4, 2 and 1 bytes.
  Limbs access(Instruction& instruction) {
    const unsigned bits = getLoadStoreType(&instruction)->getIntegerBitWidth();
    Limbs limbs = isa<LoadInst>(instruction) ? Limbs(count(bits), zero_) : of(instruction.getOperand(0));
    for (unsigned done = 0, bytes = (bits + 7) / 8, piece = 0; done < bytes; done += piece) {
      piece = bit_floor(std::min(8U, bytes - done));
      Value* address = build_.CreateConstGEP1_64(build_.getInt8Ty(), getLoadStorePointerOperand(&instruction), done);
      const Align alignment = commonAlignment(getLoadStoreAlignment(&instruction), done);
      Type* type = build_.getIntNTy(8 * piece);
      Value*& limb = limbs[done / 8];
      if (const std::uint64_t place = 8ULL * (done % 8); isa<LoadInst>(instruction)) {
        limb = build_.CreateOr(
            limb,
            build_.CreateShl(build_.CreateZExt(build_.CreateAlignedLoad(type, address, alignment), limb_), place));
      } else {
        build_.CreateAlignedStore(build_.CreateTrunc(build_.CreateLShr(limb, place), type), address, alignment);
      }
    }
    return limbs;
  }

  Limbs binary(BinaryOperator& operation) {
    using I = Instruction;
    const I::BinaryOps op = operation.getOpcode();
    const bool is_signed = op == I::AShr || op == I::SDiv || op == I::SRem;
    const Limbs left = is_signed ? signed_of(operation.getOperand(0)) : of(operation.getOperand(0));
    const Limbs right = is_signed && op != I::AShr ? signed_of(operation.getOperand(1)) : of(operation.getOperand(1));
    if (left.size() == 1 || operation.isBitwiseLogicOp()) {
      return each(left.size(), [&](unsigned index) { return build_.CreateBinOp(op, left[index], right[index]); });
    }
    if (operation.isShift()) {
      return shift(left, right[0], op == I::Shl, is_signed ? build_.CreateAShr(left.back(), 63) : zero_);
    }
    const auto addend = [&](unsigned index) { return op == I::Sub ? build_.CreateNot(right[index]) : right[index]; };
    return op == I::Mul ? multiply(left, right) : add(left, each(right.size(), addend), build_.getInt1(op == I::Sub));
  }

  /// The result is one value that is no limb, if its type is not an integer.
  Limbs compute(Instruction& instruction) {
    Type* type = instruction.getType();
    if (auto* phi = dyn_cast<PHINode>(&instruction)) {
      return each(count(width(phi)),
                  [&](unsigned /*index*/) { return build_.CreatePHI(limb_, phi->getNumIncomingValues()); });
    }
    Value* first = instruction.getOperand(0);
    switch (instruction.getOpcode()) {
      case Instruction::Load:
      case Instruction::Store:
        return access(instruction);
      case Instruction::ICmp:
        return {compare(cast<ICmpInst>(instruction))};
      case Instruction::Select: {
        const Limbs chosen = of(instruction.getOperand(1));
        const Limbs other = of(instruction.getOperand(2));
        return each(chosen.size(),
                    [&](unsigned index) { return build_.CreateSelect(first, chosen[index], other[index]); });
      }
      case Instruction::Freeze:
      case Instruction::ZExt:
      case Instruction::Trunc:
        return of(first);
      case Instruction::SExt:
        return signed_of(first, count(width(&instruction)));
      case Instruction::SIToFP:
        return {build_.CreateSIToFP(signed_of(first)[0], type)};
      case Instruction::UIToFP:
      case Instruction::IntToPtr:
        return {build_.CreateCast(cast<CastInst>(instruction).getOpcode(), of(first)[0], type)};
      case Instruction::FPToSI:
      case Instruction::FPToUI:
      case Instruction::PtrToInt:
        return {build_.CreateCast(cast<CastInst>(instruction).getOpcode(), first, limb_)};
      default:
        if (auto* operation = dyn_cast<BinaryOperator>(&instruction)) {
          return binary(*operation);
        }
        throw Refusal{std::string{"uses `"} + instruction.getOpcodeName() + "` on an integer that SPIR-V lacks"};
    }
  }

  void rewrite(Instruction& instruction) {
    build_.SetInsertPoint(&instruction);
    Limbs limbs = compute(instruction);
    if (is_odd(instruction.getType())) {
      limbs.resize(count(width(&instruction)), zero_);
      if (!isa<PHINode>(instruction)) {
        limbs.back() = build_.CreateAnd(limbs.back(), ~0ULL >> (-width(&instruction) % 64));
      }
      limbs_[&instruction] = limbs;
    } else if (!instruction.use_empty()) {
      instruction.replaceAllUsesWith(build_.CreateTrunc(limbs[0], instruction.getType()));
    }
  }

  void connect(PHINode& phi) {
    const Limbs own = of(&phi);
    for (const auto& [value, block] : zip(phi.incoming_values(), phi.blocks())) {
      for (const auto& [limb, incoming] : zip(own, of(value))) {
        cast<PHINode>(limb)->addIncoming(incoming, block);
      }
    }
  }

  IRBuilder<> build_;
  Type* limb_ = build_.getInt64Ty();
  Value* zero_ = build_.getInt64(0);
  DenseMap<Value*, Limbs> limbs_;
};

}  // namespace kernelc::spirv
