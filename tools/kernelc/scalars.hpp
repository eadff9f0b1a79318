// Takes structures, arrays and vectors apart, so that every value is one number or one pointer.
#pragma once

#include <llvm/Transforms/Scalar/Scalarizer.h>

#include <map>

#include "llvm.hpp"

namespace kernelc {

inline Value* with_overflow(IRBuilder<>& builder, WithOverflowInst& call) {
  Type* narrow = call.getLHS()->getType();
  const unsigned bits = narrow->getScalarSizeInBits();
  Type* wide = narrow->getWithNewBitWidth(std::max(64U, call.getBinaryOp() == Instruction::Mul ? 2 * bits : bits + 1));
  const auto widen = [&](Value* value) { return builder.CreateIntCast(value, wide, call.isSigned()); };
  Value* left = widen(call.getLHS());
  Value* exact = builder.CreateBinOp(call.getBinaryOp(), left, widen(call.getRHS()));
  Value* wrapped = builder.CreateTrunc(exact, narrow);
  Value* pair = builder.CreateInsertValue(PoisonValue::get(call.getType()), wrapped, 0);
  return builder.CreateInsertValue(pair, builder.CreateICmpNE(widen(wrapped), exact), 1);
}

class Aggregates {
 public:
  static void split(Function& kernel) {
    Aggregates aggregates;
    for (StoreInst* store : all<StoreInst>(kernel)) {
      if (store->getValueOperand()->getType()->isAggregateType()) {
        aggregates.split(*store, {});
        store->eraseFromParent();
      }
    }
    for (ExtractValueInst* extract : all<ExtractValueInst>(kernel)) {
      if (!extract->getType()->isAggregateType() && !isa<AtomicCmpXchgInst>(extract->getAggregateOperand())) {
        extract->replaceAllUsesWith(aggregates.member(extract->getAggregateOperand(), extract->getIndices().vec()));
      }
    }
  }

 private:
  using Path = std::vector<unsigned>;

  /// The address and the alignment of a member of what `access` loads or stores.
  static std::pair<Value*, Align> locate(IRBuilder<>& builder, Instruction& access, const Path& path) {
    SmallVector<Value*> indices{builder.getInt32(0)};
    append_range(indices, map_range(path, [&](unsigned index) { return builder.getInt32(index); }));
    const auto offset =
        static_cast<std::uint64_t>(access.getDataLayout().getIndexedOffsetInType(getLoadStoreType(&access), indices));
    return {builder.CreateConstGEP1_64(builder.getInt8Ty(), getLoadStorePointerOperand(&access), offset),
            commonAlignment(getLoadStoreAlignment(&access), offset)};
  }

  void split(StoreInst& store, Path path) {
    Type* type = ExtractValueInst::getIndexedType(store.getValueOperand()->getType(), path);
    if (IRBuilder<> builder{&store}; !type->isAggregateType()) {
      const auto [address, alignment] = locate(builder, store, path);
      builder.CreateAlignedStore(member(store.getValueOperand(), path), address, alignment);
      return;
    }
    const std::uint64_t count = type->isArrayTy() ? type->getArrayNumElements() : type->getStructNumElements();
    for (path.push_back(0); path.back() < count; ++path.back()) {
      split(store, path);
    }
  }

  Value* member(Value* whole, const Path& path) {
    if (path.empty()) {
      return whole;
    }
    if (auto* constant = dyn_cast<Constant>(whole)) {
      return member(constant->getAggregateElement(path[0]), {path.begin() + 1, path.end()});
    }
    WeakTrackingVH& known = members_[{whole, path}];
    if (known != nullptr) {
      return known;
    }
    auto* source = cast<Instruction>(whole);
    Type* type = ExtractValueInst::getIndexedType(whole->getType(), path);
    IRBuilder<> builder{source};
    if (auto* insert = dyn_cast<InsertValueInst>(source)) {
      const auto [other, rest] = std::ranges::mismatch(insert->getIndices(), path);
      known = other == insert->idx_end() ? member(insert->getOperand(1), {rest, path.end()})
                                         : member(insert->getOperand(0), path);
    } else if (auto* extract = dyn_cast<ExtractValueInst>(source)) {
      Path longer = extract->getIndices().vec();
      append_range(longer, path);
      known = member(extract->getAggregateOperand(), longer);
    } else if (auto* phi = dyn_cast<PHINode>(source)) {
      PHINode* own = builder.CreatePHI(type, phi->getNumIncomingValues());
      known = own;
      for (const auto& [value, block] : zip(phi->incoming_values(), phi->blocks())) {
        own->addIncoming(member(value, path), block);
      }
    } else if (isa<SelectInst>(source)) {
      Value* chosen = member(source->getOperand(1), path);
      known = builder.CreateSelect(source->getOperand(0), chosen, member(source->getOperand(2), path));
    } else if (isa<LoadInst>(source)) {
      const auto [address, alignment] = locate(builder, *source, path);
      known = builder.CreateAlignedLoad(type, address, alignment);
    } else if (isa<FreezeInst>(source)) {
      known = member(source->getOperand(0), path);
    } else {
      auto* invoke = dyn_cast<InvokeInst>(source);
      builder.SetInsertPoint(invoke != nullptr
                                 ? SplitEdge(invoke->getParent(), invoke->getNormalDest())->getFirstInsertionPt()
                                 : std::next(source->getIterator()));
      known = builder.CreateExtractValue(source, path);
    }
    return known;
  }

  std::map<std::pair<Value*, Path>, WeakTrackingVH> members_;
};

/// LLVM's scalarizer leaves a cast between a vector and a number, so that goes through an integer here.
inline Value* cast_by_elements(BitCastInst& cast) {
  IRBuilder<> builder{&cast};
  Type* whole = builder.getIntNTy(static_cast<unsigned>(cast.getType()->getPrimitiveSizeInBits()));
  Value* bits = Constant::getNullValue(whole);
  if (auto* vector = dyn_cast<FixedVectorType>(cast.getSrcTy())) {
    const std::uint64_t each = vector->getScalarSizeInBits();
    for (std::uint64_t index = 0; index < vector->getNumElements(); ++index) {
      Value* element = builder.CreateBitCast(builder.CreateExtractElement(cast.getOperand(0), index),
                                             builder.getIntNTy(vector->getScalarSizeInBits()));
      bits = builder.CreateOr(builder.CreateShl(builder.CreateZExt(element, whole), index * each), bits);
    }
  } else {
    bits = builder.CreateBitCast(cast.getOperand(0), whole);
  }
  auto* vector = dyn_cast<FixedVectorType>(cast.getType());
  Value* result = vector != nullptr ? PoisonValue::get(vector) : builder.CreateBitCast(bits, cast.getType());
  for (std::uint64_t index = 0; vector != nullptr && index < vector->getNumElements(); ++index) {
    Value* element = builder.CreateTrunc(builder.CreateLShr(bits, index * vector->getScalarSizeInBits()),
                                         builder.getIntNTy(vector->getScalarSizeInBits()));
    result = builder.CreateInsertElement(result, builder.CreateBitCast(element, vector->getElementType()), index);
  }
  return result;
}

inline void split_vectors(Module& module) {
  for (Function& function : module) {
    for (BitCastInst* cast : all<BitCastInst>(function)) {
      if (cast->getSrcTy()->isVectorTy() || cast->getType()->isVectorTy()) {
        replace(cast, cast_by_elements(*cast));
      }
    }
  }
  run_passes(module, nullptr, [](PassBuilder& /*builder*/, ModulePassManager& passes) {
    ScalarizerPassOptions options;
    options.ScalarizeLoadStore = true;
    passes.addPass(createModuleToFunctionPassAdaptor(ScalarizerPass{options}));
  });
}

}  // namespace kernelc
