// Passes a kernel's closure and arguments as words of 8 bytes, and finds the pointers among them.
#pragma once

#include "requests.hpp"

namespace kernelc {

/// As `PassedWord` in hetero/kernel/detail/code.hpp.
struct PassedWord {
  enum Use : unsigned { value, pointer, atomic };

  unsigned part;
  unsigned word;
  Use use;
};

/// Whether `type` has a pointer at `offset`. Of a union's members, nothing says which is in use.
inline bool has_pointer_at(Type* type, std::uint64_t offset, const DataLayout& layout) {
  if (auto* array = dyn_cast<ArrayType>(type)) {
    const std::uint64_t each = layout.getTypeAllocSize(array->getElementType());
    return offset < each * array->getNumElements() && has_pointer_at(array->getElementType(), offset % each, layout);
  }
  auto* record = dyn_cast<StructType>(type);
  if (record == nullptr || offset >= layout.getTypeAllocSize(record) ||
      (record->hasName() && record->getName().starts_with("union."))) {
    return type->isPointerTy() && offset == 0;
  }
  const StructLayout* members = layout.getStructLayout(record);
  const unsigned index = members->getElementContainingOffset(offset);
  return has_pointer_at(record->getElementType(index), offset - members->getElementOffset(index), layout);
}

/// Every word of the request's parts. With the launch's own they fit the 1 KiB that every device takes.
inline std::vector<PassedWord> words_of(const Request& request, const DataLayout& layout) {
  const auto count = [&](Type* part) { return divideCeil(layout.getTypeAllocSize(part).getFixedValue(), 8); };
  std::uint64_t bytes = 0;
  for (Type* part : drop_begin(request.parts)) {
    bytes += 8 * count(part);
  }
  // An empty closure has one byte, which is never passed.
  bytes -= layout.getTypeAllocSize(request.parts[1]) == 1 ? 8 : 0;
  if (const unsigned most = request.local_bytes != 0 ? 936 : 960; bytes > most) {
    throw Refusal{"has " + utostr(bytes) + " bytes of captures and arguments, and may have " + utostr(most) +
                  "; put the rest in a buffer"};
  }
  std::vector<PassedWord> words;
  for (unsigned part = 0; part < request.parts.size(); ++part) {
    for (unsigned word = 0; word < count(request.parts[part]); ++word) {
      const bool is_pointer = has_pointer_at(request.parts[part], 8ULL * word, layout);
      words.push_back({part, word, is_pointer ? PassedWord::pointer : PassedWord::value});
    }
  }
  return words;
}

/// Makes the function "kernel", which takes `words`, puts the parts together, and calls `entry` with them.
inline Function& take_words(Function& entry, ArrayRef<PassedWord> words) {
  IRBuilder<> builder{entry.getContext()};
  const auto types = map_to_vector(words, [&](const PassedWord& word) -> Type* {
    return word.use == PassedWord::value ? static_cast<Type*>(builder.getInt64Ty()) : builder.getPtrTy();
  });
  auto* kernel = Function::Create(FunctionType::get(builder.getVoidTy(), types, false), GlobalValue::ExternalLinkage,
                                  "kernel", entry.getParent());
  builder.SetInsertPoint(BasicBlock::Create(entry.getContext(), "", kernel));
  SmallVector<Value*> parts;
  for (unsigned part = 0; part < entry.arg_size(); ++part) {
    const auto count = count_if(words, [&](const PassedWord& word) { return word.part == part; });
    AllocaInst* memory = builder.CreateAlloca(ArrayType::get(builder.getInt64Ty(), static_cast<std::uint64_t>(count)));
    memory->setAlignment(std::max(Align{8}, entry.getParamAlign(part).valueOrOne()));
    parts.push_back(memory);
  }
  for (const auto& [word, given] : zip(words, kernel->args())) {
    builder.CreateStore(&given, builder.CreateConstGEP1_64(builder.getInt64Ty(), parts[word.part], word.word));
  }
  builder.CreateCall(&entry, parts);
  builder.CreateRetVoid();
  return *kernel;
}

/// Marks the pointers that may reach an atomic operation.
inline void find_atomic_targets(Function& kernel, MutableArrayRef<PassedWord> words) {
  bool untraced = false;
  const auto mark = [&](const Value* pointer) {
    SmallVector<const Value*> origins;
    getUnderlyingObjects(pointer, origins, nullptr, 0);
    for (const Value* origin : origins) {
      if (const auto* parameter = dyn_cast<Argument>(origin)) {
        words[parameter->getArgNo()].use = PassedWord::atomic;
      }
      untraced |= isa<LoadInst, IntToPtrInst>(origin);
    }
  };
  for (const Instruction& instruction : instructions(kernel)) {
    if (instruction.isAtomic()) {
      mark(instruction.getOperand(isa<StoreInst>(instruction) ? 1 : 0));
    }
  }
  // Any pointer that is stored or made an integer may be the one.
  for (const Instruction& instruction : instructions(kernel)) {
    if (untraced && isa<StoreInst, PtrToIntInst>(instruction) && instruction.getOperand(0)->getType()->isPointerTy()) {
      mark(instruction.getOperand(0));
    }
  }
}

/// Whether the kernel may follow a pointer that is none of its words.
inline bool follows_other_pointers(Function& kernel) {
  return any_of(instructions(kernel), [](const Instruction& instruction) {
    return isa<LoadInst, IntToPtrInst>(instruction) && instruction.getType()->isPtrOrPtrVectorTy();
  });
}

/// Whether `word` is only put in its part, which stays in memory if it has an array that a variable indexes.
inline bool is_only_stored(const Argument& word) {
  const auto* store = word.hasOneUse() ? dyn_cast<StoreInst>(word.user_back()) : nullptr;
  return store != nullptr && isa<AllocaInst>(getUnderlyingObject(store->getPointerOperand()));
}

/// Moves the body of `kernel` to an entry point, which takes a structure of the values that the body uses, and then
/// each pointer that it uses. So a driver knows which buffers a launch has.
inline Function& make_entry_point(Function& kernel, ArrayRef<unsigned> used, ArrayRef<PassedWord> words, StringRef name,
                                  unsigned private_space) {
  IRBuilder<> builder{kernel.getContext()};
  const auto pointers =
      static_cast<std::size_t>(count_if(words, [](const PassedWord& word) { return word.use != PassedWord::value; }));
  SmallVector<Type*> types(1 + pointers, builder.getPtrTy(1));
  types[0] = builder.getPtrTy(private_space);
  auto* entry = Function::Create(FunctionType::get(builder.getVoidTy(), types, false), GlobalValue::ExternalLinkage,
                                 name, kernel.getParent());
  Type* values =
      StructType::get(ArrayType::get(builder.getInt64Ty(), std::max<std::size_t>(used.size() - pointers, 1)));
  entry->addParamAttrs(0, AttrBuilder{kernel.getContext()}.addByValAttr(values).addAlignmentAttr(8));
  entry->setConvergent();
  entry->setDoesNotThrow();
  entry->splice(entry->begin(), &kernel);
  builder.SetInsertPointPastAllocas(entry);
  unsigned next_value = 0;
  unsigned next_pointer = 1;
  for (const auto& [index, word] : zip(used, words)) {
    Type* type = kernel.getArg(index)->getType();
    kernel.getArg(index)->replaceAllUsesWith(
        word.use != PassedWord::value
            ? builder.CreateAddrSpaceCast(entry->getArg(next_pointer++), type)
            : builder.CreateLoad(type, builder.CreateConstInBoundsGEP1_64(type, entry->getArg(0), next_value++)));
  }
  kernel.eraseFromParent();
  return *entry;
}

}  // namespace kernelc
