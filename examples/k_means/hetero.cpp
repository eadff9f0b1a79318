// Finds a picture's palette by k-means.
#include <hetero/auto.hpp>

#include "kernels.hpp"

namespace k_means {
namespace {

std::vector<float> solve(hetero::CommandList<>& list, const hetero::Buffer<Pixel>& pixels,
                         const std::vector<float>& guess) {
  hetero::Buffer palette{list, guess};
  hetero::Buffer<unsigned> labels{list.device(), pixels.size()};
  hetero::Buffer<std::uint64_t> sums{list.device(), 4UL * colours};
  for (int round = 0; round < rounds; ++round) {
    list.launch(pixels.size(), label, pixels, palette, labels);
    list.launch(pixels.size(), gather, pixels, labels, sums);
    list.launch({channels, colours}, average, sums, palette);
  }
  return list.read(palette);
}

}  // namespace
}  // namespace k_means

int main() {
  const k_means::Problem problem{10'000};
  auto list = hetero::Manager{}.device(0).create_command_list();
  return problem.report(k_means::solve(list, {list, problem.pixels}, problem.guess));
}
