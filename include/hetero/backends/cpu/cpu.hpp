// The CPU backend: devices whose memory is the host's, and whose commands run on the Manager's workers.
#pragma once

#include <hetero/core/manager.hpp>
#include <vector>

namespace hetero {

/// The backend that every machine has. Its kernels are any C++ that can be called as const.
struct Cpu {
  /// For the constructor of a Manager.
  using Options = ManagerOptions;
};

template <>
struct detail::InternalsOf<Cpu> {
  static std::vector<DriverPort> open(const ManagerOptions& options, Runtime& runtime, const Call& call);

  static constexpr BackendEntry entry{"cpu", open};
  static constexpr bool host_kernels = true;
  static constexpr bool gpu_kernels = false;
};

static_assert(Backend<Cpu>);

#if defined(HETERO_COMPILED)
extern template Manager<Cpu>::Manager(detail::Access, std::vector<detail::OpenDriver>);
#endif

}  // namespace hetero
