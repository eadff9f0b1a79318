// The CUDA backend.
#pragma once

#include <hetero/backends/cuda/handles.hpp>
#include <hetero/backends/cuda/kernel.hpp>
#include <hetero/core/manager.hpp>
#include <vector>

namespace hetero {

/// NVIDIA GPUs of compute capability 6.0 or later, in the driver's order. Each uses its primary context.
///
/// Making a Manager throws `no_device`, with the reason, if the driver or a usable GPU is missing; `system` if the
/// driver is there but does not start; and `out_of_range` for one of `native_devices` that does not exist. A driver's
/// error has its `CUresult` as `native_status()`.
///
/// The option `loader` is by default libcuda.so.1, and `native_devices` are ordinals.
struct Cuda {
  /// For the constructor of a Manager.
  using Options = ManagerOptions;
};

template <>
struct detail::InternalsOf<Cuda> {
  using NativeQueue = CUstream_st*;
  using ModuleKernel = cuda::Kernel;

  static std::vector<DriverPort> open(const ManagerOptions& options, Runtime& runtime, const Call& call);

  static constexpr BackendEntry entry{"cuda", open, CodeFormat::ptx};
  static constexpr bool host_kernels = false;
  static constexpr bool gpu_kernels = true;
};

static_assert(Backend<Cuda>);

#if defined(HETERO_COMPILED)
extern template Manager<Cuda>::Manager(detail::Access, std::vector<detail::OpenDriver>);
#endif

}  // namespace hetero
