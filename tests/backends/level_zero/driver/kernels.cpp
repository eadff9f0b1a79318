// Modules, build logs, kernels and launches.
#include <cstring>
#include <future>
#include <numeric>
#include <set>
#include <thread>
#include <utility>

#include "engine.hpp"
#include "entry.hpp"
#include "memory.hpp"
#include "program.hpp"

namespace soft_ze {
namespace {

constexpr std::uint32_t max_group_size = 512;

struct BuildLog : Object {
  static constexpr const char* name = "build log";
  std::string text;
};

struct Module : Object {
  static constexpr const char* name = "module";
  Context* context = nullptr;
  Device* device = nullptr;
  const Program* program = nullptr;
  bool large_buffers = false;
  bool rounds_correctly = false;
};

struct Kernel : Object {
  static constexpr const char* name = "kernel";
  Module* module = nullptr;
  const Signature* signature = nullptr;
  Launch launch;  ///< An argument that was never set is empty.
  ze_kernel_indirect_access_flags_t indirect = 0;
  std::thread::id preparing;    ///< Has set arguments, and not launched yet.
  std::size_t faults_seen = 0;  ///< After an injected fault, that thread may have given up.
};

ze_result_t create_module(ze_context_handle_t context_handle, ze_device_handle_t device_handle,
                          const ze_module_desc_t* desc, ze_module_handle_t* out, ze_module_build_log_handle_t* log) {
  auto& context = find<Context>(context_handle);
  require_alive(context);
  Device& device = find_device(device_handle, context);
  require(checked(desc, ZE_STRUCTURE_TYPE_MODULE_DESC).inputSize != 0, Rule::bounds, "the module is empty");
  if (desc->format != ZE_MODULE_FORMAT_IL_SPIRV || device.product.type != ZE_DEVICE_TYPE_GPU) {
    return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
  }
  const Program& program = build_program({reinterpret_cast<const char*>(desc->pInputModule), desc->inputSize});
  const bool lacks_fp64 = program.interface.needs_fp64 && !device.product.fp64;
  if (log != nullptr) {
    auto& created = create<BuildLog>(&context);
    created.text = lacks_fp64 ? "error: this device has no double precision" : program.log;
    give(log, created);
  }
  if ((program.compiled == nullptr && !program.interpreted) || lacks_fp64) {
    return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
  }
  auto& module = create<Module>(&context);
  module.context = &context;
  module.device = &device;
  module.program = &program;
  const std::string_view flags = desc->pBuildFlags != nullptr ? desc->pBuildFlags : "";
  module.large_buffers = flags.find("-ze-opt-greater-than-4GB-buffer-required") != std::string_view::npos;
  module.rounds_correctly = flags.find("-ze-fp32-correctly-rounded-divide-sqrt") != std::string_view::npos;
  give(out, module);
  return ZE_RESULT_SUCCESS;
}

void destroy_module(ze_module_handle_t module) { destroy(find<Module>(module), Rule::children_first); }
void destroy_log(ze_module_build_log_handle_t log) { destroy(find<BuildLog>(log), Rule::children_first); }

void get_log(ze_module_build_log_handle_t handle, std::size_t* size, char* out) {
  const std::string& text = find<BuildLog>(handle).text;
  if (out != nullptr) {
    require(*size > text.size(), Rule::structure, "the size is smaller than a query gives");
    std::memcpy(out, text.c_str(), text.size() + 1);
  }
  *size = text.size() + 1;
}

ze_result_t create_kernel(ze_module_handle_t handle, const ze_kernel_desc_t* desc, ze_kernel_handle_t* out) {
  auto& module = find<Module>(handle);
  require_alive(*module.context);
  const auto& kernels = module.program->interface.kernels;
  const auto found = kernels.find(checked(desc, ZE_STRUCTURE_TYPE_KERNEL_DESC).pKernelName);
  if (found == kernels.end()) {
    return ZE_RESULT_ERROR_INVALID_KERNEL_NAME;
  }
  auto& kernel = create<Kernel>(&module);
  kernel.module = &module;
  kernel.signature = &found->second;
  kernel.launch = {found->first, std::vector<std::string>(found->second.parameters.size())};
  give(out, kernel);
  return ZE_RESULT_SUCCESS;
}

void destroy_kernel(ze_kernel_handle_t kernel) { destroy(find<Kernel>(kernel), Rule::children_first); }

void get_kernel_properties(ze_kernel_handle_t handle, ze_kernel_properties_t* properties) {
  const Signature& signature = *find<Kernel>(handle).signature;
  auto& out = checked(properties, ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES) = {.stype = properties->stype};
  out.numKernelArgs = static_cast<std::uint32_t>(signature.parameters.size());
  out.requiredGroupSizeX = signature.required_group[0];
  out.requiredGroupSizeY = signature.required_group[1];
  out.requiredGroupSizeZ = signature.required_group[2];
}

void set_group_size(ze_kernel_handle_t handle, std::uint32_t x, std::uint32_t y, std::uint32_t z) {
  auto& kernel = find<Kernel>(handle);
  const std::array size{x, y, z};
  require(std::ranges::min(size) != 0 && std::ranges::max(size) <= max_group_size && x * y * z <= max_group_size,
          Rule::kernel_argument, "the group is empty or too large");
  const auto& required = kernel.signature->required_group;
  require(required[0] == 0 || required == size, Rule::kernel_argument, "the kernel requires another group size");
  kernel.launch.group_size = size;
}

// Like Intel's driver, this one does not look at the size that the kernel requires.
void suggest_group_size(ze_kernel_handle_t kernel, std::uint32_t global_x, std::uint32_t global_y,
                        std::uint32_t global_z, std::uint32_t* x, std::uint32_t* y, std::uint32_t* z) {
  find<Kernel>(kernel);
  require(global_x != 0 && global_y != 0 && global_z != 0, Rule::bounds, "the range is empty");
  *x = std::gcd(global_x, 64U);
  *y = std::gcd(global_y, 4U);
  *z = std::gcd(global_z, 2U);
}

void set_indirect_access(ze_kernel_handle_t kernel, ze_kernel_indirect_access_flags_t flags) {
  find<Kernel>(kernel).indirect = flags;
}

void set_argument(ze_kernel_handle_t handle, std::uint32_t index, std::size_t size, const void* value) {
  auto& kernel = find<Kernel>(handle);
  const auto earlier = std::exchange(kernel.preparing, std::this_thread::get_id());
  const bool gave_up = std::exchange(kernel.faults_seen, state().faults) != state().faults;
  require(earlier == std::thread::id{} || earlier == kernel.preparing || gave_up, Rule::threads,
          "another thread has set arguments, and not launched yet");
  require(index < kernel.signature->parameters.size(), Rule::kernel_argument, "no parameter has this index");
  const Parameter& parameter = kernel.signature->parameters[index];
  if (parameter.kind == Parameter::Kind::local) {
    require(value == nullptr && size != 0 && size <= kernel.module->device->product.local_memory, Rule::kernel_argument,
            "local memory takes a size that fits, and no value");
  } else {
    require(size == parameter.size, Rule::kernel_argument, "the size is not the parameter's");
    require(value != nullptr || parameter.kind == Parameter::Kind::pointer, Rule::kernel_argument, "no value");
    // As Intel's driver 22.43 does.
    require(
        value == nullptr || parameter.kind != Parameter::Kind::pointer || *static_cast<void* const*>(value) != nullptr,
        Rule::kernel_argument, "a null pointer is given as no value, and not as the address of one");
  }
  kernel.launch.arguments[index] =
      value == nullptr ? std::string(size, '\0') : std::string{static_cast<const char*>(value), size};
}

bool reaches_indirectly(ze_kernel_indirect_access_flags_t flags, const Allocation& allocation) {
  switch (allocation.type) {
    case ZE_MEMORY_TYPE_HOST:
      return (flags & ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST) != 0;
    case ZE_MEMORY_TYPE_DEVICE:
      return (flags & ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE) != 0;
    default:
      return (flags & ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED) != 0;
  }
}

/// Checks the memory that one argument names: as a pointer, or as an integer that is one.
void check_argument(const List& list, const Kernel& kernel, Command& command, bool is_pointer, std::string_view bytes) {
  for (; bytes.size() >= sizeof(void*); bytes.remove_prefix(sizeof(void*))) {
    const void* pointer = nullptr;
    std::memcpy(static_cast<void*>(&pointer), bytes.data(), sizeof pointer);
    const Allocation* allocation = allocation_at(pointer);
    if (is_pointer ? pointer == nullptr : allocation == nullptr || allocation->destroyed) {
      continue;
    }
    reach(list.target, command, pointer, 0, Origin::driver);
    require(is_pointer || reaches_indirectly(kernel.indirect, *allocation), Rule::indirect_access,
            "a value holds a pointer, and the kernel has no indirect access to such memory");
    require(is_pointer || allocation->type != ZE_MEMORY_TYPE_DEVICE || allocation->device == list.target.device,
            Rule::indirect_access, "a value holds a pointer to a peer's memory, which no flag makes resident");
    require(allocation->size <= four_gib || kernel.module->large_buffers, Rule::large_buffer,
            "the module was not built for buffers above 4 GiB");
  }
}

/// Runs a kernel that sees all host and shared memory, and `exposed`.
void interpret(const Program& program, const Launch& launch, const std::vector<const Allocation*>& exposed) try {
  auto& costs = state().costs;
  program.interpret(launch, costs ? &*costs : nullptr, state().random() >> 1U, [&](soft_gpu::Bits address) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a kernel's addresses are integers
    const Allocation* found = allocation_at(reinterpret_cast<const void*>(address));
    const bool seen = found != nullptr && !found->destroyed &&
                      (found->type != ZE_MEMORY_TYPE_DEVICE || std::ranges::count(exposed, found) != 0);
    return seen ? soft_gpu::Window{reinterpret_cast<soft_gpu::Bits>(found->address), found->size, found->address}
                : soft_gpu::Window{};
  });
} catch (const soft_gpu::Fault& fault) {
  report(Rule::kernel_fault, launch.kernel + ": " + fault.what());
}

// The kernel sees only the device memory that it was given or may reach indirectly; any other access is a crash.
void run_kernel(const Kernel& kernel, const Launch& launch, const std::set<const Object*>& visible,
                ze_kernel_indirect_access_flags_t indirect) {
  std::vector<const Allocation*> exposed;
  for (const auto& [pages, allocation] : state().memory) {
    if (!allocation->destroyed && allocation->type == ZE_MEMORY_TYPE_DEVICE &&
        (visible.contains(allocation.get()) ||
         (allocation->device == kernel.module->device && reaches_indirectly(indirect, *allocation)))) {
      expose(*exposed.emplace_back(allocation.get()));
    }
  }
  const Program& program = *kernel.module->program;
  if (program.interpreted && (program.compiled == nullptr || state().costs)) {
    interpret(program, launch, exposed);
  } else {
    auto running = std::async(std::launch::async, [&] { program.run(launch); });
    if (running.wait_for(state().pose.kernel_patience) == std::future_status::timeout) {
      report(Rule::concurrent_access, "the kernel " + launch.kernel + " does not end by itself");
    }
    running.get();
  }
  for (const Allocation* allocation : exposed) {
    hide(*allocation);
  }
}

void append_launch(ze_command_list_handle_t list_handle, ze_kernel_handle_t kernel_handle,
                   const ze_group_count_t* groups, ze_event_handle_t signal, std::uint32_t wait_count,
                   ze_event_handle_t* waits) {
  auto& list = find<List>(list_handle);
  auto& kernel = find<Kernel>(kernel_handle);
  kernel.preparing = {};
  require(list.target.group().computes(), Rule::queue_group, "the list's group cannot run kernels");
  require(kernel.module->context == list.target.context && kernel.module->device == list.target.device, Rule::context,
          "the module was built for another context or device");
  Launch launch = kernel.launch;
  launch.group_count = {groups->groupCountX, groups->groupCountY, groups->groupCountZ};
  require(launch.group_size[0] != 0, Rule::kernel_argument, "the group size was never set");
  require(std::ranges::min(launch.group_count) != 0, Rule::bounds, "there are no groups");
  Command command{.used = {share(kernel)}};
  std::size_t local_memory = 0;
  for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
    require(!launch.arguments[i].empty(), Rule::kernel_argument, "an argument was never set");
    const auto kind = kernel.signature->parameters[i].kind;
    if (kind == Parameter::Kind::local) {
      local_memory += launch.arguments[i].size();
    } else {
      check_argument(list, kernel, command, kind == Parameter::Kind::pointer, launch.arguments[i]);
    }
  }
  require(local_memory <= list.target.device->product.local_memory, Rule::kernel_argument, "too much local memory");
  state().indirect_launches += kernel.indirect != 0 ? 1U : 0U;
  state().inexact_launches += kernel.signature->contracts || !kernel.module->rounds_correctly ? 1U : 0U;
  std::set<const Object*> visible;
  for (const auto& object : command.used) {
    visible.insert(object.get());
  }
  command.work = [&kernel, launch, visible, flags = kernel.indirect] { run_kernel(kernel, launch, visible, flags); };
  append(list, std::move(command), signal, wait_count, waits);
}

}  // namespace

void install(ze_module_dditable_t& table, std::uint32_t /*version*/) {
  serve<"zeModuleCreate", create_module>(table.pfnCreate);
  serve<"zeModuleDestroy", destroy_module>(table.pfnDestroy);
}

void install(ze_module_build_log_dditable_t& table, std::uint32_t /*version*/) {
  serve<"zeModuleBuildLogDestroy", destroy_log>(table.pfnDestroy);
  serve<"zeModuleBuildLogGetString", get_log>(table.pfnGetString);
}

void install(ze_kernel_dditable_t& table, std::uint32_t /*version*/) {
  serve<"zeKernelCreate", create_kernel>(table.pfnCreate);
  serve<"zeKernelDestroy", destroy_kernel, Threads::one>(table.pfnDestroy);
  serve<"zeKernelGetProperties", get_kernel_properties>(table.pfnGetProperties);
  serve<"zeKernelSetGroupSize", set_group_size, Threads::one>(table.pfnSetGroupSize);
  serve<"zeKernelSuggestGroupSize", suggest_group_size>(table.pfnSuggestGroupSize);
  serve<"zeKernelSetIndirectAccess", set_indirect_access, Threads::one>(table.pfnSetIndirectAccess);
  serve<"zeKernelSetArgumentValue", set_argument, Threads::one>(table.pfnSetArgumentValue);
}

void install_launch(ze_command_list_dditable_t& table) {
  serve<"zeCommandListAppendLaunchKernel", append_launch, Threads::one>(table.pfnAppendLaunchKernel);
}

}  // namespace soft_ze
