// The examples' twins in OpenMP, as they stand.
#include "peers.hpp"

// NOLINTBEGIN(readability-identifier-naming): each file's main gets a name of its own
#define JOIN(first, second) first##second
#define NUMBERED(first, second) JOIN(first, second)
#define main NUMBERED(twin_, __COUNTER__)
#include "../../examples/conjugate_gradient/openmp.cpp"
#include "../../examples/k_means/openmp.cpp"
#undef main
// NOLINTEND(readability-identifier-naming)

namespace bench::peers {

std::vector<double> solve(const unsigned* starts, const unsigned* columns, const double* values,
                          const std::vector<double>& b) {
  return conjugate_gradient::solve(starts, columns, values, b);
}

std::vector<float> cluster(std::span<const k_means::Pixel> pixels, const std::vector<float>& palette) {
  return k_means::solve(pixels, palette);
}

}  // namespace bench::peers
