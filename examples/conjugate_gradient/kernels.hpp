#pragma once

#include <hetero/kernel.hpp>

namespace conjugate_gradient {

HETERO_KERNEL(multiply, hetero::Index row, const unsigned* starts, const unsigned* columns, const double* values,
              const double* p, double* q, hetero::Sum<double>& pq) {
  double sum = 0;
  for (unsigned entry = starts[row]; entry < starts[row + 1]; ++entry) {
    sum += values[entry] * p[columns[entry]];
  }
  q[row] = sum;
  pq += p[row] * sum;
}

HETERO_KERNEL(descend, hetero::Index i, const double* rr, const double* pq, const double* q, double* r,
              hetero::Sum<double>& next) {
  r[i] -= *rr / *pq * q[i];
  next += r[i] * r[i];
}

HETERO_KERNEL(turn, hetero::Index i, const double* rr, const double* pq, const double* next, const double* r, double* p,
              double* x) {
  x[i] += *rr / *pq * p[i];
  p[i] = r[i] + *next / *rr * p[i];
}

}  // namespace conjugate_gradient
