// The twin of hetero.cpp, in OpenMP.
#include <numeric>

#include "problem.hpp"

namespace conjugate_gradient {
namespace {

std::vector<double> solve(const unsigned* starts, const unsigned* columns, const double* values,
                          const std::vector<double>& b) {
  const std::size_t n = b.size();
  std::vector<double> r = b, p = b, q(n), x(n);
  double rr = std::inner_product(b.begin(), b.end(), b.begin(), 0.0);
  for (int iteration = 0; iteration % batch != 0 || rr > tolerance; ++iteration) {
    double pq = 0;
#pragma omp parallel for reduction(+ : pq)
    for (std::size_t row = 0; row < n; ++row) {
      double sum = 0;
      for (unsigned entry = starts[row]; entry < starts[row + 1]; ++entry) {
        sum += values[entry] * p[columns[entry]];
      }
      q[row] = sum;
      pq += p[row] * sum;
    }
    const double alpha = rr / pq;
    double next = 0;
#pragma omp parallel for simd reduction(+ : next)
    for (std::size_t i = 0; i < n; ++i) {
      r[i] -= alpha * q[i];
      next += r[i] * r[i];
    }
    const double beta = next / rr;
#pragma omp parallel for simd
    for (std::size_t i = 0; i < n; ++i) {
      x[i] += alpha * p[i];
      p[i] = r[i] + beta * p[i];
    }
    rr = next;
  }
  return x;
}

}  // namespace
}  // namespace conjugate_gradient

int main() {
  const conjugate_gradient::Problem problem{17};
  return problem.report(
      conjugate_gradient::solve(problem.starts.data(), problem.columns.data(), problem.values.data(), problem.b));
}
