// Solves a sparse system by conjugate gradients. The scalars stay on the device, so an iteration never waits for the
// host.
#include <hetero/auto.hpp>
#include <numeric>

#include "kernels.hpp"
#include "problem.hpp"

namespace conjugate_gradient {
namespace {

std::vector<double> solve(hetero::CommandList<>& list, const hetero::Buffer<unsigned>& starts,
                          const hetero::Buffer<unsigned>& columns, const hetero::Buffer<double>& values,
                          const std::vector<double>& b) {
  const std::size_t n = b.size();
  const std::vector start{std::inner_product(b.begin(), b.end(), b.begin(), 0.0)};
  hetero::Buffer<double> r{list, b}, p{list, b}, q{list.device(), n}, x{list.device(), n};
  hetero::Buffer<double> rr{list, start}, pq{list, start}, next{list, start};
  list.fill(x, 0);
  for (int iteration = 0; iteration % batch != 0 || list.read(rr, 0) > tolerance; ++iteration) {
    list.launch(n, multiply, starts, columns, values, p, q, pq);
    list.launch(n, descend, rr, pq, q, r, next);
    list.launch(n, turn, rr, pq, next, r, p, x);
    std::swap(rr, next);
  }
  return list.read(x);
}

}  // namespace
}  // namespace conjugate_gradient

int main() {
  const conjugate_gradient::Problem problem{17};
  auto list = hetero::Manager{}.device(0).create_command_list();
  return problem.report(conjugate_gradient::solve(list, {list, problem.starts}, {list, problem.columns},
                                                  {list, problem.values}, problem.b));
}
