// The checked backend: the CPU's commands, run as the least forgiving device would, and watched.
#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/core/backend.hpp>
#include <hetero/detail/backend/contract.hpp>
#include <optional>
#include <string>
#include <vector>

namespace hetero {

/// A device that runs the CPU's kernels as late as it may, in a seeded order, and reports a GPU's bugs.
///
/// Beyond what every backend throws: a wait throws `hazard` for a race, a read of unwritten memory or a write outside
/// a buffer, and `deadlock` if it has no time limit and nothing can end it; a launch that is given pageable memory
/// throws `invalid_argument`. Touching memory that a GPU would not allow aborts the process.
struct Checked {
  /// The first six are those of `Cpu`. The Manager throws `invalid_argument` for a value out of range.
  struct Options {
    std::size_t devices = 1;
    std::size_t memory_limit = 0;
    std::size_t cache_limit = detail::default_cache_limit;
    /// They run only the threads of layers. Commands run on one thread of the device's own.
    std::size_t workers = 0;
    /// It also takes findings that no wait threw, and the process then does not fail.
    FailureHandler on_failure = nullptr;
    std::string trace = {};

    /// Chooses the order of work. By default HETERO_SEED, or else 0.
    std::optional<std::uint64_t> seed = std::nullopt;
    /// Above 0. How long nothing may be able to run before an untimed wait gives up on other threads and processes.
    std::chrono::duration<double> deadlock_timeout = std::chrono::seconds{10};
    /// This allocation, counted from 1, throws `out_of_memory`. 0 means none.
    std::uint64_t fail_allocation = 0;
    /// The device is lost at this copy, fill or launch, counted from 1 as they are appended. 0 means never.
    std::uint64_t lose_device_at = 0;
  };
};

template <>
struct detail::InternalsOf<Checked> {
  static constexpr bool host_kernels = true;
  static constexpr bool gpu_kernels = false;

  static std::vector<DriverPort> open(const Checked::Options& options, Runtime& runtime, const Call& call);
};

static_assert(Backend<Checked>);

}  // namespace hetero
