// The part of the driver's interface that we use. tests/backends/cuda/declarations.cpp compares it with cuda.h.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <hetero/backends/cuda/handles.hpp>

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
struct CUgraph_st;
struct CUgraphExec_st;
struct CUgraphNode_st;
// NOLINTEND(readability-identifier-naming)

namespace hetero::detail::cu {

enum class Result : unsigned {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  not_initialized = 3,
  deinitialized = 4,
  stub_library = 34,
  device_unavailable = 46,
  no_device = 100,
  invalid_image = 200,
  no_binary_for_gpu = 209,
  ecc_uncorrectable = 214,
  invalid_ptx = 218,
  jit_compiler_not_found = 221,
  unsupported_ptx_version = 222,
  contained = 226,
  not_found = 500,
  not_ready = 600,
  illegal_address = 700,
  launch_out_of_resources = 701,
  launch_timeout = 702,
  peer_access_already_enabled = 704,
  context_is_destroyed = 709,
  assert_failed = 710,
  hardware_stack_error = 714,
  misaligned_address = 716,
  launch_failed = 719,
  tensor_memory_leak = 721,
  not_supported = 801,
  system_not_ready = 802,
  system_driver_mismatch = 803,
  mps_client_terminated = 810,
  external_device = 911,
};

enum class Attribute : unsigned {
  max_threads_per_block = 1,
  max_block_x = 2,
  max_block_y = 3,
  max_block_z = 4,
  max_grid_x = 5,
  max_grid_y = 6,
  max_grid_z = 7,
  max_shared_memory_per_block = 8,
  max_pitch = 11,
  multiprocessors = 16,
  integrated = 18,
  compute_mode = 20,
  compute_capability_major = 75,
  host_native_atomics = 86,
  concurrent_managed_access = 89,
  max_shared_memory_per_block_optin = 97,
};

enum class FunctionAttribute : unsigned { max_threads_per_block = 0, shared_bytes = 1, max_dynamic_shared_bytes = 8 };
enum class PointerAttribute : unsigned { memory_type = 2, is_managed = 8, device_ordinal = 9, range_start = 11 };
enum class JitOption : unsigned { info_log = 3, info_log_bytes = 4, error_log = 5, error_log_bytes = 6 };
enum class CaptureMode : unsigned { global = 0, relaxed = 2 };
enum class MemoryType : unsigned { unknown = 0, host = 1, device = 2, unified = 4 };

inline constexpr int compute_mode_prohibited = 2;
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr std::uintptr_t stream_per_thread = 2;
inline constexpr unsigned event_blocking_sync = 1;
inline constexpr unsigned event_disable_timing = 2;
inline constexpr unsigned host_portable = 1;
inline constexpr unsigned attach_global = 1;

/// One side of a copy of rows, given by its address alone.
struct Rows {
  std::size_t x = 0;
  std::size_t y = 0;
  std::size_t z = 0;
  std::size_t level = 0;
  MemoryType type = MemoryType::unified;
  const void* host = nullptr;
  const void* address = nullptr;
  const void* array = nullptr;
  const void* reserved = nullptr;
  std::size_t pitch = 0;
  /// The rows from one slice to the next.
  std::size_t height = 1;
};

struct Copy3D {
  Rows from;
  Rows to;
  std::size_t width;
  std::size_t height = 1;
  std::size_t depth = 1;
};

struct FillNode {
  void* to;
  std::size_t pitch;
  unsigned value;
  unsigned element_bytes;
  std::size_t width;
  std::size_t height = 1;
};

struct KernelNode {
  CUfunc_st* function;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  void** arguments;
  std::array<void*, 3> unused = {};
};

/// Each function under its exact name in the library. A device's address is an integer there, and a pointer here.
#define HETERO_DETAIL_CUDA_FUNCTIONS(F)                                                                             \
  F(cuInit, unsigned)                                                                                               \
  F(cuDriverGetVersion, int*)                                                                                       \
  F(cuDeviceGetCount, int*)                                                                                         \
  F(cuDeviceGet, int*, int)                                                                                         \
  F(cuDeviceGetName, char*, int, int)                                                                               \
  F(cuDeviceTotalMem_v2, std::size_t*, int)                                                                         \
  F(cuDeviceGetAttribute, int*, Attribute, int)                                                                     \
  F(cuDeviceCanAccessPeer, int*, int, int)                                                                          \
  F(cuDevicePrimaryCtxRetain, CUctx_st**, int)                                                                      \
  F(cuDevicePrimaryCtxRelease_v2, int)                                                                              \
  F(cuCtxPushCurrent_v2, CUctx_st*)                                                                                 \
  F(cuCtxPopCurrent_v2, CUctx_st**)                                                                                 \
  F(cuCtxEnablePeerAccess, CUctx_st*, unsigned)                                                                     \
  F(cuThreadExchangeStreamCaptureMode, CaptureMode*)                                                                \
  F(cuMemAlloc_v2, void**, std::size_t)                                                                             \
  F(cuMemAllocManaged, void**, std::size_t, unsigned)                                                               \
  F(cuMemHostAlloc, void**, std::size_t, unsigned)                                                                  \
  F(cuMemFree_v2, void*)                                                                                            \
  F(cuMemFreeHost, void*)                                                                                           \
  F(cuPointerGetAttributes, unsigned, PointerAttribute*, void**, const void*)                                       \
  F(cuMemcpyAsync, void*, const void*, std::size_t, CUstream_st*)                                                   \
  F(cuMemcpy3DAsync_v2, const Copy3D*, CUstream_st*)                                                                \
  F(cuMemsetD8Async, void*, unsigned char, std::size_t, CUstream_st*)                                               \
  F(cuMemsetD16Async, void*, unsigned short, std::size_t, CUstream_st*)                                             \
  F(cuMemsetD32Async, void*, unsigned, std::size_t, CUstream_st*)                                                   \
  F(cuStreamCreate, CUstream_st**, unsigned)                                                                        \
  F(cuStreamDestroy_v2, CUstream_st*)                                                                               \
  F(cuStreamGetCtx, CUstream_st*, CUctx_st**)                                                                       \
  F(cuStreamWaitEvent, CUstream_st*, CUevent_st*, unsigned)                                                         \
  F(cuEventCreate, CUevent_st**, unsigned)                                                                          \
  F(cuEventDestroy_v2, CUevent_st*)                                                                                 \
  F(cuEventRecord, CUevent_st*, CUstream_st*)                                                                       \
  F(cuEventQuery, CUevent_st*)                                                                                      \
  F(cuEventSynchronize, CUevent_st*)                                                                                \
  F(cuEventElapsedTime, float*, CUevent_st*, CUevent_st*)                                                           \
  F(cuModuleLoadDataEx, CUmod_st**, const void*, unsigned, JitOption*, void**)                                      \
  F(cuModuleUnload, CUmod_st*)                                                                                      \
  F(cuModuleGetFunction, CUfunc_st**, CUmod_st*, const char*)                                                       \
  F(cuFuncGetAttribute, int*, FunctionAttribute, CUfunc_st*)                                                        \
  F(cuFuncSetAttribute, CUfunc_st*, FunctionAttribute, int)                                                         \
  F(cuLaunchKernel, CUfunc_st*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream_st*, \
    void**, void**)

/// Those that a driver may lack: the first before CUDA 12.4, and the last, without which we make no graph, before 12.0.
#define HETERO_DETAIL_CUDA_NEWER_FUNCTIONS(F)                                                                  \
  F(cuFuncGetParamInfo, CUfunc_st*, std::size_t, std::size_t*, std::size_t*)                                   \
  F(cuGraphCreate, CUgraph_st**, unsigned)                                                                     \
  F(cuGraphDestroy, CUgraph_st*)                                                                               \
  F(cuGraphInstantiateWithFlags, CUgraphExec_st**, CUgraph_st*, unsigned long long)                            \
  F(cuGraphExecDestroy, CUgraphExec_st*)                                                                       \
  F(cuGraphLaunch, CUgraphExec_st*, CUstream_st*)                                                              \
  F(cuGraphAddMemcpyNode, CUgraphNode_st**, CUgraph_st*, CUgraphNode_st* const*, std::size_t, const Copy3D*,   \
    CUctx_st*)                                                                                                 \
  F(cuGraphAddMemsetNode, CUgraphNode_st**, CUgraph_st*, CUgraphNode_st* const*, std::size_t, const FillNode*, \
    CUctx_st*)                                                                                                 \
  F(cuGraphAddKernelNode_v2, CUgraphNode_st**, CUgraph_st*, CUgraphNode_st* const*, std::size_t, const KernelNode*)

}  // namespace hetero::detail::cu
