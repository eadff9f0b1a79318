// The CUDA backend, and its options.
#pragma once

#include <cstddef>
#include <hetero/backends/cuda/handles.hpp>
#include <hetero/backends/cuda/kernel.hpp>
#include <hetero/core/manager.hpp>
#include <string>
#include <vector>

namespace hetero {

/// NVIDIA GPUs of compute capability 6.0 or later, in the driver's order. Each uses its primary context.
///
/// Making a Manager throws `no_device`, with the reason, if the driver or a usable GPU is missing; `system` if the
/// driver is there but does not start; and `out_of_range` for one of `native_devices` that does not exist. A driver's
/// error has its `CUresult` as `native_status()`.
struct Cuda {
  /// For the constructor of `Manager<Cuda>`.
  struct Options {
    /// Bytes of device and shared memory that each device may hold. 0 means all that it has.
    std::size_t memory_limit = 0;
    /// Bytes of idle blocks that each pool may keep.
    std::size_t cache_limit = detail::default_cache_limit;
    /// Host threads, up to 8,192. 0 means one for each core that the affinity mask and the cgroup quota allow.
    std::size_t workers = 0;
    /// By default, one line on stderr.
    FailureHandler on_failure = nullptr;
    /// A file to write the timeline to. If empty, HETERO_TRACE may name one.
    std::string trace = {};
    /// What `dlopen` is given.
    std::string loader = "libcuda.so.1";
    /// If not empty, the ordinals of the devices to use.
    std::vector<int> native_devices = {};
  };
};

template <>
struct detail::InternalsOf<Cuda> {
  static constexpr bool host_kernels = false;
  using NativeQueue = CUstream_st*;
  using ModuleKernel = cuda::Kernel;
  static constexpr bool gpu_kernels = true;

  static std::vector<DriverPort> open(const Cuda::Options& options, Runtime& runtime, const Call& call);
};

static_assert(Backend<Cuda>);

#if defined(HETERO_COMPILED)
extern template Manager<Cuda>::Manager(const Options&, detail::Site);
#endif

}  // namespace hetero
