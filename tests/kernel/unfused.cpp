// Built with optimisation, for a processor that has fused multiply-adds. Exits with 0 if a kernel gets none.
#include <hetero/hetero.hpp>
#include <hetero/kernel.hpp>
#include <vector>

namespace {

using hetero::Index;

HETERO_KERNEL(multiply_and_add, Index i, const float* x, float* y) { y[i] += x[i] * x[i]; }

HETERO_KERNEL(add_products, Index i, const float* x, const float* y, hetero::Sum<float>& total) {
  total += y[i];
  total += x[i] * x[i];
}

HETERO_KERNEL(in_steps, hetero::Group<Index> group, const float* x, const float* y, hetero::Sum<float>& total) {
  total += group.sum(1000, [&](Index i) { return y[i] + x[i] * x[i]; });
}

}  // namespace

int main() {
  // The square is 1 + 2^-11 + 2^-24, whose last part is lost unless the addition is fused with it.
  const std::vector<float> x(1000, 1 + 0x1p-12F);
  std::vector<float> y(x.size(), -1 - 0x1p-11F);
  float total = 1;
  float of_groups = 1;
  auto list = hetero::Manager<hetero::Cpu>{}.device(0).create_command_list();
  list.launch(x.size(), add_products, x, y, std::span{&total, 1});
  list.launch(2, in_steps, x, y, std::span{&of_groups, 1});
  list.launch(x.size(), multiply_and_add, x, y);
  list.synchronize();
  return total == 0 && of_groups == 0 && y == std::vector<float>(y.size()) ? 0 : 1;
}
