// Built with flags that allow other bits. Exits with 0 if the kernels of flags.hpp take no such liberty on the CPU.
#include "kernelc/flags.hpp"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <hetero/hetero.hpp>
#include <vector>

int main() {
  using namespace test;
  // The square of the first is 1 + 2^-11 + 2^-24, whose last part is lost unless a sum is fused with it.
  const std::vector in(100, Inputs{1 + 0x1p-12F, -1 - 0x1p-11F, 0x1p40F, 0x1p-126F, 7});
  std::vector<float> out((in.size() * results_each) + 1, 1);
  auto list = hetero::Manager<hetero::Cpu>{}.device(0).create_command_list();
#if defined(WITH_LAMBDA)
  list.launch(
      in.size(), [](hetero::Index i, const Inputs* from, float* to) { round_each(from[i], to + (i * results_each)); },
      in, out);
#else
  list.launch(in.size(), listed_rounding, in, out);
#endif
  list.launch(in.size(), listed_sum, in, std::span{out}.last(1));
  list.synchronize();
  const auto wrong = std::ranges::find_if(out, [](float value) { return std::bit_cast<unsigned>(value) != 0; });
  if (wrong != out.end()) {
    std::printf("result %td is %a\n", wrong - out.begin(), static_cast<double>(*wrong));
  }
  return wrong == out.end() ? 0 : 1;
}
