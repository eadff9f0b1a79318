// Copies a function and all that it reaches, without what the user's flags have put on them.
#pragma once

#include <deque>
#include <functional>

#include "places.hpp"

namespace kernelc {

enum class Side { cpu, gpu };

class Slice {
 public:
  /// Changes a copy while the copy still refers to the host's functions and variables.
  using Rewrite = std::function<void(Function& copy, const Function& original)>;

  /// If `target` is the host, the copies keep what debuggers and sanitizers need.
  Slice(Module& host, Module& target, Side side, Rewrite rewrite)
      : host_{host}, target_{target}, side_{side}, rewrite_{std::move(rewrite)} {}

  Function* take(Function& root) {
    Value* copy = deep_.import(&root);
    for (; !waiting_.empty(); waiting_.pop_front()) {
      const auto [original, shell] = waiting_.front();
      if (auto* function = dyn_cast<Function>(original)) {
        fill(*cast<Function>(shell), *function);
      } else {
        cast<GlobalVariable>(shell)->setInitializer(deep_.import(cast<GlobalVariable>(original)->getInitializer()));
      }
    }
    return cast<Function>(copy);
  }

  /// The host's functions that were copied, callers first.
  std::vector<const Function*> copied;
  /// What the copies use of the host's, by name.
  std::vector<GlobalValue*> borrowed;

 private:
  struct Importer final : ValueMaterializer {
    Importer(Slice& owner, bool with_bodies) : slice{owner}, deep{with_bodies} {}

    Constant* import(Constant* value) { return MapValue(value, known, RF_NoModuleLevelChanges, nullptr, this); }

    Value* materialize(Value* value) override {
      auto* global = dyn_cast<GlobalValue>(value);
      return global != nullptr ? slice.counterpart(*global, *this) : nullptr;
    }

    Slice& slice;
    bool deep;
    ValueToValueMapTy known;
  };

  bool in_host() const { return &host_ == &target_; }

  /// The function of library/hetero_kernelc that stands in for one of the C library's, if any does.
  Function* substitute(const GlobalValue& global) const {
    Function* found = host_.getFunction(("hetero_any_" + global.getName()).str());
    return found == nullptr && side_ == Side::gpu ? host_.getFunction(("hetero_gpu_" + global.getName()).str()) : found;
  }

  Constant* counterpart(GlobalValue& global, Importer& importer) {
    if (global.getParent() != &host_) {
      return &global;
    }
    if (Function* ours = global.isDeclarationForLinker() ? substitute(global) : nullptr) {
      return importer.import(ours);
    }
    if (auto* alias = dyn_cast<GlobalAlias>(&global)) {
      return importer.import(alias->getAliasee());
    }
    auto* variable = dyn_cast<GlobalVariable>(&global);
    const bool defined = !global.isDeclaration() && !GlobalValue::isInterposableLinkage(global.getLinkage());
    const bool table = defined && variable != nullptr && variable->isConstant();
    const bool copies =
        table ? side_ == Side::gpu || variable->hasGlobalUnnamedAddr() : defined && isa<Function>(global);
    if (importer.deep && copies) {
      GlobalObject* shell = declare(global, global.getName() + ".kernel");
      shell->setLinkage(GlobalValue::InternalLinkage);
      waiting_.emplace_back(&global, shell);
      return shell;
    }
    return in_host() ? &global : importer.deep ? shallow_.import(&global) : borrow(global, table);
  }

  GlobalObject* declare(GlobalValue& global, const Twine& name) {
    if (auto* type = dyn_cast<FunctionType>(global.getValueType())) {
      return Function::Create(type, GlobalValue::ExternalLinkage, name, target_);
    }
    const auto& original = cast<GlobalVariable>(global);
    auto* variable = new GlobalVariable{
        target_, original.getValueType(), original.isConstant(), GlobalValue::ExternalLinkage, nullptr, name};
    variable->setAlignment(original.getAlign());
    variable->setUnnamedAddr(original.getUnnamedAddr());
    variable->setThreadLocalMode(original.getThreadLocalMode());
    return variable;
  }

  GlobalValue* borrow(GlobalValue& global, bool table) {
    if (global.hasPrivateLinkage() && side_ == Side::cpu) {  // so that assembly can name it
      global.setLinkage(GlobalValue::InternalLinkage);
      global.setName("hetero.borrowed");
    }
    if (GlobalValue* known = target_.getNamedValue(global.getName())) {
      return known;
    }
    GlobalObject* declared = declare(global, global.getName());
    declared->setDSOLocal(global.hasLocalLinkage() || !global.hasDefaultVisibility());
    if (const auto* function = dyn_cast<Function>(&global)) {
      cast<Function>(declared)->setAttributes(function->getAttributes());
    } else if (auto& variable = cast<GlobalVariable>(global); table && !variable.getInitializer()->needsRelocation()) {
      declared->setLinkage(GlobalValue::AvailableExternallyLinkage);
      cast<GlobalVariable>(declared)->setInitializer(variable.getInitializer());
    }
    borrowed.push_back(&global);
    return declared;
  }

  /// Those that say how values are passed, and on the CPU where pointers lead.
  AttributeList plain(AttributeList given, unsigned parameters) const {
    using A = Attribute;
    LLVMContext& context = host_.getContext();
    const auto only = [&](AttributeSet set, std::initializer_list<A::AttrKind> kinds) {
      AttrBuilder kept{context};
      for (const A::AttrKind kind : kinds) {
        if (set.hasAttribute(kind) && (kind != A::NoAlias || side_ == Side::cpu)) {
          kept.addAttribute(set.getAttribute(kind));
        }
      }
      return AttributeSet::get(context, kept);
    };
    SmallVector<AttributeSet> each;
    for (unsigned index = 0; index < parameters; ++index) {
      each.push_back(only(given.getParamAttrs(index), {A::ByVal, A::StructRet, A::ZExt, A::SExt, A::InReg, A::Alignment,
                                                       A::ElementType, A::NoAlias, A::Dereferenceable}));
    }
    return AttributeList::get(context, only(given.getFnAttrs(), {A::NoReturn}),
                              only(given.getRetAttrs(), {A::ZExt, A::SExt, A::InReg}), each);
  }

  void copy_body(Function& copy, const Function& original) const {
    ValueToValueMapTy locals;
    for (const Argument& argument : original.args()) {
      locals[&argument] = copy.getArg(argument.getArgNo());
    }
    if (SmallVector<ReturnInst*> returns; in_host()) {
      CloneFunctionInto(&copy, &original, locals, CloneFunctionChangeType::LocalChangesOnly, returns);
      copy.setLinkage(GlobalValue::InternalLinkage);
      return;
    }
    // That call would also walk all of the file's debug information. Only places are wanted, and they can be shared.
    SmallVector<BasicBlock*> blocks;
    for (const BasicBlock& block : original) {
      locals[&block] = blocks.emplace_back(CloneBasicBlock(&block, locals, "", &copy));
    }
    for (Instruction* instruction : all(copy)) {
      instruction->dropDbgRecords();
      instruction->dropUnknownNonDebugMetadata(
          {LLVMContext::MD_loop, LLVMContext::MD_prof, LLVMContext::MD_unpredictable});
    }
    remapInstructionsInBlocks(blocks, locals);
    copy.setSubprogram(original.getSubprogram());
    copy.setPersonalityFn(original.hasPersonalityFn() ? original.getPersonalityFn() : nullptr);
  }

  void set_attributes(Function& copy, const Function& original) const {
    copy.setAttributes(plain(original.getAttributes(), static_cast<unsigned>(copy.arg_size())));
    copy.setCallingConv(original.getCallingConv());
    copy.setUWTableKind(UWTableKind::Default);
    if (!in_host()) {
      copy.addFnAttr(Attribute::AlwaysInline);
      return;
    }
    for (const Attribute& attribute : original.getAttributes().getFnAttrs()) {
      const StringRef key = attribute.isStringAttribute() ? attribute.getKindAsString() : "";
      // A failed `assert` throws.
      if (!attribute.hasAttribute(Attribute::NoUnwind) && !key.contains("fp-math") && key != "reciprocal-estimates") {
        copy.addFnAttr(attribute);
      }
    }
  }

  void fill(Function& copy, const Function& original) {
    copied.push_back(&original);
    copy_body(copy, original);
    set_attributes(copy, original);
    for (CallBase* call : all<CallBase>(copy)) {
      call->setAttributes(plain(call->getAttributes(), call->arg_size()));
    }
    rewrite_(copy, original);
    if (copy.hasPersonalityFn()) {
      copy.setPersonalityFn(shallow_.import(copy.getPersonalityFn()));
    }
    // On the CPU, what only leads to an exception stays the host's code, unless it is the user's, which may assert.
    df_iterator_default_set<BasicBlock*> returning;
    for (ReturnInst* exit : all<ReturnInst>(copy)) {
      for ([[maybe_unused]] const BasicBlock* block : inverse_depth_first_ext(exit->getParent(), returning)) {
      }
    }
    for (Instruction& instruction : instructions(copy)) {
      const bool hot = side_ == Side::gpu || returning.contains(instruction.getParent());
      for (Use& operand : instruction.operands()) {
        if (auto* constant = dyn_cast<Constant>(operand); constant != nullptr && !isa<BlockAddress>(constant)) {
          const DISubprogram* place = isa<Function>(constant) ? cast<Function>(constant)->getSubprogram() : nullptr;
          operand = (hot || (place != nullptr && is_users(place->getFilename())) ? deep_ : shallow_).import(constant);
        }
      }
    }
  }

  Module& host_;
  Module& target_;
  Side side_;
  Rewrite rewrite_;
  Importer deep_{*this, true};
  Importer shallow_{*this, false};
  std::deque<std::pair<GlobalValue*, GlobalObject*>> waiting_;
};

}  // namespace kernelc
