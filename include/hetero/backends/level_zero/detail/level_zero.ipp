// The bodies of the Level Zero backend that are not templates.
#pragma once

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <hetero/backends/gpu/queue.hpp>
#include <hetero/backends/level_zero/detail/discovery.hpp>
#include <hetero/backends/level_zero/detail/entry_point.hpp>
#include <hetero/backends/level_zero/detail/struct_returns.hpp>
#include <hetero/backends/level_zero/native.hpp>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/list/list_state.hpp>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

namespace hetero::detail {

HETERO_DETAIL_INLINE std::vector<DriverPort> InternalsOf<LevelZero>::open(const LevelZero::Options& options,
                                                                          Runtime& /*runtime*/, const Call& call) {
  return ze::find_devices(options, call);
}

namespace ze {

HETERO_DETAIL_INLINE std::unique_ptr<gpu::Stream> Device::open_stream(bool copy_engine, const Call& call) const {
  return std::make_unique<Stream>(*this, copy_engine ? copy_group : compute_group, call);
}

HETERO_DETAIL_INLINE std::shared_ptr<const gpu::EntryPoint> Device::build(const DeviceState& owner,
                                                                          const EmbeddedModule& module,
                                                                          const Call& call) const {
  const std::vector<std::uint32_t> words = without_struct_returns({module.words, module.size});
  const auto program = std::make_shared<const Program>(owner, std::as_bytes(std::span{words}), "", call);
  const std::string& only_kernel = program->declarations.kernels.begin()->first;
  // With indirect access, each launch migrates every shared allocation.
  const bool indirect_access =
      module.casts_to_pointer ||
      std::ranges::any_of(std::span{module.layouts, module.parameters},
                          [](std::uint64_t code) { return ParameterLayout::decode(code).may_hold_pointer(); });
  return std::make_shared<const EntryPoint>(program, only_kernel, Index3{}, indirect_access, call);
}

HETERO_DETAIL_INLINE ModuleLaunchBase::ModuleLaunchBase(const LaunchRequest& request, const level_zero::Kernel& kernel,
                                                        std::span<const gpu::Argument> arguments)
    : Launch{request}, kernel_{Access::state(kernel, request.call)} {
  kernel_->entry->check_launch(Device::of(request.device), {kernel_->arguments, arguments}, request.call);
  if (items != 0) {
    grid_ = kernel_->entry->grid_for(request.range, request.call);
  }
}

HETERO_DETAIL_INLINE void ModuleLaunchBase::append_with(gpu::Stream& stream, std::span<const gpu::Argument> arguments,
                                                        const Call& call) const {
  kernel_->entry->append(stream, grid_, {kernel_->arguments, arguments}, call);
}

inline std::vector<std::byte> read_module(const std::filesystem::path& file, const Call& call) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(file, error);
  if (error || size > gib) {
    call.fail(Errc::invalid_argument, "cannot read ", file.string(), ": ",
              error ? error.message() : "it is larger than 1 GiB");
  }
  std::vector<std::byte> bytes(size);
  const auto close = [](std::FILE* opened) { std::fclose(opened); };
  const std::unique_ptr<std::FILE, decltype(close)> stream{std::fopen(file.c_str(), "rbe")};
  if (!stream) {
    call.fail(Errc::invalid_argument, "cannot read ", file.string(), ": ", std::generic_category().message(errno));
  }
  bytes.resize(size == 0 ? 0 : std::fread(bytes.data(), 1, size, stream.get()));
  return bytes;
}

}  // namespace ze
}  // namespace hetero::detail

namespace hetero::level_zero {

HETERO_DETAIL_INLINE const Kernel::State& Kernel::state(const detail::Call& call) const {
  call.require(state_, "kernel");
  state_->entry->program->memory->runtime().process.check(call);
  return state_;
}

HETERO_DETAIL_INLINE Kernel Kernel::with_memory(const State& kernel, const detail::Operand& memory,
                                                const detail::Call& call) {
  const detail::Pool& pool = *kernel->entry->program->memory;
  detail::check_owner(pool, memory, call);
  auto block = detail::block_of(pool, memory);
  if (block) {
    block->note_users(~std::uint64_t{0});  // any list may launch it
  }
  return with_value(kernel, detail::ze::argument_for(memory.bytes != 0 ? memory.data : nullptr), std::move(block),
                    call);
}

HETERO_DETAIL_INLINE Kernel Kernel::with_value(const State& kernel, detail::gpu::Argument argument,
                                               detail::Ref<detail::Allocation> block, const detail::Call& call) {
  kernel->entry->check_argument(kernel->arguments.size(), argument, call);
  auto bound = std::make_shared<detail::ze::BoundKernel>(
      detail::ze::BoundKernel{kernel->entry, kernel->arguments, {}, std::move(block), kernel});
  if (const auto* value = static_cast<const std::byte*>(argument.value)) {
    bound->value.assign(value, value + argument.bytes);
    argument.value = bound->value.data();
  }
  bound->arguments.push_back(argument);
  return Kernel{std::move(bound)};
}

HETERO_DETAIL_INLINE Module::Module(const Device<LevelZero>& device, std::span<const std::byte> spirv,
                                    const ModuleOptions& options, detail::Site site) {
  const detail::Call call{"Module", site};
  program_ = std::make_shared<const detail::ze::Program>(*detail::Access::state(device, call), spirv,
                                                         options.build_flags, call);
}

HETERO_DETAIL_INLINE Module::Module(const Device<LevelZero>& device, const std::filesystem::path& file,
                                    const ModuleOptions& options, detail::Site site)
    : Module{device, detail::ze::read_module(file, {"Module", site}), options, site} {}

HETERO_DETAIL_INLINE const std::string& Module::build_log(detail::Site site) const {
  return state({"build_log", site})->build_log;
}

HETERO_DETAIL_INLINE Kernel Module::kernel(std::string_view name, const KernelOptions& options,
                                           detail::Site site) const {
  const detail::Call call{"kernel", site};
  auto bound = std::make_shared<detail::ze::BoundKernel>();
  bound->entry = std::make_shared<const detail::ze::EntryPoint>(state(call), std::string{name}, options.group_size,
                                                                options.indirect_access, call);
  return detail::Access::make<Kernel>(std::move(bound));
}

HETERO_DETAIL_INLINE const std::shared_ptr<const detail::ze::Program>& Module::state(const detail::Call& call) const {
  call.require(program_, "module");
  program_->memory->runtime().process.check(call);
  return program_;
}

HETERO_DETAIL_INLINE NativeDevice native(const Device<LevelZero>& device, detail::Site site) {
  const auto& port = detail::ze::Device::of(*detail::Access::state(device, detail::Call{"native", site}));
  return {port.driver->driver, port.driver->context, port.handle};
}

HETERO_DETAIL_INLINE ze_command_list_handle_t native(const CommandList<LevelZero>& list, detail::Site site) {
  const detail::DeviceQueue& queue =
      detail::ListState::of(detail::Access::state(list, detail::Call{"native", site})).queue();
  return static_cast<const detail::ze::Stream&>(static_cast<const detail::gpu::Queue&>(queue).stream()).handle();
}

HETERO_DETAIL_INLINE ze_module_handle_t native(const Module& module, detail::Site site) {
  return detail::Access::state(module, detail::Call{"native", site})->handle.get();
}

HETERO_DETAIL_INLINE ze_kernel_handle_t native(const Kernel& kernel, detail::Site site) {
  return detail::Access::state(kernel, detail::Call{"native", site})->entry->handle();
}

}  // namespace hetero::level_zero

#if defined(HETERO_DETAIL_SOURCE)
template hetero::Manager<hetero::LevelZero>::Manager(const Options&, detail::Site);
#endif
