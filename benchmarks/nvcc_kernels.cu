// The kernels of kernels.hpp that have the same names, as CUDA's users write them. tests/gpu_code counts their
// instructions, and nvcc_peers.cu launches them.
#include <cstddef>

extern "C" {

__global__ void saxpy(std::size_t count, float a, const float* x, float* y) {
  if (const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count) {
    y[i] += a * x[i];
  }
}

__global__ void stencil(std::size_t inner, std::size_t side, const float* in, float* out) {
  const std::size_t x = blockIdx.x * blockDim.x + threadIdx.x;
  const std::size_t y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < inner && y < inner) {
    const std::size_t at = (y + 1) * side + x + 1;
    out[at] = 0.2F * (in[at] + in[at - 1] + in[at + 1] + in[at - side] + in[at + side]);
  }
}

// A block is 32 by 8.
__global__ void transpose_tiles(std::size_t n, const float* in, float* out) {
  __shared__ float tile[32][33];
  const std::size_t x = blockIdx.x * 32;
  const std::size_t y = blockIdx.y * 32;
  for (unsigned row = 0; row < 32; row += 8) {
    tile[threadIdx.y + row][threadIdx.x] = in[(y + threadIdx.y + row) * n + x + threadIdx.x];
  }
  __syncthreads();
  for (unsigned row = 0; row < 32; row += 8) {
    out[(x + threadIdx.y + row) * n + y + threadIdx.x] = tile[threadIdx.x][threadIdx.y + row];
  }
}

// The first pass, in which a block of 256 threads sums 4,096 products.
__global__ void dot(std::size_t count, const double* a, const double* b, double* sums) {
  __shared__ double of_warps[8];
  const std::size_t first = std::size_t{blockIdx.x} * 4096 + threadIdx.x;
  double sum = 0;
  if ((std::size_t{blockIdx.x} + 1) * 4096 <= count) {
#pragma unroll
    for (unsigned k = 0; k < 4096; k += 256) {
      sum += a[first + k] * b[first + k];
    }
  } else {
    for (std::size_t i = first; i < count; i += 256) {
      sum += a[i] * b[i];
    }
  }
  for (unsigned half = 16; half != 0; half /= 2) {
    sum += __shfl_down_sync(~0U, sum, half);
  }
  if (threadIdx.x % 32 == 0) {
    of_warps[threadIdx.x / 32] = sum;
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    for (unsigned warp = 1; warp < 8; ++warp) {
      sum += of_warps[warp];
    }
    sums[blockIdx.x] = sum;
  }
}
}
