// The same work as NVIDIA's own compiler and CUB do it. Each returns a cudaError_t. As in CUB, a null `scratch` only
// asks how many bytes of that are needed.
#include <cstddef>
#include <cstdint>
#include <cub/cub.cuh>

#include "nvcc_kernels.cu"

extern "C" {

int peer_saxpy(std::size_t count, float a, const float* x, float* y, cudaStream_t stream) {
  saxpy<<<(count + 255) / 256, 256, 0, stream>>>(count, a, x, y);
  return cudaGetLastError();
}

int peer_stencil(std::size_t side, const float* in, float* out, cudaStream_t stream) {
  stencil<<<dim3((side + 253) / 256, side - 2), 256, 0, stream>>>(side - 2, side, in, out);
  return cudaGetLastError();
}

int peer_transpose(std::size_t side, const float* in, float* out, cudaStream_t stream) {
  transpose_tiles<<<dim3(side / 32, side / 32), dim3(32, 8), 0, stream>>>(side, in, out);
  return cudaGetLastError();
}

int peer_sum(void* scratch, std::size_t* bytes, const float* in, float* total, std::size_t count, cudaStream_t stream) {
  return cub::DeviceReduce::Sum(scratch, *bytes, in, total, count, stream);
}

#if CUB_VERSION >= 300100
// The sum that has the same bits on every NVIDIA GPU. It takes its own scratch memory.
int peer_same_sum(void* scratch, std::size_t* bytes, const float* in, float* total, std::size_t count,
                  cudaStream_t stream) {
  *bytes = 1;
  const cuda::std::execution::env choices{cuda::stream_ref{stream},
                                          cuda::execution::require(cuda::execution::determinism::gpu_to_gpu)};
  return scratch != nullptr ? cub::DeviceReduce::Sum(in, total, static_cast<int>(count), choices) : cudaSuccess;
}
#endif

int peer_scan(void* scratch, std::size_t* bytes, const std::uint32_t* in, std::uint32_t* out, int count,
              cudaStream_t stream) {
  return cub::DeviceScan::InclusiveSum(scratch, *bytes, in, out, count, stream);
}

int peer_compact(void* scratch, std::size_t* bytes, const std::uint32_t* in, const std::uint8_t* flags,
                 std::uint32_t* out, std::uint64_t* kept, int count, cudaStream_t stream) {
  return cub::DeviceSelect::Flagged(scratch, *bytes, in, flags, out, kept, count, stream);
}

int peer_histogram(void* scratch, std::size_t* bytes, const int* in, unsigned* bins, int bin_count, int count,
                   cudaStream_t stream) {
  return cub::DeviceHistogram::HistogramEven(scratch, *bytes, in, bins, bin_count + 1, 0, bin_count, count, stream);
}

// It copies, and then sorts in place, as we do.
int peer_sort(void* scratch, std::size_t* bytes, const std::uint32_t* in, std::uint32_t* out, std::uint32_t* spare,
              int count, cudaStream_t stream) {
  if (scratch != nullptr) {
    cudaMemcpyAsync(out, in, sizeof *in * count, cudaMemcpyDeviceToDevice, stream);
  }
  cub::DoubleBuffer<std::uint32_t> keys{out, spare};
  return cub::DeviceRadixSort::SortKeys(scratch, *bytes, keys, count, 0, 32, stream);
}
}
