// One Manager with the devices of every backend.
#include <hetero/algorithm.hpp>
#include <hetero/auto.hpp>
#include <hetero/dma.hpp>
#include <numeric>

#include "backends/auto/kernels.hpp"
#include "backends/cuda/posed.hpp"
#include "backends/level_zero/posed.hpp"
#include "kernel/kernels.hpp"
#include "support/environment.hpp"

namespace test {
namespace {

struct Machine {
  Posing level_zero{{.machine = "1.3 npu / 1.3 tgllp dg2"}};
  on_cuda::Posing cuda{{.machine = "gpu"}};
};

std::vector<std::string> names_in(const hetero::Manager<>& manager) {
  std::vector<std::string> names;
  for (const hetero::Device<>& device : manager.devices()) {
    const bool cpu = device.properties().type == hetero::DeviceType::cpu;
    names.push_back(!cpu                                              ? device.properties().name
                    : device.properties().name.starts_with("Checked") ? "checked"
                                                                      : "cpu");
  }
  return names;
}

using Names = std::vector<std::string>;

}  // namespace

TEST_CASE("Auto has the discrete GPUs, the integrated ones, and the CPU; and a name narrows it") {
  const Machine machine;
  const hetero::Manager manager;
  CHECK(names_in(manager) == Names{"Software gpu", "Software dg2", "Software tgllp", "cpu"});
  CHECK(manager.drivers()[0].name() == "CUDA 12.4");
  CHECK(names_in(hetero::Manager{{.backend = "CUDA"}}) == Names{"Software gpu"});
  CHECK(names_in(hetero::Manager{{.backend = "level_zero"}}).size() == 3);
  CHECK(names_in(hetero::Manager{{.backend = "checked"}}) == Names{"checked"});
  expect_error(Errc::invalid_argument, {"cpu, cuda, level_zero, checked"}, [] { hetero::Manager{{.backend = "gpu"}}; });
}

TEST_CASE("Auto follows HETERO_BACKEND, and hides a missing GPU but not a broken one") {
  const Posing level_zero{{.machine = "1.3"}};
  {
    const on_cuda::Posing none{{.machine = ""}};
    CHECK(names_in(hetero::Manager{}) == Names{"cpu"});
    const ScopedVariable narrowed{"HETERO_BACKEND", "cuda"};
    expect_error(Errc::no_device, {"no GPU is visible"}, [] { hetero::Manager{}; });
  }
  const on_cuda::Posing broken;
  soft_cuda::fail("cuInit", soft_cuda::Result::system_not_ready);
  expect_error(Errc::system, {"cuInit returned 802"}, [] { hetero::Manager{}; });
  soft_cuda::fail("cuDeviceGetName", soft_cuda::Result::launch_out_of_resources);
  expect_error(Errc::system, {"cuDeviceGetName"}, [] { hetero::Manager{}; });
}

TEST_CASE("any list of Auto copies and fills between any two devices") {
  const Machine machine;
  const hetero::Manager manager;
  const auto values = random_values<std::uint32_t>(GENERATE(5U, 1'100'000U));
  for (const hetero::Device<>& runner : manager.devices()) {
    auto list = runner.create_command_list();
    for (const hetero::Device<>& source : manager.devices()) {
      for (const hetero::Device<>& destination : manager.devices()) {
        INFO(runner.index() << " copies from " << source.index() << " to " << destination.index());
        hetero::Buffer<std::uint32_t> from{source, values.size()};
        hetero::Buffer<std::uint32_t> to{destination, values.size()};
        hetero::SharedBuffer<std::uint32_t> shared{source, 2};
        hetero::HostBuffer<std::uint32_t> pinned{destination, 2};
        list.copy(from, values);
        list.copy(to, from);
        CHECK(same(list.read(to), values));
        list.fill(to.subspan(1, 1), 7);
        list.copy(shared, to.subspan(0, 2));
        list.copy(pinned, shared);
        CHECK(list.read(pinned) == Words{values[0], 7});
        const std::span plain{to.data(), 2};
        list.fill(plain, 8);
        CHECK(list.read(plain) == Words{8, 8});
        list.copy(pinned, plain);
        CHECK(list.read(pinned) == Words{8, 8});
      }
    }
  }
}

TEST_CASE("one job is split over every device, with events and a counter between them") {
  const Machine machine;
  const hetero::Manager manager;
  constexpr std::size_t share = 1000;
  Words values(share * manager.device_count());
  std::iota(values.begin(), values.end(), 0U);
  const hetero::Counter done{manager.device(1)};
  std::vector<hetero::CommandList<>> lists;
  hetero::Event previous;
  for (const hetero::Device<>& device : manager.devices()) {
    hetero::CommandList<>& list = lists.emplace_back(device.create_command_list());
    const std::span part = std::span{values}.subspan(device.index() * share, share);
    hetero::Buffer own{list, part};
    list.wait(previous);
    list.launch(share, portable::affine, 3U, 1U, own);
    previous = list.record_event();
    list.copy(part, own);
    list.signal(hetero::add_to(done, 1));
  }
  done.at_least(lists.size()).wait();
  CHECK(std::ranges::all_of(values, [next = 0U](std::uint32_t value) mutable { return value == 3 * next++ + 1; }));
}

TEST_CASE("a kernel is refused the memory of a device of another backend") {
  const Machine machine;
  const hetero::Manager manager;
  for (const hetero::Device<>& runner : manager.devices()) {
    auto list = runner.create_command_list();
    for (const hetero::Device<>& owner : manager.devices()) {
      hetero::Buffer<std::uint32_t> values{owner, 1};
      if (owner.index() != runner.index()) {
        expect_error(Errc::invalid_argument, {"cannot"}, [&] { list.launch(1, portable::affine, 1U, 1U, values); });
      }
    }
  }
}

TEST_CASE("a GPU takes atomics on host memory only if it has them") {
  const auto [cuda, level_zero, has_them] = GENERATE(table<const char*, const char*, bool>(
      {{"gpu", "1.3", false}, {"gpu host-atomics", "1.3", true}, {"", "1.3 dg2", false}, {"", "1.3 tgllp", true}}));
  CAPTURE(cuda, level_zero);
  const Posing intel{{.machine = level_zero}};
  const on_cuda::Posing nvidia{{.machine = cuda}};
  auto list = hetero::Manager{}.device(0).create_command_list();
  hetero::HostBuffer<int> in{list.device(), 3};
  hetero::HostBuffer<int> out{list.device(), 3};
  hetero::HostBuffer<int> pinned{list.device(), 1};
  hetero::SharedBuffer<int> shared{list.device(), 1};
  hetero::Buffer<int> on_device{list.device(), 1};
  std::ranges::copy(Ints{2, 7, 4}, in.begin());
  const auto count_in = [&](auto& memory, auto&& argument) {
    list.fill(memory, 0);
    list.fill(out, 0);
    list.launch(1, keep_odd, in, out, argument);
    CHECK(list.read(memory, 0) == 1);
    CHECK(out[0] == 7);
  };
  count_in(on_device, on_device);
  count_in(shared, shared);
  if (has_them) {
    count_in(pinned, pinned);
    count_in(pinned, pinned.data());
  } else {
    const std::initializer_list<std::string_view> words{"argument 2 of keep_odd", "host memory", "atomics"};
    expect_error(Errc::unsupported, words, [&] { count_in(pinned, pinned); });
    expect_error(Errc::unsupported, words, [&] { count_in(pinned, pinned.data()); });
  }
}

TEST_CASE("shared memory that is pinned has no more atomics than other host memory") {
  on_cuda::Posed posed{{.machine = "wsl"}};
  hetero::Buffer<int> values{posed.device, 1};
  hetero::SharedBuffer<int> count{posed.device, 1};
  expect_error(Errc::unsupported, {"atomics"}, [&] { posed.list.launch(1, keep_odd, values, values, count); });
}

TEST_CASE("histograms and algorithms give their results in host memory that has no atomics") {
  const Posing level_zero{{.machine = "1.3 dg2"}};
  const on_cuda::Posing cuda{{.machine = "gpu"}};
  auto list = hetero::Manager{{.backend = GENERATE("cuda", "level_zero", "checked")}}.device(0).create_command_list();
  // The second has too many bins for a group, or a thread, to keep a copy.
  for (const std::size_t size : {3U, 5000U}) {
    hetero::HostBuffer<int> bins{list.device(), size};
    list.fill(bins, -1);
    list.launch(2 * size, count_remainders, size, bins);
    CHECK(all_are(list.read(bins), 2));
    hetero::inclusive_scan(list, bins, bins);
    CHECK(list.read(bins, size - 1) == static_cast<int>(2 * size));
  }
  hetero::HostBuffer<int> keys{list.device(), 3};
  std::ranges::copy(Ints{3, 1, 2}, keys.begin());
  hetero::sort(list, keys);
  CHECK(list.read(keys) == Ints{1, 2, 3});
}

TEST_CASE("a transfer of one device's domain takes another backend's buffers") {
  const Machine machine;
  const hetero::Manager manager;
  for (const hetero::Device<>& home : manager.devices()) {
    const hetero::dma::Domain domain{home, {.store_bytes = 8, .device_stores = true}};
    auto endpoint = domain.create_endpoint();
    auto list = manager.device((home.index() + 1) % manager.device_count()).create_command_list();
    hetero::Buffer<int> values{list.device(), 4};
    list.fill(values, 0);
    list.fill(values.subspan(0, 2), 6);
    list.synchronize();
    endpoint.put(domain.effective(0, {}), values.subspan(0, 2));
    endpoint.get(values.subspan(2), domain.effective(0, {}));
    CHECK(list.read(values) == Ints(4, 6));
  }
}

}  // namespace test
