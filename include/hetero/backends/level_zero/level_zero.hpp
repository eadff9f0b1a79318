// The Level Zero backend. This header needs none of Level Zero, and so reads the same in every file of a program.
#pragma once

#include <hetero/backends/level_zero/kernel.hpp>
#include <hetero/core/manager.hpp>
#include <vector>

struct _ze_command_list_handle_t;  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming): as in ze_api.h

namespace hetero {

/// Intel GPUs, and whatever else has a Level Zero driver. GPUs come first.
///
/// Making a Manager throws `no_device` if the loader, a driver or a device is missing, and `invalid_argument` for a
/// `context` or `native_devices` without their `driver`. A driver's error has its `ze_result_t` as `native_status()`.
///
/// The option `loader` is by default libze_loader.so.1. `driver`, `context` and `native_devices` are Level Zero's
/// handles.
struct LevelZero {
  /// For the constructor of a Manager.
  using Options = ManagerOptions;
};

namespace detail {

/// <hetero/level_zero.hpp> defines this. It is null in a binary where no file that opens the backend has included that.
[[gnu::weak, gnu::visibility("hidden")]] std::vector<DriverPort> open_level_zero(const ManagerOptions& options,
                                                                                 const Call& call);

template <>
struct InternalsOf<LevelZero> {
  using NativeQueue = _ze_command_list_handle_t*;
  using ModuleKernel = level_zero::Kernel;

  [[gnu::visibility("hidden")]] static std::vector<DriverPort> open(const ManagerOptions& options, Runtime& /*runtime*/,
                                                                    const Call& call) {
    // Volatile, or an optimiser that sees the definition would inline it, and leave the linker no symbol.
    auto* const volatile linked = &open_level_zero;
    if (linked == nullptr) {
      call.fail(
          Errc::no_device,
          "the program was built without level_zero; install its headers (libze-dev), and link hetero::level_zero");
    }
    return linked(options, call);
  }

  static constexpr BackendEntry entry{"level_zero", open, CodeFormat::spirv};
  static constexpr bool host_kernels = false;
  static constexpr bool gpu_kernels = true;
};

}  // namespace detail

static_assert(Backend<LevelZero>);

#if defined(HETERO_COMPILED_LEVEL_ZERO)
extern template Manager<LevelZero>::Manager(detail::Access, std::vector<detail::OpenDriver>);
#endif

}  // namespace hetero
