// How a test steers the software CUDA driver, which is a libcuda.so.1, and reads its verdict.
//
// A process that ends with a violation that no test took, or with a live object, exits with a failure.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/backends/cuda/detail/declarations.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "../../interpreter/costs.hpp"

#pragma GCC visibility push(default)
namespace soft_cuda {

using namespace hetero::detail::cu;

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
#define SOFT_CUDA_DECLARE(name, ...) extern "C" Result name(__VA_ARGS__);
HETERO_DETAIL_CUDA_FUNCTIONS(SOFT_CUDA_DECLARE)
HETERO_DETAIL_CUDA_NEWER_FUNCTIONS(SOFT_CUDA_DECLARE)
#undef SOFT_CUDA_DECLARE

// For the benchmarks' peers.
extern "C" Result cuStreamSynchronize(CUstream_st* stream);
extern "C" Result cuMemAllocAsync(void** memory, std::size_t bytes, CUstream_st* stream);
extern "C" Result cuMemFreeAsync(void* memory, CUstream_st* stream);
// NOLINTEND(readability-identifier-naming)

struct Pose {
  /// Devices: `gpu`; `wsl`, which lacks concurrent managed access; `prohibited`; and `maxwell`, which is too old. Then
  /// any of `peer` (they reach each other), `one-peer` (the first to ask does), `host-atomics` (without which an
  /// atomic on pinned memory is a fault), `no-jit`, `stub` and `mismatch`.
  /// A process starts as SOFT_CUDA_MACHINE and SOFT_CUDA_SEED say. An empty CUDA_VISIBLE_DEVICES hides all.
  std::string machine = "gpu gpu";
  std::uint64_t seed = 1;
  /// Whether nothing runs. Otherwise work runs late, and that of different streams in a seeded order.
  bool held = false;
  std::size_t device_memory = std::size_t{16} << 30U;
};

/// Becomes another machine, and forgets faults and call counts. Throws while any context is retained.
void pose(const Pose& pose);
void hold(bool held);

/// Makes `times` calls of `function` return `result`, after `skip` more have gone through.
void fail(std::string_view function, Result result, std::size_t skip = 0, std::size_t times = 1);
/// Whether another library captures a graph in the global mode. Meanwhile a query, a wait, an allocation, a free or a
/// load is a violation, and fails, unless its thread has the relaxed mode.
void capture(bool capturing);
/// Ends a device's context: its work never runs, and every call in it gives `result`.
void lose_device(int device, Result result = Result::launch_timeout);
/// From now on every call gives `deinitialized`, as may happen at exit.
void deinitialize();
/// Moves the devices' clock on.
void skip_time(std::int64_t nanoseconds);

/// The violations since the last call.
std::vector<std::string> take_violations();
/// Streams, events, modules, graphs, allocations and references to contexts.
std::size_t live_objects();
/// How many calls had `part` in the function's name.
std::size_t calls(std::string_view part);
/// Starts to count what kernels cost, which slows them. `take_costs` gives the counts since then, and stops.
void count_costs();
soft_gpu::Costs take_costs();
/// How many calls are blocked now.
std::size_t blocked_calls();
/// Where the bytes at an address of device memory are, as a network card would find them. Null for any other.
void* storage_of(const void* address);
/// This thread's.
CUctx_st* current_context();
CaptureMode capture_mode();

}  // namespace soft_cuda
#pragma GCC visibility pop
