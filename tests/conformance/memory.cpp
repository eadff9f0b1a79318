#include <gsl/span>
#include <limits>
#include <memory_resource>
#include <ranges>

#include "support/conformance.hpp"

namespace test {

static_assert(std::ranges::contiguous_range<hetero::HostBuffer<int>>);
static_assert(std::ranges::contiguous_range<const hetero::SharedBuffer<int>>);
static_assert(!std::ranges::range<hetero::Buffer<int>> && !std::ranges::range<hetero::DeviceSpan<int>>);
static_assert(!std::copyable<hetero::Buffer<int>> && std::is_nothrow_move_constructible_v<hetero::Buffer<int>>);
static_assert(!std::copyable<hetero::CommandList<>> && !std::copyable<hetero::Recording<>>);
static_assert(std::is_trivially_copyable_v<hetero::DeviceSpan<int>>);
static_assert(!std::convertible_to<const hetero::Buffer<int>&, hetero::DeviceSpan<int>>);

TEST_CASE("every kind of buffer has the alignment that was asked for", "[memory]") {
  const Bench bench;
  const auto aligned = [](const auto& buffer, std::size_t to) {
    return hetero::detail::address_of(buffer.data()) % to == 0;
  };
  for (const std::size_t alignment : {std::size_t{1}, std::size_t{256}, 4 * kib, 128 * kib, 4 * mib}) {
    for (const std::size_t size : {std::size_t{1}, std::size_t{5000}, 3 * mib}) {
      const std::size_t expected = std::max<std::size_t>(alignment, 64);
      CHECK(aligned(hetero::Buffer<char>{bench.device, size, {.alignment = alignment}}, expected));
      CHECK(aligned(hetero::HostBuffer<char>{bench.device, size, {.alignment = alignment}}, expected));
      CHECK(aligned(hetero::SharedBuffer<char>{bench.device, size, {.alignment = alignment}}, expected));
    }
  }
  struct alignas(1024) Wide {
    char letter;
  };
  CHECK(aligned(hetero::Buffer<Wide>{bench.device, 3}, 1024));
}

TEST_CASE("a bad size or alignment allocates nothing", "[memory]") {
  const Bench bench;
  constexpr std::size_t most = std::numeric_limits<std::size_t>::max();
  for (const std::size_t alignment : {std::size_t{0}, std::size_t{3}, std::size_t{96}, 2 * gib}) {
    expect_error(Errc::invalid_argument, {"alignment", std::to_string(alignment)},
                 [&] { hetero::Buffer<int>{bench.device, 4, {.alignment = alignment}}; });
  }
  expect_error(Errc::invalid_argument, {"overflows"}, [&] { hetero::Buffer<int>{bench.device, most / 4 + 2}; });
  expect_error(Errc::out_of_memory, {std::to_string(most)}, [&] { hetero::Buffer<char>{bench.device, most}; });
  expect_error(Errc::out_of_memory, {"HostBuffer"}, [&] { hetero::HostBuffer<char>{bench.device, most / 1024}; });
  CHECK(bench.device.memory_stats().reserved == 0);
  CHECK(bench.device.pinned_stats().reserved == 0);
}

TEST_CASE("a subspan is checked", "[memory]") {
  Bench bench;
  hetero::Buffer<int> buffer{bench.device, 100};
  hetero::HostBuffer<int> pinned{bench.device, 100};
  const hetero::DeviceSpan<const int> whole = buffer;
  CHECK(whole.subspan(10, 20).subspan(5).data() == buffer.data() + 15);
  CHECK(whole.subspan(10, 20).subspan(5).size() == 15);
  CHECK(buffer.subspan(100).empty());
  expect_error(Errc::out_of_range, {"subspan", "101", "100"}, [&] { buffer.subspan(101); });
  expect_error(Errc::out_of_range, {"90", "11", "100"}, [&] { whole.subspan(90, 11); });
  expect_error(Errc::out_of_range, {}, [&] { pinned.subspan(2, std::numeric_limits<std::size_t>::max() - 1); });
}

TEST_CASE("a span of a destroyed buffer is refused", "[memory]") {
  Bench bench;
  hetero::Buffer<int> buffer{bench.device, 100};
  const auto span = buffer.subspan(1, 2);
  buffer = {};
  const hetero::Buffer<int> in_the_same_block{bench.device, 100};
  expect_error(Errc::invalid_state, {"destroyed"}, [&] { bench.list.fill(span, 1); });
}

TEST_CASE("typed columns can be cast out of a byte slab", "[memory]") {
  Bench bench;
  hetero::Buffer<std::byte> slab{bench.device, 120};
  const hetero::DeviceSpan<double> prices = hetero::span_cast<double>(slab.subspan(0, 80));
  const hetero::DeviceSpan<int> counts = hetero::span_cast<int>(slab.subspan(80));
  bench.list.fill(prices, 2.5);
  bench.list.fill(counts, 7);
  CHECK(read(bench.list, prices) == std::vector(10, 2.5));
  const auto bytes = read(bench.list, slab);
  const std::span<const int> on_host = hetero::span_cast<int>(std::span{bytes}.subspan(80));
  CHECK(same(on_host, std::vector(10, 7)));
  expect_error(Errc::invalid_argument, {"aligned to 8"}, [&] { hetero::span_cast<double>(slab.subspan(4, 8)); });
  expect_error(Errc::size_mismatch, {"12 bytes", "8-byte"}, [&] { hetero::span_cast<double>(slab.subspan(0, 12)); });
}

TEST_CASE("memory from elsewhere can be viewed", "[memory]") {
  Bench bench;
  hetero::Buffer<std::uint32_t> owner{bench.device, 50};
  const hetero::DeviceSpan view{bench.device, owner.data(), 50};
  bench.list.fill(view, 4);
  bench.list.launch(10, kernels.affine, 2U, 1U, view.subspan(40));
  CHECK(read(bench.list, owner.subspan(39, 2)) == Words{4, 9});
  expect_error(Errc::invalid_argument, {"null"}, [&] { hetero::DeviceSpan<int>{bench.device, nullptr, 1}; });
  expect_error(Errc::invalid_argument, {"overflows"},
               [&] { hetero::DeviceSpan{bench.device, owner.data(), ~std::size_t{0}}; });
}

TEST_CASE("containers can live in pinned memory", "[memory]") {
  Bench bench;
  hetero::PinnedResource resource{bench.device};
  hetero::Buffer<std::uint32_t> buffer{bench.device, 1000};
  bench.hold(bench.list);
  {
    std::pmr::vector<std::uint32_t> values(1000, 5, &resource);
    bench.list.launch(values.size(), kernels.affine, 2U, 0U, values);
    bench.list.copy(buffer, values);
  }
  CHECK(bench.device.pinned_stats().in_use == 4000);
  bench.release();
  CHECK(read(bench.list, buffer) == Words(1000, 10));
  CHECK(bench.device.pinned_stats().in_use == 0);
  CHECK(resource.is_equal(hetero::PinnedResource{bench.device}));
  CHECK_FALSE(resource.is_equal(*std::pmr::new_delete_resource()));
}

TEST_CASE("a size of zero moves nothing, but still orders and signals", "[memory]") {
  Bench bench{{.memory_limit = mib}};
  const hetero::Buffer<char> all_there_is{bench.device, mib};
  hetero::Buffer<std::uint32_t> empty{bench.device, 0};
  Words none;
  const hetero::Counter done{bench.device};
  bench.hold(bench.list);
  bench.list.copy(empty, none);
  bench.list.copy(empty, none, {.width = 0, .height = 5});
  bench.list.fill(hetero::DeviceSpan<int>{}, 1);
  bench.list.launch(0, kernels.affine, 1U, 1U, empty);
  bench.list.signal(hetero::add_to(done, 1));
  CHECK_FALSE(bench.list.record_event().wait_for(2ms));
  bench.release();
  bench.list.synchronize();
  CHECK(done.value() == 1);
}

namespace {
template <class R>
int data_of(R& /*range*/) {
  return 1;
}
}  // namespace

TEST_CASE("a user's function is not hidden by one of the library's with the same name", "[memory]") {
  Bench bench;
  hetero::Buffer<int> on_device{bench.device, 1};
  hetero::HostBuffer<int> pinned{bench.device, 1};
  hetero::DeviceSpan<int> span = on_device;
  STATIC_REQUIRE(std::same_as<decltype(data_of(on_device)), int>);
  STATIC_REQUIRE(std::same_as<decltype(data_of(pinned)), int>);
  CHECK(data_of(span) == 1);
}

TEST_CASE("AnyDevice serves code that does not know the backend", "[memory]") {
  hetero::AnyDevice device;
  CHECK(!device);
  expect_error(Errc::invalid_state, {"default-constructed"}, [&] { device.synchronize(); });
  device = open({.devices = 2}).devices()[1];
  const hetero::Buffer<int> values{device, 25};
  CHECK(device.index() == 1);
  CHECK(device.memory_stats().in_use == values.size_bytes());
}

}  // namespace test
