// The formats that GPUs take.
#pragma once

#include "lower.hpp"
#include "ptx.hpp"
#include "spirv/target.hpp"

namespace kernelc {

struct Target {
  /// Whether groups of 32 threads can read each other's values.
  bool has_shuffles;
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
inline constexpr std::array targets{Target{false, false, spirv::private_space, false, spirv::write_module},
                                    Target{true, true, 0, true, ptx::write_module}};

/// Replaces the builtin `name` with the address of a variable that a group shares. One of 0 `words` is declared only.
inline void share(Module& module, StringRef name, std::uint64_t words, Align alignment) {
  Type* type = ArrayType::get(Type::getInt64Ty(module.getContext()), words);
  auto* variable = new GlobalVariable{module,
                                      type,
                                      false,
                                      words != 0 ? GlobalValue::InternalLinkage : GlobalValue::ExternalLinkage,
                                      words != 0 ? UndefValue::get(type) : nullptr,
                                      name.split('.').second,
                                      nullptr,
                                      GlobalValue::NotThreadLocal,
                                      3};
  variable->setAlignment(alignment);
  answer_calls(module, name, [&](IRBuilder<>& builder, CallBase& call) {
    return builder.CreateAddrSpaceCast(variable, call.getType());
  });
}

inline std::string compile(const Kernel& kernel, const Target& target) {
  const std::unique_ptr<Module> module = CloneModule(*kernel.module);
  for (GlobalVariable& table : module->globals()) {
    table.setName("table");
  }
  answer_question(*module, "hetero.has_shuffles", target.has_shuffles);
  answer_question(*module, "hetero.groups_may_wait", target.groups_may_wait);
  share(*module, "hetero.local_memory", target.sizes_local_memory_late ? 0 : divideCeil(kernel.request.local_bytes, 8),
        Align{128});
  share(*module, "hetero.group_flag", 1, Align{8});
  Function& entry = make_entry_point(*module->getFunction("kernel"), kernel.used, kernel.passed,
                                     plain_name(kernel.name() + "_kernel"), target.private_space);
  run_passes(*module, simplify + ",globaldce");
  return target.write(entry, kernel.request.local_bytes != 0);
}

}  // namespace kernelc
