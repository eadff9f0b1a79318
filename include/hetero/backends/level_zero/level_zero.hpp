// The Level Zero backend, and its options.
#pragma once

#include <level_zero/ze_api.h>
#include <cstddef>
#include <hetero/backends/level_zero/kernel.hpp>
#include <hetero/core/manager.hpp>
#include <string>
#include <vector>

namespace hetero {

/// Intel GPUs, and whatever else has a Level Zero driver. GPUs come first.
///
/// Making a Manager throws `no_device` if the loader, a driver or a device is missing, and `invalid_argument` for a
/// `context` or `native_devices` without their `driver`. A driver's error has its `ze_result_t` as `native_status()`.
struct LevelZero {
  /// For the constructor of `Manager<LevelZero>`.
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
    std::string loader = "libze_loader.so.1";
    /// If set, the only driver to use.
    ze_driver_handle_t driver = nullptr;
    /// If set, a context of `driver` to use in place of a new one. It must outlive everything made from the Manager.
    ze_context_handle_t context = nullptr;
    /// If not empty, the devices or sub-devices of `driver` to use.
    std::vector<ze_device_handle_t> native_devices = {};
  };
};

template <>
struct detail::InternalsOf<LevelZero> {
  static constexpr bool host_kernels = false;
  using NativeQueue = ze_command_list_handle_t;
  using ModuleKernel = level_zero::Kernel;
  static constexpr bool gpu_kernels = true;

  static std::vector<DriverPort> open(const LevelZero::Options& options, Runtime& runtime, const Call& call);
};

static_assert(Backend<LevelZero>);

#if defined(HETERO_COMPILED_LEVEL_ZERO)
extern template Manager<LevelZero>::Manager(const Options&, detail::Site);
#endif

}  // namespace hetero
