// Each algorithm with a user's types and functions, for the vendors' compilers to judge. Nothing runs this.
#include <cstdint>
#include <hetero/algorithm.hpp>
#include <hetero/auto.hpp>
#include <tuple>

struct Particle {
  float mass;
  std::int32_t cell;
  std::uint32_t id;
};

void every_algorithm(hetero::CommandList<>& list, hetero::Buffer<Particle>& particles, hetero::Buffer<float>& floats,
                     hetero::Buffer<std::uint32_t>& numbers, hetero::Buffer<std::uint8_t>& bytes,
                     hetero::Buffer<std::uint64_t>& count) {
  const auto lighter = [](const Particle& a, const Particle& b) { return a.mass < b.mass; };
  const auto heavy = [](const Particle& one) { return one.mass > 1; };
  const auto greater = [](float a, float b) { return a < b ? b : a; };
  hetero::iota(list, bytes, 1);
  hetero::transform(list, floats, particles, [](const Particle& one) { return one.mass; });
  hetero::gather(list, particles, particles, numbers);
  hetero::scatter(list, particles, particles, numbers);
  hetero::lower_bound(list, numbers, particles, particles, lighter);
  hetero::reduce(list, floats, floats, greater);
  hetero::count_if(list, count, floats, [](float value) { return value > 1; });
  hetero::min_element(list, count, particles, lighter);
  hetero::inclusive_scan(list, floats, floats, greater);
  hetero::reduce_by_key(list, numbers, floats, count, numbers, floats, greater);
  hetero::segmented_reduce(list, floats, floats, numbers);
  hetero::copy_if(list, particles, count, particles, heavy);
  hetero::partition(list, particles, count, particles, heavy);
  hetero::unique(list, numbers, count, numbers);
  hetero::sort(list, particles, lighter);
  hetero::sort(list, particles, numbers, lighter);
  hetero::sort_by(list, particles, [](const Particle& one) { return std::tuple{one.cell, one.id}; });
  hetero::top_k(list, particles, particles, lighter);
  hetero::merge(list, particles, particles, particles, lighter);
}
