// Ranks with stores of 256 KiB smooth an array of 64 MiB. Each works on one tile while the next is fetched and the last
// is written back. The result is checked against a plain loop.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>
#include <hetero/dma.hpp>
#include <span>
#include <thread>
#include <vector>

namespace {

namespace dma = hetero::dma;

constexpr std::size_t ranks = 4;
constexpr std::size_t store_bytes = std::size_t{256} * 1024;
constexpr std::size_t points = std::size_t{16} * 1024 * 1024;
constexpr std::size_t tile = store_bytes / sizeof(float) / 4 - 2;  // two tiles in and two out, with their halos

float smooth(float left, float middle, float right) { return (left + 2 * middle + right) / 4; }

/// `input` has one more point than `output` at each end.
void run_rank(const dma::Domain& domain, std::size_t rank, dma::EffectiveAddress input, dma::EffectiveAddress output) {
  const auto quarter = [&](std::size_t index, std::size_t count) {
    return dma::store<float>(domain, rank, dma::LocalAddress{index * store_bytes / 4}, count);
  };
  const std::size_t end = points * (rank + 1) / ranks;
  const auto length_at = [&](std::size_t first) { return std::min(tile, end - first); };
  auto endpoint = domain.create_endpoint();
  std::array<hetero::Event, 2> fetched;
  std::array<hetero::Event, 2> written;

  std::size_t first = points * rank / ranks;
  fetched[0] = endpoint.iget(quarter(0, length_at(first) + 2), input + first * sizeof(float));
  for (std::size_t side = 0; first < end; first += tile, side = 1 - side) {
    if (const std::size_t next = first + tile; next < end) {
      fetched[1 - side] = endpoint.iget(quarter(1 - side, length_at(next) + 2), input + next * sizeof(float));
    }
    hetero::wait_all({fetched[side], written[side]});
    const std::span<const float> in = quarter(side, length_at(first) + 2);
    const std::span<float> out = quarter(2 + side, length_at(first));
    for (std::size_t i = 0; i < out.size(); ++i) {
      out[i] = smooth(in[i], in[i + 1], in[i + 2]);
    }
    written[side] = endpoint.iput(output + first * sizeof(float), out);
  }
  endpoint.quiet();
}

}  // namespace

int main() {
  std::vector<float> input(points + 2);
  std::vector<float> output(points);
  for (std::size_t i = 0; i < input.size(); ++i) {
    input[i] = static_cast<float>(i * i % 1009);
  }

  const hetero::Manager<hetero::Cpu> manager;
  const dma::Domain domain{manager.device(0), {.ranks = ranks, .store_bytes = store_bytes}};
  const dma::Mapping from = domain.map(input, {.write = false});
  const dma::Mapping to = domain.map(output);
  {
    std::array<std::jthread, ranks> threads;
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      threads[rank] = std::jthread{run_rank, domain, rank, from.address(), to.address()};
    }
  }

  std::size_t wrong = 0;
  for (std::size_t i = 0; i < points; ++i) {
    wrong += output[i] != smooth(input[i], input[i + 1], input[i + 2]) ? 1U : 0U;
  }
  std::printf("%zu points, %zu wrong\n", points, wrong);
  return wrong == 0 ? 0 : 1;
}
