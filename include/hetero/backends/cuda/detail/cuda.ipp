// The bodies of the CUDA backend that are not templates.
#pragma once

#include <cstddef>
#include <hetero/backends/cuda/detail/mover.hpp>
#include <hetero/backends/cuda/detail/program.hpp>
#include <hetero/backends/cuda/native.hpp>
#include <hetero/backends/gpu/engine.hpp>
#include <hetero/backends/gpu/module_file.hpp>
#include <hetero/detail/base/linkage.hpp>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hetero::detail {

namespace cu {

/// Null if it can.
inline const char* why_unusable(const Api& api, int device, const Call& call) {
  if (Device::attribute(api, device, Attribute::compute_mode, call) == compute_mode_prohibited) {
    return "its compute mode is prohibited";
  }
  return Device::attribute(api, device, Attribute::compute_capability_major, call) < 6
             ? "its compute capability is below 6.0"
             : nullptr;
}

HETERO_DETAIL_INLINE std::unique_ptr<gpu::Stream> Device::open_stream(bool /*copy_engine*/, const Call& call) const {
  return std::make_unique<Stream>(*this, call);
}

HETERO_DETAIL_INLINE std::shared_ptr<const gpu::EntryPoint> Device::build(const DeviceState& owner,
                                                                          const KernelCode& code,
                                                                          const Call& call) const {
  const auto program = std::make_shared<Program>(owner, code.module(format), call);
  auto entry = std::make_shared<EntryPoint>(program, program->kernels.front(), Index3{}, code.local_bytes, call);
  // A kernel has to ask for more than 48 KiB. The 128 bytes leave room to align its local memory.
  if (const std::size_t needed = code.local_bytes + exchange_bytes + 128; needed > limits.local_bytes) {
    const auto most = attribute(api(), context->device, Attribute::max_shared_memory_per_block_optin, call);
    if (needed > most) {
      call.fail(Errc::unsupported, "a group needs ", needed,
                " bytes of local memory, with the library's own; the device has ", most);
    }
    const auto bytes = static_cast<int>(code.local_bytes);
    Current(*context, call)
        ->cuFuncSetAttribute(call, entry->handle, FunctionAttribute::max_dynamic_shared_bytes, bytes);
  }
  return entry;
}

HETERO_DETAIL_INLINE std::string Device::mover_module(unsigned unit) const { return mover_ptx(unit); }

}  // namespace cu

HETERO_DETAIL_INLINE std::vector<DriverPort> InternalsOf<Cuda>::open(const Cuda::Options& options, Runtime& /*runtime*/,
                                                                     const Call& call) {
  const auto api = std::make_shared<const cu::Api>(options.loader.empty() ? "libcuda.so.1" : options.loader, call);
  const cu::Result started = api->cuInit.raw(0);
  if (started == cu::Result::no_device || started == cu::Result::stub_library) {
    api->cuInit.fail(started, Errc::no_device, call, ", so there is no CUDA device");
  }
  if (started != cu::Result::success) {
    api->cuInit.fail(started, Errc::system, call,
                     "; repair the CUDA driver, or name another backend in HETERO_BACKEND");
  }
  int version = 0;
  int count = 0;
  api->cuDriverGetVersion(call, &version);
  api->cuDeviceGetCount(call, &count);
  std::vector<int> ordinals;
  for (const auto& device : options.native_devices) {
    ordinals.push_back(device.ordinal);
  }
  if (ordinals.empty()) {
    ordinals.resize(static_cast<std::size_t>(count));
    std::iota(ordinals.begin(), ordinals.end(), 0);
  }
  cu::Contexts contexts(static_cast<std::size_t>(count));
  std::vector<std::size_t> usable;
  std::string reasons;
  for (const int ordinal : ordinals) {
    if (ordinal < 0 || ordinal >= count) {
      call.fail(Errc::out_of_range, "there is no CUDA device ", ordinal, " among ", count);
    }
    int device = 0;
    api->cuDeviceGet(call, &device, ordinal);
    if (const char* reason = cu::why_unusable(*api, device, call)) {
      reasons += concat("; GPU ", ordinal, " is left out, as ", reason);
    } else if (auto& context = contexts[usable.emplace_back(ordinal)]; !context) {
      context = std::make_shared<const cu::Context>(api, device);
    }
  }
  if (usable.empty() || (!options.native_devices.empty() && !reasons.empty())) {
    call.fail(Errc::no_device, "no CUDA device", reasons);
  }
  DriverPort driver{concat("CUDA ", version / 1000, ".", version % 1000 / 10), {}};
  for (const std::size_t ordinal : usable) {
    driver.devices.push_back(std::make_shared<cu::Device>(contexts, ordinal, call));
  }
  return {driver};
}

}  // namespace hetero::detail

namespace hetero::cuda {

HETERO_DETAIL_INLINE Module::Module(const Device<Cuda>& device, std::span<const std::byte> code, detail::Site site) {
  const detail::Call call{"Module", site};
  program_ = std::make_shared<detail::cu::Program>(*detail::Access::state(device, call), code, call);
}

HETERO_DETAIL_INLINE Module::Module(const Device<Cuda>& device, const std::filesystem::path& file, detail::Site site)
    : Module{device, detail::gpu::read_module(file, {"Module", site}), site} {}

HETERO_DETAIL_INLINE const std::string& Module::build_log(detail::Site site) const {
  return state({"build_log", site})->build_log;
}

HETERO_DETAIL_INLINE Kernel Module::kernel(std::string_view name, const KernelOptions& options,
                                           detail::Site site) const {
  const detail::Call call{"kernel", site};
  auto bound = std::make_shared<detail::gpu::BoundKernel>();
  bound->entry = std::make_shared<detail::cu::EntryPoint>(program_, state(call)->signature(std::string{name}, call),
                                                          options.group_size, options.shared_bytes, call);
  return detail::Access::make<Kernel>(std::move(bound));
}

HETERO_DETAIL_INLINE const std::shared_ptr<const detail::cu::Program>& Module::state(const detail::Call& call) const {
  call.require(program_, "module");
  program_->memory->runtime().process.check(call);
  return program_;
}

HETERO_DETAIL_INLINE NativeDevice native(const Device<Cuda>& device, detail::Site site) {
  const detail::Call call{"native", site};
  const detail::cu::Context& context = *detail::cu::Device::of(*detail::Access::state(device, call)).context;
  return {context.device, context.handle(call)};
}

HETERO_DETAIL_INLINE CUstream_st* native(const CommandList<Cuda>& list, detail::Site site) {
  const detail::gpu::Stream& stream = detail::gpu::stream_of(detail::Access::state(list, detail::Call{"native", site}));
  return static_cast<const detail::cu::Stream&>(stream).handle();
}

HETERO_DETAIL_INLINE CUmod_st* native(const Module& module, detail::Site site) {
  return detail::Access::state(module, detail::Call{"native", site})->handle.get();
}

HETERO_DETAIL_INLINE CUfunc_st* native(const Kernel& kernel, detail::Site site) {
  const detail::gpu::EntryPoint& entry = *detail::Access::state(kernel, detail::Call{"native", site})->entry;
  return static_cast<const detail::cu::EntryPoint&>(entry).handle;
}

HETERO_DETAIL_INLINE CommandList<Cuda> adopt(const Device<Cuda>& device, CUstream_st* stream, detail::Site site) {
  const detail::Call call{"adopt", site};
  detail::DeviceState& state = *detail::Access::state(device, call);
  const auto& gpu = detail::cu::Device::of(state);
  if (detail::address_of(stream) == detail::cu::stream_per_thread) {
    call.fail(Errc::invalid_argument, "the per-thread stream is another on each thread, and a list uses several");
  }
  CUctx_st* context = nullptr;
  detail::cu::Current { *gpu.context, call } -> cuStreamGetCtx(call, stream, &context);
  if (context != gpu.context->handle(call)) {
    call.fail(Errc::invalid_argument, "the stream is not of the primary context of device ", state.index);
  }
  auto engine =
      std::make_unique<detail::gpu::GpuEngine>(state, std::make_unique<detail::cu::Stream>(gpu, stream, call), call);
  auto list = detail::Access::make<CommandList<Cuda>>(detail::open_list_on(state, std::move(engine), call));
  list.native([](CUstream_st* /*stream*/) {}, site);  // so that what the host does for the list follows the stream too
  return list;
}

}  // namespace hetero::cuda

#if defined(HETERO_DETAIL_SOURCE)
template hetero::Manager<hetero::Cuda>::Manager(detail::Access, std::vector<detail::OpenDriver>);
#endif
