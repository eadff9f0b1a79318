// Compiles only if our declarations of the driver agree with NVIDIA's, and the two can be included together.
#include <cuda.h>

#include <cstddef>
#include <hetero/backends/cuda/detail/program.hpp>
#include <hetero/cuda.hpp>
#include <type_traits>

namespace hetero::detail::cu {
namespace {

/// A device's address is a pointer to us, and `const` makes no difference to a call.
template <class Ours, class Theirs>
constexpr bool passed_alike() {
  using Target = std::remove_cv_t<std::remove_pointer_t<Ours>>;
  if constexpr (std::is_same_v<Theirs, CUdeviceptr>) {
    return (std::is_pointer_v<Ours> && std::is_void_v<Target>) || std::is_same_v<Ours, Theirs>;
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return passed_alike<Target, std::remove_cv_t<std::remove_pointer_t<Theirs>>>();
  } else if constexpr (std::is_enum_v<Ours> || OneOfTheListedTypes<Ours, Copy3D, FillNode, KernelNode>) {
    return sizeof(Ours) == sizeof(Theirs) && std::is_enum_v<Ours> == std::is_enum_v<Theirs>;
  } else {
    return std::is_same_v<Ours, Theirs>;
  }
}

template <class... Ours, class... Theirs>
constexpr bool alike(Result (* /*ours*/)(Ours...), CUresult (* /*theirs*/)(Theirs...)) {
  return (passed_alike<Ours, Theirs>() && ...);
}

#define CHECK_FUNCTION(name, ...) static_assert(alike(static_cast<Result (*)(__VA_ARGS__)>(nullptr), &::name), #name);
HETERO_DETAIL_CUDA_FUNCTIONS(CHECK_FUNCTION)
HETERO_DETAIL_CUDA_NEWER_FUNCTIONS(CHECK_FUNCTION)
static_assert(!alike(static_cast<Result (*)(int)>(nullptr), &::cuInit));

static_assert(offsetof(Copy3D, from.type) == offsetof(CUDA_MEMCPY3D, srcMemoryType));
static_assert(offsetof(Copy3D, from.address) == offsetof(CUDA_MEMCPY3D, srcDevice));
static_assert(offsetof(Copy3D, from.pitch) == offsetof(CUDA_MEMCPY3D, srcPitch));
static_assert(offsetof(Copy3D, to.address) == offsetof(CUDA_MEMCPY3D, dstDevice));
static_assert(offsetof(Copy3D, width) == offsetof(CUDA_MEMCPY3D, WidthInBytes));
static_assert(offsetof(Copy3D, height) == offsetof(CUDA_MEMCPY3D, Height));
static_assert(offsetof(Copy3D, to.height) == offsetof(CUDA_MEMCPY3D, dstHeight));
static_assert(offsetof(Copy3D, depth) == offsetof(CUDA_MEMCPY3D, Depth));
static_assert(offsetof(FillNode, value) == offsetof(CUDA_MEMSET_NODE_PARAMS, value));
static_assert(offsetof(FillNode, element_bytes) == offsetof(CUDA_MEMSET_NODE_PARAMS, elementSize));
static_assert(offsetof(FillNode, width) == offsetof(CUDA_MEMSET_NODE_PARAMS, width));
static_assert(offsetof(KernelNode, grid) == offsetof(CUDA_KERNEL_NODE_PARAMS, gridDimX));
static_assert(offsetof(KernelNode, block) == offsetof(CUDA_KERNEL_NODE_PARAMS, blockDimX));
static_assert(offsetof(KernelNode, shared_bytes) == offsetof(CUDA_KERNEL_NODE_PARAMS, sharedMemBytes));
static_assert(offsetof(KernelNode, arguments) == offsetof(CUDA_KERNEL_NODE_PARAMS, kernelParams));

constexpr bool same(auto ours, auto theirs) { return static_cast<long>(ours) == static_cast<long>(theirs); }

static_assert(same(Result::success, CUDA_SUCCESS));
static_assert(same(Result::invalid_value, CUDA_ERROR_INVALID_VALUE));
static_assert(same(Result::out_of_memory, CUDA_ERROR_OUT_OF_MEMORY));
static_assert(same(Result::not_initialized, CUDA_ERROR_NOT_INITIALIZED));
static_assert(same(Result::deinitialized, CUDA_ERROR_DEINITIALIZED));
static_assert(same(Result::stub_library, CUDA_ERROR_STUB_LIBRARY));
static_assert(same(Result::device_unavailable, CUDA_ERROR_DEVICE_UNAVAILABLE));
static_assert(same(Result::no_device, CUDA_ERROR_NO_DEVICE));
static_assert(same(Result::invalid_image, CUDA_ERROR_INVALID_IMAGE));
static_assert(same(Result::no_binary_for_gpu, CUDA_ERROR_NO_BINARY_FOR_GPU));
static_assert(same(Result::ecc_uncorrectable, CUDA_ERROR_ECC_UNCORRECTABLE));
static_assert(same(Result::invalid_ptx, CUDA_ERROR_INVALID_PTX));
static_assert(same(Result::jit_compiler_not_found, CUDA_ERROR_JIT_COMPILER_NOT_FOUND));
static_assert(same(Result::unsupported_ptx_version, CUDA_ERROR_UNSUPPORTED_PTX_VERSION));
static_assert(same(Result::not_found, CUDA_ERROR_NOT_FOUND));
static_assert(same(Result::not_ready, CUDA_ERROR_NOT_READY));
static_assert(same(Result::illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS));
static_assert(same(Result::launch_out_of_resources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES));
static_assert(same(Result::launch_timeout, CUDA_ERROR_LAUNCH_TIMEOUT));
static_assert(same(Result::peer_access_already_enabled, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED));
static_assert(same(Result::context_is_destroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED));
static_assert(same(Result::assert_failed, CUDA_ERROR_ASSERT));
static_assert(same(Result::hardware_stack_error, CUDA_ERROR_HARDWARE_STACK_ERROR));
static_assert(same(Result::misaligned_address, CUDA_ERROR_MISALIGNED_ADDRESS));
static_assert(same(Result::launch_failed, CUDA_ERROR_LAUNCH_FAILED));
static_assert(same(Result::not_supported, CUDA_ERROR_NOT_SUPPORTED));
static_assert(same(Result::system_driver_mismatch, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH));
static_assert(same(Result::contained, CUDA_ERROR_CONTAINED));
static_assert(same(Result::tensor_memory_leak, CUDA_ERROR_TENSOR_MEMORY_LEAK));
static_assert(same(Result::mps_client_terminated, CUDA_ERROR_MPS_CLIENT_TERMINATED));
static_assert(same(Result::external_device, CUDA_ERROR_EXTERNAL_DEVICE));
static_assert(same(Result::system_not_ready, CUDA_ERROR_SYSTEM_NOT_READY));
static_assert(same(Attribute::max_threads_per_block, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
static_assert(same(Attribute::max_block_x, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X));
static_assert(same(Attribute::max_block_y, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y));
static_assert(same(Attribute::max_block_z, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z));
static_assert(same(Attribute::max_grid_x, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X));
static_assert(same(Attribute::max_grid_y, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y));
static_assert(same(Attribute::max_grid_z, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z));
static_assert(same(Attribute::max_shared_memory_per_block, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK));
static_assert(same(Attribute::max_pitch, CU_DEVICE_ATTRIBUTE_MAX_PITCH));
static_assert(same(Attribute::multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
static_assert(same(Attribute::integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED));
static_assert(same(Attribute::compute_mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE));
static_assert(same(Attribute::compute_capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
static_assert(same(Attribute::host_native_atomics, CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED));
static_assert(same(Attribute::concurrent_managed_access, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS));
static_assert(same(Attribute::max_shared_memory_per_block_optin,
                   CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
static_assert(same(FunctionAttribute::max_dynamic_shared_bytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
static_assert(same(FunctionAttribute::max_threads_per_block, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
static_assert(same(FunctionAttribute::shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
static_assert(same(PointerAttribute::memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE));
static_assert(same(PointerAttribute::is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED));
static_assert(same(PointerAttribute::device_ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL));
static_assert(same(PointerAttribute::range_start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR));
static_assert(same(JitOption::info_log, CU_JIT_INFO_LOG_BUFFER));
static_assert(same(JitOption::info_log_bytes, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES));
static_assert(same(JitOption::error_log, CU_JIT_ERROR_LOG_BUFFER));
static_assert(same(JitOption::error_log_bytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES));
static_assert(same(CaptureMode::global, CU_STREAM_CAPTURE_MODE_GLOBAL));
static_assert(same(CaptureMode::relaxed, CU_STREAM_CAPTURE_MODE_RELAXED));
static_assert(same(MemoryType::host, CU_MEMORYTYPE_HOST));
static_assert(same(MemoryType::device, CU_MEMORYTYPE_DEVICE));
static_assert(same(MemoryType::unified, CU_MEMORYTYPE_UNIFIED));
static_assert(same(compute_mode_prohibited, CU_COMPUTEMODE_PROHIBITED));
static_assert(same(stream_non_blocking, CU_STREAM_NON_BLOCKING));
static_assert(same(event_blocking_sync, CU_EVENT_BLOCKING_SYNC));
static_assert(same(event_disable_timing, CU_EVENT_DISABLE_TIMING));
static_assert(same(host_portable, CU_MEMHOSTALLOC_PORTABLE));
static_assert(same(attach_global, CU_MEM_ATTACH_GLOBAL));

}  // namespace
}  // namespace hetero::detail::cu
