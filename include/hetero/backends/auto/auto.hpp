// The registry of backends, and the backend that is made of the others.
#pragma once

#include <hetero/backends/checked/checked.hpp>
#include <hetero/backends/cpu/cpu.hpp>
#include <hetero/backends/cuda/cuda.hpp>
#include <hetero/backends/level_zero/level_zero.hpp>
#include <vector>

namespace hetero {

/// Every GPU of every vendor, the discrete ones first, and then the CPU. The option `backend`, or else HETERO_BACKEND,
/// narrows it to one backend. A vendor's GPUs come after the CPU if the executable or shared library that makes the
/// Manager launches a kernel without having their code for it.
///
/// Making a Manager throws `invalid_argument` for an unknown name, `no_device` if the backend named is absent, and the
/// error of a GPU that is there but broken.
struct Auto {
  /// For the constructor of a Manager.
  using Options = ManagerOptions;
};

namespace detail {

/// Every backend. Where two have GPUs, the earlier one comes first.
using Registry = Types<Cpu, Cuda, LevelZero, Checked>;

// These are hidden, as they look at the modules of their own binary.

/// Opens the backend that is named; or else every GPU, and the CPU.
[[gnu::visibility("hidden")]] std::vector<DriverPort> open_every_backend(const ManagerOptions& options,
                                                                         Runtime& runtime, const Call& call);
/// Opens the backend that is named; or else the first that has a GPU with code for every kernel; or else the CPU.
[[gnu::visibility("hidden")]] std::vector<DriverPort> open_one_backend(const ManagerOptions& options, Runtime& runtime,
                                                                       const Call& call);

template <>
struct InternalsOf<Auto> {
  static constexpr BackendEntry entry{"", open_every_backend};
  static constexpr bool host_kernels = true;
  static constexpr bool gpu_kernels = true;
};

}  // namespace detail

static_assert(Backend<Auto>);

#if defined(HETERO_COMPILED)
extern template Manager<Auto>::Manager(detail::Access, std::vector<detail::OpenDriver>);
#endif

}  // namespace hetero
