// For backends whose kernels run on the host, and so can capture and throw.
#include <array>
#include <atomic>
#include <hetero/checked.hpp>
#include <hetero/dma.hpp>
#include <memory>

#include "support/conformance.hpp"

namespace test {

using hetero::Index;

TEST_CASE("a kernel's exception fails its event, and stops the launch", "[host kernels]") {
  Bench bench{{.workers = GENERATE(1U, 4U)}};
  for (const std::size_t size : {1U, 5U, 100'000U}) {
    bench.list.launch(size, [size](Index i) {
      if (i % 1000 == size / 2 % 1000) {
        throw Boom{};
      }
    });
    CHECK_THROWS_AS(bench.list.record_event().wait(), Boom);
    CHECK_THROWS_AS(bench.list.synchronize(), Boom);
    std::atomic<std::size_t> items{0};
    bench.list.launch(size, [&](Index /*i*/) { ++items; });
    bench.list.synchronize();
    CHECK(items == size);
  }
}

TEST_CASE("a kernel reads a store in device memory with a blocking get, even on one worker", "[host kernels]") {
  Bench bench{{.workers = GENERATE(1U, 4U)}};
  const hetero::dma::Domain domain{bench.device, {.ranks = 4, .store_bytes = mib, .device_stores = true}};
  std::atomic<std::uint64_t> sum{0};
  for (std::size_t rank = 0; rank < 4; ++rank) {
    domain.create_endpoint().put(domain.effective(rank, {}), Bytes(mib, 1));
  }
  bench.list.launch(4, [&](Index rank) {
    auto endpoint = domain.create_endpoint();
    Bytes got(mib);
    endpoint.put(domain.effective(rank, {}), std::span{got}.first(8));
    endpoint.get(got, domain.effective(rank, {}));
    sum += static_cast<std::uint64_t>(std::ranges::count(got, 1));
  });
  REQUIRE(bench.list.record_event().wait_for(patience));
  CHECK(sum == 4 * (mib - 8));
}

TEST_CASE("neither an append nor a timed wait runs a kernel", "[host kernels]") {
  Bench bench;
  std::atomic<int> on_caller{0};
  const auto kernel = [&, caller = std::this_thread::get_id()](Index /*i*/) {
    on_caller += std::this_thread::get_id() == caller ? 1 : 0;
  };
  for (std::size_t round = 0; round < 500; ++round) {
    bench.list.launch(1 + round % 2 * 300, kernel);
    REQUIRE(bench.list.record_event().wait_for(std::chrono::hours::max()));
  }
  CHECK(on_caller == 0);
}

TEMPLATE_TEST_CASE("a kernel's closure stays where it is, whatever its size and alignment", "[closures]", hetero::Cpu,
                   hetero::Checked, hetero::Auto) {
  struct alignas(256) Probe {
    void operator()(Index /*i*/) const {
      *sound += self == this && hetero::detail::address_of(this) % 256 == 0 ? 1 : 0;
    }

    explicit Probe(std::atomic<int>& count) : sound{&count} {}
    Probe(Probe&& other) noexcept : sound{other.sound} {}

    std::atomic<int>* sound;
    const Probe* self = this;
  };
  auto list = hetero::Manager<TestType>{}.device(0).create_command_list();
  const hetero::Counter gate{list.device()};
  std::atomic<int> sound{0};
  list.wait(gate.at_least(1));
  for (int i = 0; i < 1000; ++i) {
    list.launch(3, Probe{sound});
    list.launch(1, [&, owned = std::make_unique<int>(1)](Index /*i*/) { sound += *owned; });
  }
  gate.set(1);
  list.synchronize();
  CHECK(sound == 4000);
}

TEST_CASE("a closure that cannot be copied in leaves the list as it was", "[host kernels]") {
  struct Fragile {
    Fragile() = default;
    Fragile(const Fragile& /*other*/) { throw Boom{}; }
    void operator()(Index /*i*/, int* /*values*/) const {}

    std::array<char, 1000> ballast{};
  };
  Bench bench;
  int sum = 0;
  for (int i = 0; i < 600; ++i) {
    bench.list.launch(1, [&](Index /*i*/) { ++sum; });
    REQUIRE_THROWS_AS(bench.list.launch(1, Fragile{}, hetero::Buffer<int>{bench.device, 1}), Boom);
  }
  bench.list.synchronize();
  CHECK(sum == 600);
  CHECK(bench.device.memory_stats().in_use == 0);
}

TEST_CASE("arguments are copied at the call", "[host kernels]") {
  Bench bench;
  std::array<int, 3> weights{1, 2, 3};
  hetero::HostBuffer<int> result{bench.device, 3};
  const auto kernel = [](Index i, const std::array<int, 3>& w, int* out) { out[i] = w[i]; };
  STATIC_REQUIRE(hetero::Launchable<hetero::Auto, decltype(kernel), Index, decltype(weights), decltype(result)&>);
  STATIC_REQUIRE(
      !hetero::Launchable<hetero::Auto, decltype(kernel), Index, decltype(weights), const decltype(result)&>);
  bench.hold(bench.list);
  bench.list.launch(3, kernel, weights, result);
  weights = {};
  bench.release();
  bench.list.synchronize();
  CHECK(same(result, std::array{1, 2, 3}));
}

TEST_CASE("a kernel may signal, allocate and destroy, but not wait", "[host kernels]") {
  Bench bench;
  const hetero::Counter done{bench.device};
  bench.list.launch(4, [&](Index /*i*/) {
    auto inner = bench.device.create_command_list();
    inner.fill(hetero::Buffer<int>{bench.device, mib}, 1);
    inner.signal(hetero::add_to(done, 1));
  });
  done.at_least(4).wait();
  bench.list.launch(GENERATE(1, 2), [&](Index /*i*/) { bench.gate.at_least(1).wait(); });
  expect_error(Errc::invalid_state, {"must not wait"}, [&] { bench.list.synchronize(); });
}

TEST_CASE("a long kernel does not lift the bound on dropped buffers", "[host kernels]") {
  Bench bench;
  bench.list.launch(1, [](Index /*i*/) { std::this_thread::sleep_for(1200ms); });
  for (int round = 0; round < 20; ++round) {
    bench.list.launch(1, [](Index /*i*/, char* /*bytes*/) {}, hetero::Buffer<char>{bench.device, 64 * mib});
  }
  CHECK(bench.device.memory_stats().peak <= 320 * mib);
}

TEST_CASE("a range may exceed 32 bits", "[host kernels][huge]") {
  Bench bench;
  constexpr std::size_t size = 4 * gib + 11;
  hetero::Buffer<std::uint8_t> bytes{bench.device, size};
  bench.list.launch(
      size, [](Index i, std::uint8_t* out) { out[i] = static_cast<std::uint8_t>(1 + (i >> 32U)); }, bytes);
  CHECK(read(bench.list, bytes.subspan(4 * gib - 1, 2)) == Bytes{1, 2});
  CHECK(read(bench.list, bytes.subspan(size - 1)) == Bytes{2});
}

}  // namespace test
