// The generic algorithms, views and random numbers on the CPU. The kernel compiler builds this file.
#include <hetero/algorithm.hpp>
#include <hetero/random.hpp>
#include <numeric>

#include "groups.hpp"
#include "on_cpu.hpp"
#include "peers/peers.hpp"
#include "rows.hpp"

namespace bench::algorithm_rows {
namespace {

using hetero::Index;
using peers::Arrays, peers::Library, peers::Task;

constexpr Index size = Arrays::size;

struct Data : OnCpu {
  Data() {
    const auto bits = random_values<std::uint32_t>(size);
    for (std::uint32_t i = 0; i < size; ++i) {
      x[i] = static_cast<float>(bits[i] % 16) - (i % 2 == 0 ? 8.F : 7.F);
      sorted[i] = static_cast<float>(((i % (size / 2)) * 2) + (bits[i] >> 31U));
      permutation[i] = static_cast<std::uint32_t>((Index{i} * 2'654'435'761U) % size);
      keys[i] = offsets[i / 100] = i / 100 * 100;
    }
    offsets[Arrays::runs] = size;
  }

  template <class T>
  hetero::HostBuffer<T> make(Index elements = size) {
    return {list.device(), elements};
  }

  /// Of all the results.
  std::size_t digest() const {
    const auto of = [](const auto& all) {
      return std::hash<std::string_view>{}({reinterpret_cast<const char*>(all.data()), all.size_bytes()});
    };
    return of(out) + (3 * of(numbers)) + (5 * of(count)) + (7 * of(total));
  }

  hetero::HostBuffer<float> x = make<float>(), sorted = make<float>(), out = make<float>();
  hetero::HostBuffer<std::uint32_t> permutation = make<std::uint32_t>(), keys = make<std::uint32_t>(),
                                    numbers = make<std::uint32_t>(), offsets = make<std::uint32_t>(Arrays::runs + 1);
  hetero::HostBuffer<std::uint64_t> count = make<std::uint64_t>(1);
  hetero::HostBuffer<double> total = make<double>(1);
};

/// With a `target` of 1 the peers are the parallel libraries, and otherwise a serial loop.
void beside_libraries(benchmark::State& state, Task task, void (*ours)(Data&), double target) {
  Data d;
  const Arrays arrays{d.x.data(),   d.sorted.data(),  d.permutation.data(), d.keys.data(), d.offsets.data(),
                      d.out.data(), d.numbers.data(), d.count.data(),       d.total.data()};
  const auto reset = [&] {
    std::ranges::fill(d.out, 0);
    std::ranges::fill(d.numbers, 0);
    d.total[0] = 0;
    d.count[0] = 0;
  };
  reset();
  peers::run(Library::serial, task, arrays);
  Comparison comparison{.target = target,
                        .of_every_peer = true,
                        .reset = reset,
                        .check = [&, expected = d.digest()](std::size_t /*times*/) { return d.digest() == expected; },
                        .sides = {d.ours([&] { ours(d); })}};
  for (const auto& [name, library] :
       {std::pair{"a loop", Library::serial}, {"std on TBB", Library::standard}, {"Thrust", Library::thrust}}) {
    if ((library == Library::serial) == (target != 1) && peers::run(library, task, arrays)) {
      comparison.sides.push_back(side(name, [&, chosen = library] { peers::run(chosen, task, arrays); }));
    }
  }
  compare(state, comparison);
}

void top_k(benchmark::State& state) {
  OnCpu cpu;
  const auto values = cpu.buffer(random_values<float>(size));
  std::vector<float> expected(100);
  std::ranges::partial_sort_copy(values, expected, std::greater<>{});
  auto out = cpu.buffer(expected);
  compare(state, {.target = 1,
                  .times = 2,
                  .reset = [&] { std::ranges::fill(out, 0); },
                  .check = [&](std::size_t /*times*/) { return std::ranges::equal(out, expected); },
                  .sides = {cpu.ours([&] { hetero::top_k(cpu.list, out, values); }),
                            side("OpenMP", [&] { peers::top_k(values, out.data(), out.size()); })}});
}

void records(benchmark::State& state, bool by_key) {
  using peers::Record;
  OnCpu cpu;
  std::vector<Record> input;
  std::ranges::transform(random_values<std::uint64_t>(4 * mib), std::back_inserter(input),
                         [](std::uint64_t key) { return Record{key, {~key, key, 1}}; });
  auto expected = input;
  peers::Sorts<Record>::with_ips4o(expected.data(), expected.data() + expected.size());
  auto data = cpu.buffer(input);
  compare(state, {.target = by_key ? 1.3 : 0.8,
                  .spoils_input = true,
                  .reset = [&] { std::ranges::copy(input, data.begin()); },
                  .check = [&](std::size_t /*times*/) { return std::ranges::equal(data, expected); },
                  .sides = {cpu.ours([&] {
                              by_key ? hetero::sort_by(cpu.list, data, [](const Record& one) { return one.key; })
                                     : hetero::sort(cpu.list, data);
                            }),
                            side("IPS4o", [&] { peers::Sorts<Record>::with_ips4o(data.begin(), data.end()); })}});
}

void deviates(benchmark::State& state) {
  OnCpu cpu;
  auto out = cpu.buffer(std::vector<float>(4 * mib));
  const auto draw = [](Index i, float* all) {
    hetero::Random random{1, i};
    all[i] = hetero::normal<float>(random);
  };
  const auto has_variance_1 = [&](std::size_t /*times*/) {
    return std::abs((std::inner_product(out.begin(), out.end(), out.begin(), 0.0) / static_cast<double>(out.size())) -
                    1) < 0.01;
  };
  compare(state, {.target = 3,
                  .reset = [&] { std::ranges::fill(out, 0); },
                  .check = has_variance_1,
                  .sides = {cpu.ours([&] { cpu.list.launch(out.size(), draw, out); }),
                            side("OpenMP", [&] { peers::normal_deviates(out); })}});
}

/// `Number` is the type of the indices.
template <class Number>
void stencil(benchmark::State& state) {
  OnCpu cpu;
  const auto n = opaque(Number{64});
  const auto from = cpu.buffer(random_values<float>(64UL * 64 * 64, 100));
  auto to = cpu.buffer(std::vector<float>(from.size()));
  const auto launch = [&](auto in, auto out) {
    cpu.list.launch({n - 2, n - 2, n - 2}, [=](hetero::Index3 i) {
      const auto x = static_cast<Number>(i.x + 1), y = static_cast<Number>(i.y + 1), z = static_cast<Number>(i.z + 1);
      out(x, y, z) =
          in(x - 1, y, z) + in(x + 1, y, z) + in(x, y - 1, z) + in(x, y + 1, z) + in(x, y, z - 1) + in(x, y, z + 1);
    });
  };
  const auto through = [n](auto* data) {
    return [=](Number x, Number y, Number z) -> auto& { return data[x + (n * (y + (n * z)))]; };
  };
  const Side pointers = cpu.ours([&] { launch(through(from.data()), through(to.data())); });
  pointers.run(1);
  compare(state, {.target = 1,
                  .times = 200,
                  .reset = [&] { std::ranges::fill(to, 0); },
                  .check = [&, expected = std::vector(to.begin(), to.end())](
                               std::size_t /*times*/) { return std::ranges::equal(to, expected); },
                  .sides = {cpu.ours([&] { launch(hetero::View{from, n, n, n}, hetero::View{to, n, n, n}); }),
                            {"pointers", pointers.run}}});
}

}  // namespace
}  // namespace bench::algorithm_rows

void bench::add_algorithm_rows() {
  using namespace algorithm_rows;
  const auto add = [](const std::string& name, const auto& body) {
    add_plain_row("algorithm/" + name, body, sweep_rounds);
  };
  const auto task = [&](const char* name, Task which, void (*ours)(Data&), double target = 1) {
    add(name, [=](benchmark::State& state) { beside_libraries(state, which, ours, target); });
  };
  static constexpr auto positive = [](float value) { return value >= 0; };
  task("iota", Task::iota, [](Data& d) { hetero::iota(d.list, d.numbers); });
  task("transform", Task::transform,
       [](Data& d) { hetero::transform(d.list, d.out, d.x, [](float value) { return (2 * value) + 1; }); });
  task("gather", Task::gather, [](Data& d) { hetero::gather(d.list, d.out, d.x, d.permutation); });
  task("scatter", Task::scatter, [](Data& d) { hetero::scatter(d.list, d.out, d.x, d.permutation); });
  task("reduce into a double", Task::reduce, [](Data& d) { hetero::reduce(d.list, d.total, d.x); });
  task("count_if", Task::count_if, [](Data& d) { hetero::count_if(d.list, d.count, d.x, positive); });
  task("min_element", Task::min_element, [](Data& d) { hetero::min_element(d.list, d.count, d.x); });
  task("scan of floats", Task::scan, [](Data& d) { hetero::inclusive_scan(d.list, d.out, d.x); }, 1.3);
  task("scan for the greatest", Task::max_scan,
       [](Data& d) { hetero::inclusive_scan(d.list, d.out, d.x, std::ranges::max); });
  task("copy_if", Task::copy_if, [](Data& d) { hetero::copy_if(d.list, d.out, d.count, d.x, positive); });
  task("partition", Task::partition, [](Data& d) { hetero::partition(d.list, d.out, d.count, d.x, positive); });
  task("unique", Task::unique, [](Data& d) { hetero::unique(d.list, d.out, d.count, d.x); });
  task("merge", Task::merge,
       [](Data& d) { hetero::merge(d.list, d.out, d.sorted.subspan(0, size / 2), d.sorted.subspan(size / 2)); });
  task("lower_bound", Task::lower_bound, [](Data& d) {
    hetero::lower_bound(d.list, d.numbers.subspan(0, Arrays::needles), d.keys,
                        d.permutation.subspan(0, Arrays::needles));
  });
  task(
      "reduce_by_key", Task::reduce_by_key,
      [](Data& d) { hetero::reduce_by_key(d.list, d.numbers, d.out, d.count, d.keys, d.x); }, 1.3);
  task("segmented_reduce", Task::segmented_reduce,
       [](Data& d) { hetero::segmented_reduce(d.list, d.out.subspan(0, Arrays::runs), d.x, d.offsets); });
  add("top 100", top_k);
  add("sort 4 Mi records by a comparator", [](auto& state) { records(state, false); });
  add("sort 4 Mi records by a key", [](auto& state) { records(state, true); });
  add("normal deviates", deviates);
  add("a stencil through views, with int", stencil<int>);
  add("a stencil through views, with Index", stencil<Index>);
}
