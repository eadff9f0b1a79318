// The bodies of the Level Zero backend that are not templates.
#pragma once

#include <cstddef>
#include <hetero/backends/gpu/engine.hpp>
#include <hetero/backends/gpu/module_file.hpp>
#include <hetero/backends/level_zero/detail/arithmetic.hpp>
#include <hetero/backends/level_zero/detail/discovery.hpp>
#include <hetero/backends/level_zero/detail/entry_point.hpp>
#include <hetero/backends/level_zero/detail/mover.hpp>
#include <hetero/backends/level_zero/native.hpp>
#include <hetero/detail/base/linkage.hpp>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hetero::detail {

HETERO_DETAIL_INLINE std::vector<DriverPort> find_level_zero_devices(const ManagerOptions& options, const Call& call) {
  return ze::find_devices(options, call);
}

namespace ze {

HETERO_DETAIL_INLINE std::unique_ptr<gpu::Stream> Device::open_stream(bool copy_engine, const Call& call) const {
  return std::make_unique<Stream>(*this, copy_engine ? copy_group : compute_group, call);
}

HETERO_DETAIL_INLINE std::shared_ptr<const gpu::EntryPoint> Device::build(const DeviceState& owner,
                                                                          const KernelCode& code,
                                                                          const Call& call) const {
  require_exact_arithmetic(*this, SpirvReader::read(code.module(format), call), call);
  // Without this, the two may be 3 units off in their last place, and so differ from the host's.
  const char* flags = rounds_divide_and_sqrt(*this, modules.fp32flags) ? "-ze-fp32-correctly-rounded-divide-sqrt" : "";
  const auto program = std::make_shared<Program>(owner, code.module(format), flags, call);
  // With indirect access, each launch migrates every shared allocation.
  return std::make_shared<EntryPoint>(program, program->kernels.front(), Index3{}, code.indirect, call);
}

HETERO_DETAIL_INLINE std::string Device::mover_module(unsigned unit) const { return mover_spirv(unit); }

}  // namespace ze
}  // namespace hetero::detail

namespace hetero::level_zero {

HETERO_DETAIL_INLINE Module::Module(const Device<LevelZero>& device, std::span<const std::byte> spirv,
                                    const ModuleOptions& options, detail::Site site) {
  const detail::Call call{"Module", site};
  program_ =
      std::make_shared<detail::ze::Program>(*detail::Access::state(device, call), spirv, options.build_flags, call);
}

HETERO_DETAIL_INLINE Module::Module(const Device<LevelZero>& device, const std::filesystem::path& file,
                                    const ModuleOptions& options, detail::Site site)
    : Module{device, detail::gpu::read_module(file, {"Module", site}), options, site} {}

HETERO_DETAIL_INLINE const std::string& Module::build_log(detail::Site site) const {
  return state({"build_log", site})->build_log;
}

HETERO_DETAIL_INLINE Kernel Module::kernel(std::string_view name, const KernelOptions& options,
                                           detail::Site site) const {
  const detail::Call call{"kernel", site};
  auto bound = std::make_shared<detail::gpu::BoundKernel>();
  bound->entry = std::make_shared<detail::ze::EntryPoint>(program_, state(call)->signature(name, call),
                                                          options.group_size, options.indirect_access, call);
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
  const detail::gpu::Stream& stream = detail::gpu::stream_of(detail::Access::state(list, detail::Call{"native", site}));
  return static_cast<const detail::ze::Stream&>(stream).handle();
}

HETERO_DETAIL_INLINE ze_module_handle_t native(const Module& module, detail::Site site) {
  return detail::Access::state(module, detail::Call{"native", site})->handle.get();
}

HETERO_DETAIL_INLINE ze_kernel_handle_t native(const Kernel& kernel, detail::Site site) {
  return static_cast<const detail::ze::EntryPoint&>(*detail::Access::state(kernel, detail::Call{"native", site})->entry)
      .handle();
}

}  // namespace hetero::level_zero

#if defined(HETERO_DETAIL_SOURCE)
template hetero::Manager<hetero::LevelZero>::Manager(detail::Access, std::vector<detail::OpenDriver>);
#endif
