// The CPU backend: devices whose memory is the host's, and whose commands run on the Manager's workers.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/core/manager.hpp>
#include <string>
#include <vector>

namespace hetero {
namespace detail::cpu {

struct Options {
  /// From 1 to 1,024. Each has its own pool and limit; all share the workers.
  std::size_t devices = 1;
  /// Bytes of device and shared memory that each device may hold. 0 means all that it has.
  std::size_t memory_limit = 0;
  /// Bytes of idle blocks that each pool may keep.
  std::size_t cache_limit = default_cache_limit;
  /// Up to 8,192. 0 means one for each core that the affinity mask and the cgroup quota allow.
  std::size_t workers = 0;
  /// By default, one line on stderr.
  FailureHandler on_failure = nullptr;
  /// A file to write the timeline to. If empty, HETERO_TRACE may name one.
  std::string trace = {};
};

struct Internals {
  static constexpr bool host_kernels = true;
  static constexpr bool gpu_kernels = false;

  static std::vector<DriverPort> open(const Options& options, Runtime& runtime, const Call& call);
};

}  // namespace detail::cpu

/// The backend that every machine has. Its kernels are any C++ that can be called as const.
struct Cpu {
  using Options = detail::cpu::Options;
};

template <>
struct detail::InternalsOf<Cpu> : detail::cpu::Internals {};

static_assert(Backend<Cpu>);

#if defined(HETERO_COMPILED)
extern template Manager<Cpu>::Manager(const Options&, detail::Site);
#endif

}  // namespace hetero
