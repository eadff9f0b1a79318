// The checked backend: the CPU's commands, run as the least forgiving device would, and watched.
#pragma once

#include <hetero/core/backend.hpp>
#include <vector>

namespace hetero {

/// A device that runs the CPU's kernels as late as it may, in a seeded order, and reports a GPU's bugs.
///
/// Beyond what every backend throws: a wait throws `hazard` for a race, a read of unwritten memory or a write outside
/// a buffer, and `deadlock` if it has no time limit and nothing can end it; a launch that is given pageable memory
/// throws `invalid_argument`. Touching memory that a GPU would not allow aborts the process.
///
/// Commands run on one thread of the device's own, so `workers` run only the threads of layers. `on_failure` also takes
/// the findings that no wait threw, and the process then does not fail.
struct Checked {
  /// For the constructor of a Manager.
  using Options = ManagerOptions;
};

template <>
struct detail::InternalsOf<Checked> {
  static std::vector<DriverPort> open(const ManagerOptions& options, Runtime& runtime, const Call& call);

  static constexpr BackendEntry entry{"checked", open};
  static constexpr bool host_kernels = true;
  static constexpr bool gpu_kernels = false;
};

static_assert(Backend<Checked>);

}  // namespace hetero
