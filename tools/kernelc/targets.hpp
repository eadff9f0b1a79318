// The formats that GPUs take.
#pragma once

#include <llvm/Transforms/Scalar/LoopUnrollPass.h>

#include "barriers.hpp"
#include "lower.hpp"
#include "ptx.hpp"
#include "spirv/target.hpp"

namespace kernelc {

struct Target {
  /// How many threads run as one: 16 or 32.
  unsigned sub_group_size;
  /// Whether a group may wait for one that started before it, with atomics of 8 bytes.
  bool groups_may_wait;
  /// The address space of a thread's own memory. On every target 0 is any memory, 1 the device's, and 3 a group's.
  unsigned private_space;
  /// Whether the launch says how much local memory a group has, and not the module.
  bool sizes_local_memory_late;
  /// Answers the builtins that are left, and gives the module's bytes.
  std::string (*write)(Function& entry, bool cooperates);
};

/// In the order of `CodeFormat`.
inline constexpr std::array targets{
    Target{spirv::sub_group_size, false, spirv::private_space, false, spirv::write_module},
    Target{32, true, 0, true, ptx::write_module}};

/// Answers the builtin `name` with a variable that a group shares. One of 0 `words` is declared only.
inline void add_local_memory(Module& module, StringRef name, std::uint64_t words) {
  Type* type = ArrayType::get(Type::getInt64Ty(module.getContext()), words);
  const auto linkage = words != 0 ? GlobalValue::InternalLinkage : GlobalValue::ExternalLinkage;
  Constant* initial = words != 0 ? UndefValue::get(type) : nullptr;
  auto* variable = new GlobalVariable{module, type, false, linkage, initial, name.split('.').second, nullptr, {}, 3};
  variable->setAlignment(Align{128});
  answer_calls(module, name, [&](IRBuilder<>& builder, CallBase& call) {
    return builder.CreateAddrSpaceCast(variable, call.getType());
  });
}

inline std::string compile(const Kernel& kernel, const Target& target) {
  const std::unique_ptr<Module> module = CloneModule(*kernel.module);
  for (GlobalVariable& table : module->globals()) {
    table.setName("table");
  }
  answer_calls(*module, "hetero.sub_group_size",
               [&](IRBuilder<>& builder, CallBase& /*call*/) { return builder.getInt64(target.sub_group_size); });
  answer_question(*module, "hetero.groups_may_wait", target.groups_may_wait);
  add_local_memory(*module, "hetero.exchange_memory", 4096 / 8);
  add_local_memory(*module, "hetero.local_memory",
                   target.sizes_local_memory_late ? 0 : divideCeil(kernel.request.local_bytes, 8));
  Function& entry = make_entry_point(*module->getFunction("kernel"), kernel.used, kernel.passed,
                                     plain_name(kernel.name() + "_kernel"), target.private_space);
  // Once the loops that ask for it are unrolled, the arrays that they index can be registers.
  run_passes(*module, nullptr, [](PassBuilder& /*builder*/, ModulePassManager& passes) {
    const auto only_whole = LoopUnrollOptions{2, true}.setPartial(false).setRuntime(false).setPeeling(false);
    passes.addPass(createModuleToFunctionPassAdaptor(LoopUnrollPass{only_whole}));
  });
  // A scan of up to 256 items is then seen to be no loop, which would keep barriers.
  run_passes(*module, simplify + ",function(loop(loop-rotate,loop-deletion))," + simplify + ",globaldce");
  thin_barriers(entry);
  return target.write(entry, kernel.request.local_bytes != 0);
}

}  // namespace kernelc
