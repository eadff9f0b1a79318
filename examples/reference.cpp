// The snippets of docs/core.md, docs/kernels.md, docs/compute.md and docs/algorithms.md, each with a check of its
// result.
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <hetero/algorithm.hpp>
#include <hetero/auto.hpp>
#include <memory_resource>
#include <numeric>
#include <span>
#include <vector>

namespace {

using namespace std::chrono_literals;
using Device = hetero::Device<>;

bool devices() {
  const hetero::Manager manager{{.memory_limit = 1U << 30U, .workers = 2}};
  for (const hetero::Device<>& device : manager.devices()) {
    std::printf("%zu: %s\n", device.index(), device.properties().name.c_str());
  }
  hetero::CommandList<> list = manager.device(0).create_command_list();
  return list.device().memory_stats().capacity == 1U << 30U;
}

bool lifetimes(const Device& device) {
  auto list = device.create_command_list();
  hetero::HostBuffer<int> result{device, 100};
  {
    hetero::Buffer<int> temporary{device, 100};
    list.fill(temporary, 7);
    list.copy(result, temporary);
  }  // this does not wait, and the two commands keep the memory
  list.synchronize();
  return result[99] == 7;
}

bool atomics(const Device& device) {
  auto list = device.create_command_list();
  hetero::Buffer taken{list, std::vector{0U}};
  hetero::Buffer<hetero::Index> squares{device, 100};
  const auto collect = [](hetero::Index i, unsigned* count, hetero::Index* found) {
    if (const float root = std::sqrt(static_cast<float>(i)); root == std::floor(root)) {
      found[hetero::atomic_add(count, 1U)] = i;
    }
  };
  list.launch(100, collect, taken, squares);
  return list.read(taken, 0) == 10;
}

struct Box {
  int low = 1;  // as the default is empty, no values give an empty box
  int high = 0;
};

struct Join {
  Box operator()(Box a, Box b) const { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }
};

bool reducers(const Device& device) {
  auto list = device.create_command_list();
  hetero::Buffer values{list, std::vector{3, 1, 4, 1, 5}};

  hetero::Buffer<Box> box{device, 1};
  hetero::Buffer<unsigned> bins{device, 10};  // the launch clears them
  const auto survey = [](hetero::Index i, const int* all, hetero::Reduce<Box, Join>& bounds,
                         hetero::Histogram<unsigned>& counts) {
    bounds.combine({all[i], all[i]});
    counts.add(static_cast<hetero::Index>(all[i]));
  };
  list.launch(values.size(), survey, values, box, bins);
  return list.read(box, 0).high == 5 && list.read(bins, 1) == 2;
}

bool halos(const Device& device) {
  constexpr int n = 1000;
  auto list = device.create_command_list();
  hetero::Buffer in{list, std::vector(n, 3.0f)};
  hetero::Buffer<float> out{device, n};

  using Tile = std::array<float, 256 + 2>;
  const auto smooth = [](hetero::Group<hetero::Index, Tile> group, const float* from, float* to) {
    float* tile = group.local().data();
    const int first = static_cast<int>(group.index) * 256;  // signed, as the halo starts before it
    const int length = std::min(256, n - first);
    group.for_each(length + 2,
                   [&](hetero::Index i) { tile[i] = from[std::clamp(first + static_cast<int>(i) - 1, 0, n - 1)]; });
    group.for_each(length, [&](hetero::Index i) { (to + first)[i] = (tile[i] + tile[i + 1] + tile[i + 2]) / 3; });
  };
  list.launch((n + 255) / 256, smooth, in, out);
  return list.read(out) == std::vector(n, 3.0f);
}

bool algorithms(const Device& device) {
  auto list = device.create_command_list();
  hetero::Buffer values{list, std::vector{3, 1, 4, 1, 5}};
  hetero::Buffer<int> out{device, 5};
  hetero::Buffer<std::uint64_t> count{device, 1};

  hetero::transform(list, out, values, [](int x) { return 10 * x; });  // 30 10 40 10 50
  hetero::iota(list, out, 1);                                          // 1 2 3 4 5
  bool right = list.read(out) == std::vector{1, 2, 3, 4, 5};

  hetero::inclusive_scan(list, out, values);  // 3 4 8 9 14
  right = right && list.read(out, 4) == 14;

  hetero::copy_if(list, out, count, values, [](int x) { return x > 2; });  // 3 4 5, and a count of 3
  right = right && list.read(count, 0) == 3 && list.read(out, 1) == 4;

  hetero::sort(list, values, std::greater<>{});  // 5 4 3 1 1
  return right && list.read(values) == std::vector{5, 4, 3, 1, 1};
}

bool memory(const Device& device) {
  auto list = device.create_command_list();

  hetero::Buffer<int> values{device, 100};                           // device memory
  hetero::HostBuffer<int> pinned{device, 100, {.alignment = 4096}};  // a contiguous range
  list.fill(values, 0);
  list.fill(values.subspan(10, 20), 7);
  list.copy(pinned, values);

  hetero::Buffer<std::byte> slab{device, 1200};
  hetero::DeviceSpan<double> prices = hetero::span_cast<double>(slab.subspan(0, 800));
  list.fill(prices, 9.5);

  hetero::PinnedResource resource{device};
  std::pmr::vector<double> result(100, &resource);
  list.copy(result, prices);
  list.synchronize();
  return pinned[29] == 7 && pinned[30] == 0 && result[99] == 9.5;
}

bool tiles(const Device& device) {
  auto list = device.create_command_list();
  std::vector<int> image(std::size_t{640} * 480);
  std::iota(image.begin(), image.end(), 0);

  hetero::SharedBuffer<int> tile{device, 128};
  list.copy(tile, image, {.width = 16, .height = 8, .source = {.offset = 100 * 640 + 32, .row_pitch = 640}});
  list.launch({16, 8}, [](hetero::Index2 i, int* pixels) { pixels[i.y * 16 + i.x] += 1; }, tile);
  const int pixel = list.read(tile, 17);  // waits for the list; list.read(tile) gives a vector
  return pixel == 101 * 640 + 34;
}

bool waiting(const Device& device) {
  hetero::HostBuffer<int> data{device, 1000};
  auto producer = device.create_command_list();
  auto consumer = device.create_command_list();
  int seen = 0;

  hetero::Counter gate{device};
  hetero::Counter done{device};
  producer.wait(gate.at_least(1));  // the list waits; the host does not
  producer.fill(data, 42);
  consumer.wait(producer.record_event());
  consumer.call([&](std::span<const int> all) { seen = all[0]; }, data);
  consumer.signal(hetero::add_to(done, 1));

  gate.set(1);
  const bool finished = done.at_least(1).wait_for(60s);
  return finished && seen == 42;
}

bool replaying(const Device& device) {
  auto list = device.create_command_list();
  hetero::SharedBuffer<int> state{device, 1000};
  list.fill(state, 1);

  const auto twice = [](hetero::Index i, int* values) { values[i] *= 2; };
  auto step = device.record([&](hetero::Recorder<>& r) { r.launch(state.size(), twice, state); });
  const hetero::Timestamp start = list.record_time();
  for (int round = 0; round < 10; ++round) {
    list.replay(step);
  }
  const std::chrono::nanoseconds took = hetero::elapsed(start, list.record_time());
  return state[999] == 1024 && took > 0ns;
}

bool failing(const Device& device) {
  auto list = device.create_command_list();
  int caught = 0;

  try {
    hetero::Buffer<char> too_much{device, std::size_t{1} << 60U};
  } catch (const hetero::Error& error) {  // a mistake: thrown at the call
    caught += error.code() == hetero::Errc::out_of_memory ? 1 : 0;
  }

  hetero::Buffer<float> masses{device, 10};
  list.fill(masses, -1.0f);
  list.launch(masses.size(), [](hetero::Index i, const float* all) { HETERO_ASSERT(all[i] >= 0); }, masses);
  try {
    list.synchronize();
  } catch (const hetero::Error& error) {  // a late failure: rethrown by the wait
    caught += error.code() == hetero::Errc::assertion ? 1 : 0;
  }
  return caught == 2;
}

}  // namespace

int main() {
  const Device device = hetero::Manager{}.device(0);
  return devices() && lifetimes(device) && atomics(device) && reducers(device) && halos(device) && algorithms(device) &&
                 memory(device) && tiles(device) && waiting(device) && replaying(device) && failing(device)
             ? 0
             : 1;
}
