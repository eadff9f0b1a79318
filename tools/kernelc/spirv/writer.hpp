// Writes a module of one function, whose values are all plain numbers and pointers.
#pragma once

#include "opcodes.hpp"

namespace kernelc::spirv {

class Writer {
 public:
  static std::string write(Function& entry, bool cooperates) {
    Writer writer{entry};
    const Id function = writer.write_function(entry);
    Sections& parts = writer.parts_;
    const bool has_sub_groups = parts.capabilities.contains(spv::CapabilitySubgroupDispatch);
    Words module{spv::MagicNumber, has_sub_groups ? 0x10300U : 0x10000U, 0, parts.new_id(), 0};
    for (const spv::Capability capability : parts.capabilities) {
      append(module, spv::OpCapability, {capability});
    }
    for (const StringRef extension : writer.extensions_) {
      append(module, spv::OpExtension, with_text({}, extension));
    }
    append(module, spv::OpExtInstImport, with_text({writer.library_}, "OpenCL.std"));
    append(module, spv::OpMemoryModel, {spv::AddressingModelPhysical64, spv::MemoryModelOpenCL});
    Words heading = with_text({spv::ExecutionModelKernel, function}, entry.getName());
    append_range(heading, make_second_range(writer.inputs_));
    append(module, spv::OpEntryPoint, heading);
    append(module, spv::OpExecutionMode, {function, spv::ExecutionModeContractionOff});
    if (cooperates) {
      append(module, spv::OpExecutionMode, {function, spv::ExecutionModeLocalSize, 256, 1, 1});
    }
    if (has_sub_groups) {
      append(module, spv::OpExecutionMode, {function, spv::ExecutionModeSubgroupSize, sub_group_size});
    }
    append(module, spv::OpSource, {spv::SourceLanguageOpenCL_C, 200'000});
    for (const Words* section : {&parts.decorations, &parts.declarations, &writer.code_}) {
      append_range(module, *section);
    }
    return {reinterpret_cast<const char*>(module.data()), module.size() * sizeof(module[0])};
  }

 private:
  explicit Writer(const Function& entry) : parts_{*entry.getParent()} {}

  /// A value may be named before it is defined.
  Id id(const Value* value) {
    if (const auto* constant = dyn_cast<Constant>(value); constant != nullptr && !isa<GlobalVariable>(value)) {
      return parts_.constant(constant);
    }
    Id& known = ids_[value];
    return known != 0 ? known : known = parts_.new_id();
  }

  /// Adds an instruction that has a result.
  Id add(spv::Op op, Id type, Words operands, Id result = 0) {
    result = result != 0 ? result : parts_.new_id();
    operands.insert(operands.begin(), {type, result});
    append(code_, op, operands);
    return result;
  }

  void define(const Value& value, spv::Op op, Words operands) {
    add(op, parts_.type(value.getType()), std::move(operands), id(&value));
  }

  /// `pointer`, as one to a `pointee`.
  Id typed(const Value* pointer, Type* pointee) {
    const Id type = parts_.pointer_to(parts_.type(pointee), storage_of(pointer->getType()));
    return pointee->isIntegerTy(8) ? id(pointer) : add(spv::OpBitcast, type, {id(pointer)});
  }

  Id write_function(Function& entry) {
    const DataLayout& layout = entry.getDataLayout();
    const auto words_for = [&](std::uint64_t bytes) { return parts_.array_of_words(divideCeil(bytes, 8)); };
    const Id values =
        parts_.declare(spv::OpTypeStruct, {words_for(layout.getTypeAllocSize(entry.getParamByValType(0)))});
    Words signature{parts_.declare(spv::OpTypeVoid, {}), parts_.pointer_to(values, spv::StorageClassFunction)};
    signature.resize(1 + entry.arg_size(), parts_.pointer_to(parts_.integer(8), spv::StorageClassCrossWorkgroup));
    const Id function = add(spv::OpFunction, signature[0],
                            {spv::FunctionControlMaskNone, parts_.declare(spv::OpTypeFunction, signature)});
    // These have types of their own, and are cast to bytes at the start.
    std::vector<std::pair<const Value*, Id>> variables{
        {entry.getArg(0), add(spv::OpFunctionParameter, signature[1], {})}};
    append(parts_.decorations, spv::OpDecorate,
           {variables[0].second, spv::DecorationFuncParamAttr, spv::FunctionParameterAttributeByVal});
    for (const Argument& pointer : drop_begin(entry.args())) {
      define(pointer, spv::OpFunctionParameter, {});
    }
    append(code_, spv::OpLabel, {parts_.new_id()});
    for (const AllocaInst* variable : all<AllocaInst>(entry)) {
      const Id type = parts_.pointer_to(words_for(variable->getAllocationSize(layout).value_or(TypeSize::getZero())),
                                        spv::StorageClassFunction);
      variables.emplace_back(variable, add(spv::OpVariable, type, {spv::StorageClassFunction}));
      parts_.align(variables.back().second, variable->getAlign());
    }
    for (const GlobalVariable& global : entry.getParent()->globals()) {
      if (any_of(global.users(), IsaPred<Instruction>)) {
        variables.emplace_back(&global, parts_.variable(global));
      }
    }
    for (const auto& [value, variable] : variables) {
      define(*value, spv::OpBitcast, {variable});
    }
    append(code_, spv::OpBranch, {id(&entry.getEntryBlock())});
    for (const BasicBlock* block : ReversePostOrderTraversal<Function*>{&entry}) {
      append(code_, spv::OpLabel, {id(block)});
      for (const Instruction& instruction : *block) {
        write(instruction);
      }
    }
    append(code_, spv::OpFunctionEnd, {});
    return function;
  }

  void write_input(const CallInst& call, spv::BuiltIn which) {
    const Id vector = parts_.declare(spv::OpTypeVector, {parts_.integer(64), 3});
    Id& input = inputs_[which];
    if (input == 0) {
      const Id type = parts_.pointer_to(vector, spv::StorageClassInput);
      append(parts_.declarations, spv::OpVariable, {type, input = parts_.new_id(), spv::StorageClassInput});
      append(parts_.decorations, spv::OpDecorate, {input, spv::DecorationBuiltIn, which});
      append(parts_.decorations, spv::OpDecorate, {input, spv::DecorationConstant});
    }
    const auto axis = static_cast<std::uint32_t>(cast<ConstantInt>(call.getArgOperand(0))->getZExtValue());
    define(call, spv::OpCompositeExtract, {add(spv::OpLoad, vector, {input}), axis});
  }

  void write_barrier(spv::Scope scope, bool orders_global) {
    const std::uint32_t order =
        spv::MemorySemanticsSequentiallyConsistentMask | spv::MemorySemanticsWorkgroupMemoryMask |
        (orders_global ? spv::MemorySemanticsCrossWorkgroupMemoryMask : spv::MemorySemanticsMaskNone);
    append(code_, spv::OpControlBarrier, {parts_.number(scope), parts_.number(scope), parts_.number(order)});
  }

  void write_meeting(const CallInst& call, StringRef name) {
    const auto argument = [&](unsigned index) { return id(call.getArgOperand(index)); };
    if (name.consume_front("hetero.barrier")) {
      write_barrier(spv::ScopeWorkgroup, name != ".local");
      if (name == ".any") {
        parts_.capabilities.insert(spv::CapabilityGroups);
        define(call, spv::OpGroupAny, {parts_.number(spv::ScopeWorkgroup), argument(0)});
      }
      return;
    }
    parts_.capabilities.insert(spv::CapabilitySubgroupDispatch);
    if (name == "hetero.shuffle") {
      parts_.capabilities.insert(spv::CapabilitySubgroupShuffleINTEL);
      extensions_.insert("SPV_INTEL_subgroups");
      define(call, spv::OpSubgroupShuffleINTEL, {argument(0), argument(1)});
    } else if (name == "hetero.ballot") {
      parts_.capabilities.insert(spv::CapabilityGroupNonUniformBallot);
      const Id votes = add(spv::OpGroupNonUniformBallot, parts_.declare(spv::OpTypeVector, {parts_.integer(32), 4}),
                           {parts_.number(spv::ScopeSubgroup), argument(0)});
      define(call, spv::OpCompositeExtract, {votes, 0});
    } else {
      write_barrier(spv::ScopeSubgroup, false);
    }
  }

  void write_call(const CallInst& call) {
    static const StringMap<spv::BuiltIn> inputs{{"hetero.thread_index", spv::BuiltInLocalInvocationId},
                                                {"hetero.group_index", spv::BuiltInWorkgroupId},
                                                {"hetero.group_size", spv::BuiltInWorkgroupSize}};
    if (const StringRef name = callee_name(call); inputs.contains(name)) {
      write_input(call, inputs.at(name));
    } else if (name.starts_with("hetero.")) {
      write_meeting(call, name);
    } else if (const auto* copy = dyn_cast<MemCpyInst>(&call)) {
      const Align alignment = std::min(copy->getDestAlign().valueOrOne(), copy->getSourceAlign().valueOrOne());
      append(code_, spv::OpCopyMemorySized,
             {id(copy->getRawDest()), id(copy->getRawSource()), id(copy->getLength()), spv::MemoryAccessAlignedMask,
              static_cast<std::uint32_t>(alignment.value())});
    } else {
      Words operands{library_, library_function(*call.getCalledFunction())};
      for (const Value* argument : call.args()) {
        if (!argument->getType()->isIntegerTy(1)) {  // the counts of zeros have such a hint
          operands.push_back(id(argument));
        }
      }
      define(call, spv::OpExtInst, operands);
    }
  }

  /// All are relaxed.
  void write_atomic(const Instruction& atomic) {
    const bool swaps = isa<AtomicCmpXchgInst>(atomic);
    const bool stores = isa<StoreInst>(atomic);
    Type* type = swaps || stores ? atomic.getOperand(swaps ? 1 : 0)->getType() : atomic.getType();
    parts_.capabilities.insert(type->isIntegerTy(64) ? spv::CapabilityInt64Atomics : spv::CapabilityKernel);
    if (type->isFloatingPointTy()) {
      parts_.capabilities.insert(type->isFloatTy() ? spv::CapabilityAtomicFloat32AddEXT
                                                   : spv::CapabilityAtomicFloat64AddEXT);
      extensions_.insert("SPV_EXT_shader_atomic_float_add");
    }
    Words operands{typed(atomic.getOperand(stores ? 1 : 0), type), parts_.number(spv::ScopeDevice)};
    operands.resize(swaps ? 4 : 3, parts_.number(spv::MemorySemanticsMaskNone));
    if (stores) {
      operands.push_back(id(atomic.getOperand(0)));
      append(code_, spv::OpAtomicStore, operands);
      return;
    }
    for (const Value* value : reverse(drop_begin(atomic.operands()))) {
      operands.push_back(id(value));
    }
    add(swaps                   ? spv::OpAtomicCompareExchange
        : isa<LoadInst>(atomic) ? spv::OpAtomicLoad
                                : opcode_of(atomic),
        parts_.type(type), operands, id(&atomic));
  }

  void write_access(const Instruction& instruction) {
    auto* access = const_cast<Instruction*>(&instruction);
    const Id pointer = typed(getLoadStorePointerOperand(access), getLoadStoreType(access));
    const std::uint32_t mask = spv::MemoryAccessAlignedMask |
                               (access->isVolatile() ? spv::MemoryAccessVolatileMask : spv::MemoryAccessMaskNone);
    const auto alignment = static_cast<std::uint32_t>(getLoadStoreAlignment(access).value());
    if (isa<LoadInst>(access)) {
      define(instruction, spv::OpLoad, {pointer, mask, alignment});
    } else {
      append(code_, spv::OpStore, {pointer, id(access->getOperand(0)), mask, alignment});
    }
  }

  void write_jump(const Instruction& jump) {
    const auto* branch = dyn_cast<BranchInst>(&jump);
    if (branch == nullptr) {
      append(code_, isa<ReturnInst, UnreachableInst>(jump) ? spv::OpReturn : opcode_of(jump), {});
    } else if (branch->isConditional() && branch->getSuccessor(0) != branch->getSuccessor(1)) {
      append(code_, spv::OpBranchConditional,
             {id(branch->getCondition()), id(branch->getSuccessor(0)), id(branch->getSuccessor(1))});
    } else {
      append(code_, spv::OpBranch, {id(branch->getSuccessor(0))});
    }
  }

  void write(const Instruction& instruction) {
    const auto operand = [&](unsigned index) { return id(instruction.getOperand(index)); };
    if (instruction.isTerminator()) {
      write_jump(instruction);
    } else if (instruction.isAtomic()) {
      write_atomic(instruction);
    } else if (isa<LoadInst, StoreInst>(instruction)) {
      write_access(instruction);
    } else if (const auto* call = dyn_cast<CallInst>(&instruction)) {
      write_call(*call);
    } else if (const auto* phi = dyn_cast<PHINode>(&instruction)) {
      Words operands;
      for (const BasicBlock* block : SmallSetVector<BasicBlock*, 4>{phi->block_begin(), phi->block_end()}) {
        operands.insert(operands.end(), {id(phi->getIncomingValueForBlock(block)), id(block)});
      }
      define(instruction, spv::OpPhi, operands);
    } else if (const auto* address = dyn_cast<GetElementPtrInst>(&instruction)) {
      define(instruction, address->isInBounds() ? spv::OpInBoundsPtrAccessChain : spv::OpPtrAccessChain,
             {operand(0), operand(1)});
    } else if (isa<AddrSpaceCastInst>(instruction)) {
      const bool to_generic = instruction.getType()->getPointerAddressSpace() == 0;
      define(instruction, to_generic ? spv::OpPtrCastToGeneric : spv::OpGenericCastToPtr, {operand(0)});
    } else if (isa<ExtractValueInst>(instruction)) {  // of a compare-and-swap, whose id is the value that it found
      const Id expected = id(cast<AtomicCmpXchgInst>(instruction.getOperand(0))->getCompareOperand());
      const bool success = instruction.getType()->isIntegerTy(1);
      define(instruction, success ? spv::OpIEqual : spv::OpCopyObject,
             success ? Words{operand(0), expected} : Words{operand(0)});
    } else if (isa<CastInst>(instruction) && instruction.getOperand(0)->getType()->isIntegerTy(1)) {
      const auto of = [&](bool truth) {
        return id(ConstantFoldCastOperand(instruction.getOpcode(),
                                          ConstantInt::getBool(instruction.getContext(), truth), instruction.getType(),
                                          instruction.getDataLayout()));
      };
      define(instruction, spv::OpSelect, {operand(0), of(true), of(false)});
    } else if (!isa<AllocaInst>(instruction)) {
      const auto operands = map_range(seq(instruction.getNumOperands()), operand);
      define(instruction, opcode_of(instruction), {operands.begin(), operands.end()});
    }
  }

  Sections parts_;
  Id library_ = parts_.new_id();
  Words code_;
  DenseMap<const Value*, Id> ids_;
  std::map<spv::BuiltIn, Id> inputs_;
  std::set<StringRef> extensions_;
};

}  // namespace kernelc::spirv
