// The twin of hetero.cpp, in OpenMP.
#include "problem.hpp"

namespace k_means {
namespace {

std::vector<float> solve(std::span<const Pixel> pixels, std::vector<float> palette) {
  std::vector<unsigned> labels(pixels.size());
  for (int round = 0; round < rounds; ++round) {
#pragma omp parallel for simd
    for (std::size_t i = 0; i < pixels.size(); ++i) {
      labels[i] = nearest(pixels[i], palette.data());
    }
    std::uint64_t sums[4 * colours]{};
#pragma omp parallel for reduction(+ : sums)
    for (std::size_t i = 0; i < pixels.size(); ++i) {
      for (unsigned bin = 0; bin < 4; ++bin) {
        sums[4 * labels[i] + bin] += bin < channels ? level(pixels[i], bin) : 1;
      }
    }
    for (unsigned colour = 0; colour < colours; ++colour) {
      const std::uint64_t count = sums[4 * colour + channels];
      for (unsigned channel = 0; count != 0 && channel < channels; ++channel) {
        palette[channels * colour + channel] =
            static_cast<float>(sums[4 * colour + channel]) / static_cast<float>(count);
      }
    }
  }
  return palette;
}

}  // namespace
}  // namespace k_means

int main() {
  const k_means::Problem problem{10'000};
  return problem.report(k_means::solve(problem.pixels, problem.guess));
}
