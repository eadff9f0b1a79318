#include <limits>

#include "dma/fixture.hpp"

namespace test {

static_assert(std::is_trivially_copyable_v<dma::EffectiveAddress> && sizeof(dma::EffectiveAddress) == 16);
static_assert(std::copyable<dma::Domain> && std::copyable<dma::Mapping> && !std::copyable<dma::Endpoint>);

TEST_CASE("local and effective addresses translate both ways", "[dma]") {
  DmaBench bench{{.ranks = 4, .store_bytes = 1000}};
  const auto& domain = bench.domain;
  CHECK(domain.ranks() == 4);
  CHECK(domain.store_bytes() == 1000);
  const dma::EffectiveAddress there = domain.effective(2, dma::LocalAddress{64});
  CHECK(domain.local(there + 16, 2) == dma::LocalAddress{64} + 16);
  CHECK(there - 64 == bench.at(2));
  CHECK(there != bench.at(1, 64));
  const std::span<float> tile = dma::store<float>(domain, 2, dma::LocalAddress{64}, 4);
  CHECK(domain.effective(&tile[1]) == there + 4);
  CHECK(all_are(tile, 0.0F));
  bench.endpoint.put(there + 4, std::vector{1.5F});
  CHECK(tile[1] == 1.5F);

  // An address that travels as data means the same where it arrives.
  bench.endpoint.put(bench.at(0), std::span{&there, 1});
  CHECK(dma::store<dma::EffectiveAddress>(domain, 0, {}, 1)[0] == there);
}

TEST_CASE("a bad address, rank or length gives the valid range, and moves no byte", "[dma]") {
  DmaBench bench{{.ranks = 2, .store_bytes = 1000, .device_stores = GENERATE(false, true)}};
  auto& endpoint = bench.endpoint;
  const dma::Domain stranger{bench.device, {.ranks = 2, .store_bytes = 1000}};
  Bytes ones(10, 1);
  const auto outside = [](std::initializer_list<std::string_view> words, auto action) {
    expect_error(Errc::out_of_range, words, action);
  };
  outside({"rank 2", "[0, 2)"}, [&] { bench.at(2); });
  outside({"1001", "[0, 1000)"}, [&] { bench.at(0, 1001); });
  outside({"put", "10 bytes", "991", "rank 1", "[0, 1000)", "addresses.cpp"},
          [&] { endpoint.put(bench.at(1, 991), ones); });
  outside({"iget", "1000", "[0, 1000)"}, [&] { endpoint.iget(ones, bench.at(0) + 1000); });
  outside({"-1", "[0, 1000)"}, [&] { endpoint.get(ones, bench.at(1) - 1); });
  outside({"empty"}, [&] { endpoint.put(dma::EffectiveAddress{}, ones); });
  outside({"another domain's"}, [&] { endpoint.put(stranger.effective(0, {}), ones); });
  outside({"offset 8 of rank 0", "rank 1", "[0, 1000)"}, [&] { bench.domain.local(bench.at(0, 8), 1); });
  outside({"pointer", "[0, 1000)"}, [&] { bench.domain.effective(ones.data()); });
  outside({"996"}, [&] { endpoint.fetch_add(bench.at(0, 996), 1); });
  outside({}, [&] { endpoint.put(dma::Strided{bench.at(0), 2, 250}, ones); });
  outside({"998"}, [&] { endpoint.iput(std::vector<dma::Extent>{{bench.at(0), 5}, {bench.at(1, 998), 5}}, ones); });
  expect_error(Errc::size_mismatch, {"9", "10"},
               [&] { endpoint.put(std::vector<dma::Extent>{{bench.at(0), 9}}, ones); });
  expect_error(Errc::size_mismatch, {"blocks of 3"}, [&] { endpoint.put(dma::Strided{bench.at(0), 3, 3}, ones); });
  expect_error(Errc::invalid_argument, {"stride 1"}, [&] { endpoint.put(dma::Strided{bench.at(0), 2, 1}, ones); });
  expect_error(Errc::invalid_argument, {"overflows"},
               [&] { endpoint.put(dma::Strided{bench.at(0), 2, ~std::size_t{0}}, ones); });
  expect_error(Errc::invalid_argument, {"aligned"}, [&] { endpoint.exchange(bench.at(0, 4), 1); });
  endpoint.quiet();
  CHECK(all_are(bench.fetch(bench.at(0), 1000), 0));
  CHECK(all_are(bench.fetch(bench.at(1), 1000), 0));
  CHECK(all_are(ones, 1));
}

TEST_CASE("bad domains, handles and local sides are refused", "[dma]") {
  DmaBench bench{{.store_bytes = 64}};
  const Bench stranger;
  expect_error(Errc::invalid_argument, {"65537", "65536"}, [&] { dma::Domain{bench.device, {.ranks = 65'537}}; });
  expect_error(Errc::out_of_memory, {}, [&] { dma::Domain{bench.device, {.ranks = 60'000, .store_bytes = gib}}; });
  expect_error(Errc::invalid_argument, {"0 devices"}, [] { dma::Domain{std::vector<hetero::Device<>>{}}; });
  expect_error(Errc::invalid_argument, {"another Manager"},
               [&] { dma::Domain{std::vector{bench.device, stranger.device}}; });
  expect_error(Errc::invalid_argument, {"another Manager"},
               [&] { bench.endpoint.put(bench.at(0), hetero::HostBuffer<int>{stranger.device, 1}); });
  expect_error(Errc::overlap, {"offset 4"},
               [&] { bench.endpoint.put(bench.at(0, 4), dma::store<int>(bench.domain, 0, {}, 2)); });
  expect_error(Errc::invalid_argument, {"aligned"}, [&] { dma::store<int>(bench.domain, 0, {1}, 2); });
  expect_error(Errc::invalid_state, {"domain"}, [] { dma::Domain{}.ranks(); });
  expect_error(Errc::invalid_state, {"endpoint"}, [] { dma::Endpoint{}.quiet(); });
  expect_error(Errc::invalid_state, {"mapping"}, [] { dma::Mapping{}.address(); });
}

TEST_CASE("a mapping has bounds and permissions, and its addresses end with it", "[dma]") {
  DmaBench bench{{}};
  Words memory{1, 2, 3, 4, 5};
  Words two(2);
  dma::Mapping mapping = bench.domain.map(memory);
  const dma::EffectiveAddress address = mapping.address();
  CHECK(mapping.size_bytes() == 20);
  bench.endpoint.get(two, mapping.extent(1, 8).address);
  CHECK(two == Words{3, 4});
  CHECK(dma::direct<std::uint32_t>(bench.domain, address + 4, 4).data() == &memory[1]);
  expect_error(Errc::out_of_range, {"extent 2", "[0, 20)"}, [&] { mapping.extent(2, 8); });
  expect_error(Errc::out_of_range, {"16", "[0, 20)"}, [&] { bench.endpoint.put(address + 16, two); });

  const dma::Mapping constant = bench.domain.map(std::as_const(memory));
  const dma::Mapping write_only = bench.domain.map(memory, {.read = false});
  expect_error(Errc::invalid_argument, {"may not be written"}, [&] { bench.endpoint.put(constant.address(), two); });
  expect_error(Errc::invalid_argument, {"may not be written"},
               [&] { dma::direct<int>(bench.domain, constant.address(), 1); });
  expect_error(Errc::invalid_argument, {"may not be read"}, [&] { bench.endpoint.get(two, write_only.address()); });
  expect_error(Errc::invalid_argument, {"may not be read"}, [&] { bench.endpoint.exchange(write_only.address(), 0); });

  mapping = {};
  const dma::Mapping in_the_same_slot = bench.domain.map(memory);
  expect_error(Errc::out_of_range, {"unmapped"}, [&] { bench.endpoint.put(address, two); });
  CHECK(memory == Words{1, 2, 3, 4, 5});
}

TEST_CASE("a domain spans devices, and lists can work on its device stores", "[dma]") {
  const hetero::Manager<> manager = open({.devices = 2});
  const std::vector devices{manager.device(0), manager.device(manager.device_count() - 1)};
  const dma::Domain domain{devices, {.store_bytes = 400'000, .device_stores = true}};
  REQUIRE(domain.ranks() == 2);
  CHECK(devices[1].memory_stats().in_use == 400'000);
  expect_error(Errc::unsupported, {"device memory"}, [&] { dma::store<int>(domain, 0, {}, 1); });
  const auto first = dma::device_store<std::uint32_t>(domain, 0, {}, 100'000);
  auto list = devices[0].create_command_list();
  auto endpoint = domain.create_endpoint();
  list.launch(first.size(), kernels.affine, 1U, 7U, first);
  const hetero::Event moved = endpoint.iput(domain.effective(1, {}), first, {.after = list.record_event()});
  Words result(100'000);
  endpoint.iget(result, domain.effective(1, {}), {.after = moved}).wait();
  CHECK(all_are(result, 7U));
}

}  // namespace test
