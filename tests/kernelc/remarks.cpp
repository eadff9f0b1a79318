// remarks.sh compiles this, and never runs it.
#include <algorithm>
#include <array>
#include <cassert>
#include <complex>
#include <cstdio>
#include <hetero/hetero.hpp>
#include <hetero/kernel.hpp>

// NOLINTBEGIN(misc-use-internal-linkage): the compiler would drop a function that nothing can call
using hetero::Index;

struct Body {
  float x, y, z;
};

struct Data {
  float* x;
  float* y;
  double* wide;
  std::complex<float>* z;
  Body* bodies;
  int* numbers;
  std::span<float> total;
  std::span<int> bins;
  int n;
};

// clang-format off
void launch_all(hetero::CommandList<hetero::Cpu>& list, const Data d) {
  const auto n = static_cast<Index>(d.n);
  list.launch(n, [d](Index i) { d.y[i] = d.x[i] > 1 ? (2 * d.x[i]) + 1 : d.x[i] * d.x[i]; });  // remark: is vectorised
  list.launch(n, [d](Index i) { d.wide[i] = std::erfc(d.wide[i]) + std::sin(d.wide[i]); });  // remark: is vectorised
  list.launch(n, [d](Index i) { d.z[i] = std::exp(d.z[i]) * d.z[i]; });  // remark: is vectorised
  list.launch(n, [d](Index i) { const int at = static_cast<int>(i); d.y[at] = d.x[(at + 1) % d.n] - d.x[std::max(at - 1, 0)]; });  // remark: is vectorised
  list.launch(n, [d](Index i) { d.y[i] = 2 * d.x[d.numbers[i]]; });  // remark: is vectorised
  list.launch(n, [d](Index i) { if (d.x[i] < 0) { return; } assert(d.x[i] < 9); d.y[i] = std::sqrt(d.x[i]); });  // remark: is vectorised
  list.launch(n, [d](Index i) { const Body body = d.bodies[i]; d.y[i] = std::sqrt((body.x * body.x) + (body.y * body.y) + (body.z * body.z)); });  // remark: is vectorised
  list.launch(n, [d](Index i) { float sum = 0; for (int k = 0; k < d.n; ++k) { sum += 1 / (d.bodies[k].x - d.x[i]); } d.y[i] = sum; });  // remark: is vectorised
  list.launch(n, [d](Index i) { int k = 0; for (float z = 0; k < d.n && z < 4; ++k) { z = (z * z) + d.x[i]; } d.numbers[i] = k; });  // remark: is vectorised
  list.launch(n, [d](Index i, hetero::Max<float>& most) { most.combine(std::exp(d.x[i])); }, d.total);  // remark: is vectorised
  list.launch(n, [d](Index i, hetero::Histogram<int>& bins) { bins.add(static_cast<int>(std::pow(d.x[i], d.y[i]))); }, d.bins);  // remark: is vectorised
  list.launch(n, [d](Index i) { hetero::atomic_add(d.y, std::tanh(d.x[i])); });  // remark: is vectorised
  list.launch(n, [d](Index i, std::array<float, 64> terms) { for (int k = 0; k < d.n; ++k) { d.y[i] += *std::next(terms.begin(), k) * d.x[i]; } }, std::array<float, 64>{});  // remark: is vectorised
  list.launch(n, [d](hetero::Group<Index> group, hetero::Sum<float>& sum) {
    group.for_each({d.n, 8}, [&](hetero::Index2 i) { sum += d.x[group.index + i.x] * d.y[i.y]; });  // remark: is vectorised
    sum += group.sum(d.n, [&](Index i) { return std::log(d.x[i]); });  // remark: is vectorised
  }, d.total);

  list.launch(n, [d](Index i) { std::printf("%d", d.numbers[i]); });  // remark: is not vectorised for .*: it calls printf
  list.launch(n, [d](Index i) { hetero::atomic_add(d.numbers, d.numbers[i]); });  // remark: would be slower: .* atomics
  list.launch(n, [d, n](Index i) { for (Index k = 0; k < n; ++k) { d.y[(i * n) + k] = d.x[(i * n) + k]; } });  // remark: not consecutive
  list.launch(n, [d](Index i) { while (hetero::atomic_exchange(d.numbers, 1) != 0) {} d.y[i] = 1; });  // remark: may wait for another item
  list.launch(n, [d](Index i) { d.y[i] = static_cast<float>(std::getchar()); });  // remark: no device could run it: it calls get
}
// clang-format on
// NOLINTEND(misc-use-internal-linkage)
