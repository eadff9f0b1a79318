// Runs three kernels on every device, times them, and compares their results bit for bit. Usage: demo [SIDE]
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <hetero/auto.hpp>
#include <hetero/random.hpp>
#include <span>
#include <string>
#include <vector>

namespace {

using hetero::Index;

/// Appends work that writes `side` x `side` numbers, and their sum.
using Job = void (*)(hetero::CommandList<>& list, hetero::View<float, 2> out, hetero::Buffer<float>& sum);

/// Branches, and a loop whose length differs from item to item.
void mandelbrot(hetero::CommandList<>& list, hetero::View<float, 2> out, hetero::Buffer<float>& sum) {
  const float step = 3.0f / static_cast<float>(out.extent(0));
  const auto escape = [=](hetero::Index2 i, hetero::Sum<float>& total) {
    const float re = static_cast<float>(i.x) * step - 2;
    const float im = static_cast<float>(i.y) * step - 1.5f;
    int rounds = 0;
    for (float x = 0, y = 0; rounds < 100 && x * x + y * y < 4; ++rounds) {
      const float next = x * x - y * y + re;
      y = 2 * x * y + im;
      x = next;
    }
    total += out[i] = static_cast<float>(rounds);
  };
  list.launch(out.extents(), escape, sum);
}

/// Random numbers and an exponential.
void prices(hetero::CommandList<>& list, hetero::View<float, 2> out, hetero::Buffer<float>& sum) {
  const auto simulate = [=](Index path, hetero::Sum<float>& total) {
    hetero::Random random{7, path};
    const float price = 100 * std::exp(0.03f + 0.2f * hetero::normal<float>(random));
    total += out.data_handle()[path] = std::max(price - 105, 0.0f);
  };
  list.launch(out.size(), simulate, sum);
}

/// Square roots and sines.
void ripples(hetero::CommandList<>& list, hetero::View<float, 2> out, hetero::Buffer<float>& sum) {
  const auto height = [=](hetero::Index2 i, hetero::Sum<float>& total) {
    const auto x = static_cast<float>(i.x + 1);
    const auto y = static_cast<float>(i.y + 1);
    const float distance = std::sqrt(x * x + y * y);
    total += out[i] = std::sin(distance / 8) / distance;
  };
  list.launch(out.extents(), height, sum);
}

struct Result {
  std::vector<float> numbers;  // the sum is last
  double seconds = HUGE_VAL;
};

/// The first run builds the kernel on a GPU, so this takes the best of three.
Result run(Job job, const hetero::Device<>& device, Index side) {
  auto list = device.create_command_list();
  hetero::Buffer<float> out{device, side * side};
  hetero::Buffer<float> sum{device, 1};
  Result result;
  for (int round = 0; round < 3; ++round) {
    const auto start = std::chrono::steady_clock::now();
    job(list, hetero::View{out, side, side}, sum);
    list.synchronize();
    result.seconds =
        std::min(result.seconds, std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count());
  }
  result.numbers = list.read(out);
  result.numbers.push_back(list.read(sum, 0));
  return result;
}

}  // namespace

int main(int argc, char** argv) try {
  const Index side = argc > 1 ? std::stoul(argv[1]) : 2048;
  const hetero::Manager manager;
  const hetero::Manager plain{{.backend = "cpu", .workers = 1, .vector_bits = 128}};
  std::vector<std::pair<std::string, hetero::Device<>>> devices;
  for (const auto& device : manager.devices()) {
    const hetero::DeviceProperties& properties = device.properties();
    std::printf("device %zu: %s, %zu compute units, %zu MiB\n", device.index(), properties.name.c_str(),
                properties.compute_units, properties.memory >> 20U);
    devices.emplace_back("device " + std::to_string(device.index()), device);
  }
  devices.emplace_back("1 worker, no AVX", plain.device(0));

  bool all_same = true;
  const std::array<std::pair<const char*, Job>, 3> jobs{
      {{"The Mandelbrot set", mandelbrot}, {"Monte Carlo prices", prices}, {"Ripples", ripples}}};
  for (const auto& [title, job] : jobs) {
    std::printf("\n%s, %zu x %zu items\n", title, side, side);
    std::vector<float> first;
    for (const auto& [name, device] : devices) {
      const auto [numbers, seconds] = run(job, device, side);
      first = first.empty() ? numbers : first;
      const bool same = std::ranges::equal(std::as_bytes(std::span{first}), std::as_bytes(std::span{numbers}));
      std::printf("  %-17s %8.2f ms %8.0f million items/s   sum %.9g%s\n", name.c_str(), seconds * 1e3,
                  static_cast<double>(side * side) / seconds / 1e6, numbers.back(), same ? "" : " OTHER BITS");
      all_same = all_same && same;
    }
  }
  std::puts(all_same ? "\nEvery item and every sum had the same bits on each device." : "\nThe devices disagree.");
  return all_same ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "demo: %s\n", error.what());
  return 1;
}
