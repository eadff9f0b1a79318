// Modules and launches.
#include <algorithm>
#include <cstdio>
#include <cstring>

#include "state.hpp"

namespace soft_cuda {
namespace {

using soft_gpu::most_shared;

const CUfunc_st& function_of(const CUfunc_st* handle) {
  const auto owns = [&](const auto& module) {
    return std::ranges::any_of(module.second->kernels, [&](const auto& kernel) { return &kernel.second == handle; });
  };
  require(std::ranges::any_of(state().modules, owns), "the function's module is not loaded");
  require(handle->module->context == &current(), "the function is of another context");
  return *handle;
}

/// A kernel with many registers allows a smaller block than the device does. At the most, 255 each, it is 256.
unsigned most_threads(const soft_gpu::Function& kernel) {
  return std::min(kernel.most_threads, kernel.slots.size() > 400 ? 256U : 1024U);
}

/// This driver runs no machine code. Its "cubin" is PTX behind an ELF header of 64 bytes.
void load(CUmod_st& module, const char* image) {
  if (std::strncmp(image, "\177ELF", 4) == 0) {
    image += 64;
    if (std::strncmp(image, ".version", 8) != 0) {
      throw Refusal{Result::no_binary_for_gpu};
    }
  } else if (state().has("no-jit")) {
    throw Refusal{Result::jit_compiler_not_found};
  }
  soft_gpu::read_ptx(module.code, image);
  if (module.code.version > 84 || module.code.target > 90) {
    throw Refusal{module.code.version > 84 ? Result::unsupported_ptx_version : Result::no_binary_for_gpu};
  }
  for (const auto& [name, function] : module.code.functions) {
    if (function.is_kernel && (function.parameter_bytes > 4096 || module.code.shared_bytes > most_shared)) {
      throw std::invalid_argument{name + " has too many parameters, or too much shared memory"};
    }
    if (function.is_kernel) {
      module.kernels[name] = {&module, &function, most_shared - module.code.shared_bytes};
    }
  }
}

}  // namespace

Result cuModuleLoadDataEx(CUmod_st** out, const void* image, unsigned count, JitOption* options, void** values) {
  return enter(__func__, [&] {
    const auto module = std::make_shared<CUmod_st>();
    module->context = &current();
    try {
      load(*module, static_cast<const char*>(image));
    } catch (const std::logic_error& error) {
      const auto value_of = [&](JitOption option) {
        const JitOption* found = std::find(options, options + count, option);
        return found != options + count ? values[found - options] : nullptr;
      };
      if (void* log = value_of(JitOption::error_log)) {
        std::snprintf(static_cast<char*>(log), reinterpret_cast<std::uintptr_t>(value_of(JitOption::error_log_bytes)),
                      "error: %s", error.what());
      }
      throw Refusal{Result::invalid_ptx};
    }
    *out = (state().modules[module.get()] = module).get();
  });
}

Result cuModuleUnload(CUmod_st* module) {
  return enter(__func__, [&] {
    CUctx_st& context = current(true);
    require(find(state().modules, module).context == &context, "the module is of another context");
    require(state().modules.at(module).use_count() == 1, "work that has not finished uses the module");
    state().modules.erase(module);
    await_device(context);
  });
}

Result cuModuleGetFunction(CUfunc_st** function, CUmod_st* module, const char* name) {
  return enter(__func__, [&] {
    require(find(state().modules, module).context == &current(), "the module is of another context");
    if (!module->kernels.contains(name)) {
      throw Refusal{Result::not_found};
    }
    *function = &module->kernels.at(name);
  });
}

Result cuFuncGetAttribute(int* value, FunctionAttribute attribute, CUfunc_st* function) {
  return enter(__func__, [&] {
    const unsigned threads = most_threads(*function_of(function).code);
    *value =
        static_cast<int>(attribute == FunctionAttribute::shared_bytes ? function->module->code.shared_bytes : threads);
  });
}

Result cuFuncSetAttribute(CUfunc_st* function, FunctionAttribute attribute, int value) {
  return enter(__func__, [&] {
    require(attribute == FunctionAttribute::max_dynamic_shared_bytes, "the attribute cannot be set");
    const auto bytes = static_cast<std::size_t>(value);
    require(function_of(function).module->code.shared_bytes + bytes <= soft_gpu::most_shared_on_request,
            "too much shared memory");
    function->most_dynamic_shared = bytes;
  });
}

Result cuFuncGetParamInfo(CUfunc_st* function, std::size_t index, std::size_t* offset, std::size_t* bytes) {
  return enter(__func__, [&] {
    const auto& parameters = function_of(function).code->parameters;
    if (index >= parameters.size()) {
      throw Refusal{Result::invalid_value};
    }
    *offset = parameters[index].offset;
    *bytes = parameters[index].bytes;
  });
}

Work work_for(const KernelNode& node) {
  const auto& [module, kernel, most_dynamic_shared] = function_of(node.function);
  const auto [wide, high, deep] = node.grid;
  const auto [x, y, z] = node.block;
  void** arguments = node.arguments;
  soft_gpu::Launch launch{
      &module->code,     kernel,
      node.grid,         node.block,
      node.shared_bytes, std::vector<soft_gpu::Chunk>((kernel->parameter_bytes / sizeof(soft_gpu::Chunk)) + 1)};
  require(node.unused[0] == nullptr && std::min({wide, high, deep, x, y, z}) != 0, "the grid or the block is empty");
  require(wide <= INT32_MAX && high <= 65535 && deep <= 65535, "the grid is too large");
  require(x <= 1024 && y <= 1024 && z <= 64 && x * y * z <= most_threads(*kernel), "the block is too large");
  require(kernel->required_block[0] == 0 || kernel->required_block == launch.block,
          "the kernel requires another block");
  require(node.shared_bytes <= most_dynamic_shared, "too much shared memory");
  Work work{.used = {state().modules.at(module)}};
  for (const soft_gpu::Variable& parameter : kernel->parameters) {
    void* place = reinterpret_cast<std::byte*>(launch.parameters.data()) + parameter.offset;
    std::memcpy(place, *arguments++, parameter.bytes);
    if (const void* pointer = nullptr; parameter.bytes == sizeof pointer) {
      std::memcpy(static_cast<void*>(&pointer), place, sizeof pointer);
      work.used.push_back(allocation_at(pointer));
    }
  }
  work.run = [launch = std::move(launch), context = &current()]() mutable {
    auto& costs = state().costs;
    launch.costs = costs ? &*costs : nullptr;
    soft_gpu::run(launch, state().random() >> 1U, [&](soft_gpu::Bits address) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): a kernel's addresses are integers
      const std::shared_ptr<Allocation> found = allocation_at(reinterpret_cast<const void*>(address));
      return found && reachable(*context, *found)
                 ? soft_gpu::Window{reinterpret_cast<soft_gpu::Bits>(found->address), found->bytes, found->storage,
                                    soft_gpu::Space::global,
                                    found->type != MemoryType::host || state().has("host-atomics")}
                 : soft_gpu::Window{};
    });
  };
  return work;
}

Result cuLaunchKernel(CUfunc_st* function, unsigned wide, unsigned high, unsigned deep, unsigned x, unsigned y,
                      unsigned z, unsigned shared_bytes, CUstream_st* stream, void** arguments, void** extra) {
  return enter(__func__, [&] {
    Work work = work_for(
        KernelNode{function, {wide, high, deep}, {x, y, z}, shared_bytes, arguments, {static_cast<void*>(extra)}});
    submit(stream_of(stream), std::move(work));
  });
}

}  // namespace soft_cuda
