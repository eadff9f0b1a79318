#include <atomic>
#include <numeric>

#include "dma/fixture.hpp"

namespace test {

TEST_CASE("every size at every alignment moves exactly its bytes", "[dma]") {
  constexpr std::size_t alignments = 16;
  constexpr std::size_t cell = 384;  // one transfer, with guard bytes on both sides
  DmaBench bench{{.store_bytes = alignments * cell, .device_stores = GENERATE(false, true)}};
  const Bytes source = random_values<std::uint8_t>(cell);
  const Bytes guards(alignments * cell, 0xEE);
  for (std::size_t size = 0; size <= 320; size += sanitized && size >= 70 ? 7 : 1) {
    Bytes expected = guards;
    Bytes back = guards;
    bench.endpoint.put(bench.at(0), guards);
    for (std::size_t shift = 0; shift < alignments; ++shift) {
      const std::size_t offset = shift * cell + 16 + shift;
      const auto local = std::span{source}.subspan((shift + size / 16) % alignments, size);
      std::ranges::copy(local, expected.begin() + static_cast<std::ptrdiff_t>(offset));
      if ((size + shift) % 2 == 0) {
        bench.endpoint.put(bench.at(0, offset), local);
        bench.endpoint.get(std::span{back}.subspan(offset, size), bench.at(0, offset));
      } else {
        const hetero::Event put = bench.endpoint.iput(bench.at(0, offset), local);
        bench.endpoint.iget(std::span{back}.subspan(offset, size), bench.at(0, offset), {.after = put});
      }
    }
    bench.endpoint.quiet();
    REQUIRE(same(back, expected));
    bench.endpoint.get(back, bench.at(0));
    REQUIRE(same(back, expected));
  }
}

TEST_CASE("strided transfers, gathers and scatters match a loop", "[dma]") {
  const std::size_t block = GENERATE(3U, 20'001U);
  DmaBench bench{{.ranks = 2, .store_bytes = 20 * block, .device_stores = GENERATE(false, true)}};
  const Bytes values = random_values<std::uint8_t>(5 * block);
  Bytes back(values.size());
  Bytes expected(20 * block);
  const dma::Strided column{.address = bench.at(0, 1), .block = block, .stride = 3 * block + 1};
  bench.endpoint.put(column, values);
  for (std::size_t i = 0; i < values.size(); ++i) {
    expected[1 + i / block * column.stride + i % block] = values[i];
  }
  CHECK(same(bench.fetch(bench.at(0), expected.size()), expected));
  bench.endpoint.iget(back, column).wait();
  CHECK(same(back, values));

  Bytes main_memory(2 * block);
  const dma::Mapping mapping = bench.domain.map(main_memory);
  std::vector<dma::Extent> pieces{
      {bench.at(1, 7), 2 * block}, {bench.at(0), 0}, mapping.extent(1, block), {bench.at(1, 9 * block), 2 * block}};
  const hetero::Event scattered = bench.endpoint.iput(pieces, values, {.after = bench.gate.at_least(1)});
  std::ranges::reverse(pieces);  // the list was read at the call
  bench.release();
  scattered.wait();
  bench.endpoint.get(back, pieces);
  const auto part = [&](const Bytes& bytes, std::size_t first, std::size_t count) {
    return std::span{bytes}.subspan(first * block, count * block);
  };
  CHECK(same(part(back, 0, 2), part(values, 3, 2)));
  CHECK(same(part(back, 2, 1), part(values, 2, 1)));
  CHECK(same(part(back, 3, 2), part(values, 0, 2)));
  CHECK(all_are(part(main_memory, 0, 1), 0));
}

TEST_CASE("a put with a signal finishes by itself, its event dropped", "[dma]") {
  const std::size_t size = GENERATE(0U, 8U, 300'000U);
  DmaBench bench{{.store_bytes = size, .device_stores = GENERATE(false, true)}};
  const hetero::Counter arrived{bench.device};
  for (std::uint8_t round = 1; round < 20; ++round) {
    hetero::HostBuffer<std::uint8_t> values{bench.device, size};
    std::ranges::fill(values, round);
    bench.endpoint.iput(bench.at(0), std::move(values), {.then = hetero::add_to(arrived, 1)});
    values = {};
    REQUIRE(eventually([&] { return arrived.value() == round; }));
    REQUIRE(all_are(bench.fetch(bench.at(0), size), round));
  }
}

TEST_CASE("a transfer that waits delays no other, but for a fence", "[dma]") {
  DmaBench bench{{.store_bytes = 8, .device_stores = GENERATE(false, true)}};
  auto& endpoint = bench.endpoint;
  const Words one{1};
  const Words two{2};
  const hetero::Event held = endpoint.iput(bench.at(0), one, {.after = bench.gate.at_least(1)});
  endpoint.put(bench.at(0, 4), two);
  endpoint.iput(bench.at(0, 4), one).wait();
  endpoint.fence();
  const hetero::Event fenced = endpoint.iput(bench.at(0), two);
  CHECK_FALSE(fenced.wait_for(2ms));
  CHECK_FALSE(held.ready());
  endpoint.fence();
  bench.list.call([] { std::this_thread::sleep_for(2ms); });
  bench.list.signal(hetero::set_to(bench.gate, 1));
  Words result(2);
  endpoint.get(result, bench.at(0));
  CHECK(result == Words{2, 1});
}

TEST_CASE("any number may be in flight, and none is dropped", "[dma]") {
  constexpr std::size_t count = sanitized ? 5'000 : 50'000;
  DmaBench bench{{.store_bytes = 4 * count}};
  const bool chained = GENERATE(false, true);
  const hetero::Counter arrived{bench.device};
  const Words values = random_values<std::uint32_t>(count);
  hetero::Event after = bench.gate.at_least(1);
  for (std::size_t i = 0; i < count; ++i) {
    const hetero::Event put = bench.endpoint.iput(bench.at(0, 4 * i), std::span{values}.subspan(i, 1),
                                                  {.after = after, .then = hetero::add_to(arrived, 1)});
    after = chained ? put : after;
  }
  bench.device.create_command_list().wait(after);  // its destructor follows the whole chain to the counter
  CHECK(arrived.value() == 0);
  bench.release();
  bench.endpoint.quiet();
  CHECK(arrived.value() == count);
  CHECK(same(dma::store<std::uint32_t>(bench.domain, 0, {}, count), values));
}

TEST_CASE("a failure skips the transfers that depend on it, until quiet has thrown", "[dma]") {
  DmaBench bench{{.store_bytes = 12}};
  auto& endpoint = bench.endpoint;
  const hetero::Counter arrived{bench.device};
  const Words one{1};
  bench.list.call([] { throw Boom{}; });
  const hetero::Event skipped =
      endpoint.iput(bench.at(0), one, {.after = bench.list.record_event(), .then = hetero::add_to(arrived, 1)});
  endpoint.iput(bench.at(0, 4), one).wait();
  CHECK_THROWS_AS(skipped.wait(), Boom);
  CHECK_THROWS_AS(arrived.at_least(1).wait(), Boom);
  endpoint.fence();
  CHECK_THROWS_AS(endpoint.iput(bench.at(0, 8), one).wait(), Boom);
  CHECK_THROWS_AS(endpoint.put(bench.at(0, 8), one), Boom);
  CHECK_THROWS_AS(endpoint.quiet(), Boom);
  CHECK(bench.template fetch<std::uint32_t>(bench.at(0), 3) == Words{0, 1, 0});
  endpoint.quiet();
  endpoint.fence();
  endpoint.put(bench.at(0, 8), one);
  CHECK(bench.template fetch<std::uint32_t>(bench.at(0), 3) == Words{0, 1, 1});
}

TEST_CASE("a mapping, its buffer and the domain can go with transfers in flight", "[dma]") {
  DmaBench bench{{.store_bytes = mib, .device_stores = GENERATE(false, true)}};
  const Bytes values = random_values<std::uint8_t>(mib);
  Bytes back(mib);
  Bytes back_from_store(mib);
  {
    const dma::Mapping mapping = bench.domain.map(hetero::Buffer<std::uint8_t>{bench.device, mib});
    bench.endpoint.iput(mapping.address(), values, {.after = bench.gate.at_least(1)});
    bench.endpoint.iput(bench.at(0), values);
    bench.endpoint.fence();
    bench.endpoint.iget(back, mapping.address());
    bench.endpoint.iget(back_from_store, bench.at(0));
    bench.domain = {};
  }
  bench.list.fill(hetero::Buffer<std::uint8_t>{bench.device, mib}, 9);
  bench.release();
  bench.endpoint = {};
  bench.list.synchronize();
  CHECK(same(back, values));
  CHECK(same(back_from_store, values));
  CHECK(bench.device.memory_stats().in_use + bench.device.pinned_stats().in_use == 0);
}

TEST_CASE("destroying an endpoint cancels what waits for a counter, also inside queued work", "[dma]") {
  DmaBench bench{{.store_bytes = 2 * mib}};
  const Bytes ones(mib, 1);
  const hetero::Event held = bench.endpoint.iput(bench.at(0), ones, {.after = bench.gate.at_least(1)});
  const hetero::Event free = bench.endpoint.iput(bench.at(0, mib), ones);
  const hetero::Event behind = bench.endpoint.iput(bench.at(0), ones, {.after = held});
  if (GENERATE(true, false)) {
    bench.endpoint = {};
    CHECK(free.ready());
  } else {
    bench.list.call([&] { bench.endpoint = {}; });
    bench.list.synchronize();
  }
  free.wait();
  expect_error(Errc::cancelled, {"iput", "transfers.cpp"}, [&] { held.wait(); });
  expect_error(Errc::cancelled, {}, [&] { behind.wait(); });
  CHECK(bench.fetch(bench.at(0, mib - 1), 2) == Bytes{0, 1});
}

TEST_CASE("a host function can block on its own transfer, but not behind a fence", "[dma]") {
  DmaBench bench{{.store_bytes = mib, .device_stores = GENERATE(false, true)}, {.workers = 1}};
  const Bytes ones(mib, 1);
  Bytes back(mib);
  bench.list.call([&] {
    bench.endpoint.put(bench.at(0), ones);
    bench.endpoint.get(back, bench.at(0));
  });
  bench.list.synchronize();
  CHECK(all_are(back, 1));
  bench.endpoint.iput(bench.at(0), ones, {.after = bench.gate.at_least(1)});
  bench.endpoint.fence();
  bench.list.call([&] { bench.endpoint.get(back, bench.at(0)); });
  expect_error(Errc::invalid_state, {"get", "must not wait"}, [&] { bench.list.synchronize(); });
  bench.release();
  bench.endpoint.quiet();
}

TEST_CASE("atomics return the old value, and are atomic among many endpoints", "[dma]") {
  constexpr std::size_t threads = 4;
  constexpr std::size_t rounds = 100;
  DmaBench bench{{.store_bytes = 24, .device_stores = GENERATE(false, true)}};
  CHECK(bench.endpoint.exchange(bench.at(0, 16), 5) == 0);
  CHECK(bench.endpoint.compare_exchange(bench.at(0, 16), 4, 9) == 5);
  CHECK(bench.endpoint.compare_exchange(bench.at(0, 16), 5, 6) == 5);
  std::vector<std::uint64_t> tickets(threads * rounds);
  on_threads(threads, [&](std::size_t thread) {
    auto endpoint = bench.domain.create_endpoint();
    for (std::size_t round = 0; round < rounds; ++round) {
      tickets[thread * rounds + round] = endpoint.fetch_add(bench.at(0), 1);
      for (std::uint64_t guess = 0, old = 0;
           (old = endpoint.compare_exchange(bench.at(0, 8), guess, guess + 2)) != guess;) {
        guess = old;
      }
    }
  });
  std::ranges::sort(tickets);
  CHECK(std::ranges::adjacent_find(tickets) == tickets.end());
  CHECK(bench.template fetch<std::uint64_t>(bench.at(0), 3) == std::vector<std::uint64_t>{400, 800, 6});
}

TEST_CASE("many endpoints pass seeded messages round a ring, mapping as they go", "[dma]") {
  constexpr std::size_t ranks = 6;
  constexpr std::size_t rounds = 60;
  const DmaBench bench{{.ranks = ranks, .store_bytes = 200'000, .device_stores = GENERATE(false, true)},
                       {.workers = 3}};
  std::vector<hetero::Counter> arrived(ranks);
  std::vector<hetero::Counter> taken(ranks);
  std::ranges::generate(arrived, [&] { return hetero::Counter{bench.device}; });
  std::ranges::generate(taken, [&] { return hetero::Counter{bench.device}; });
  const auto message = [](std::size_t rank, std::size_t round) {
    return Bytes(std::mt19937_64{rank * rounds + round}() % (round % 2 == 0 ? 100 : 200'000),
                 static_cast<std::uint8_t>(rank + round));
  };
  std::atomic<std::size_t> intact{0};
  on_threads(ranks, [&](std::size_t rank) {
    auto endpoint = bench.domain.create_endpoint();
    const std::size_t next = (rank + 1) % ranks;
    for (std::size_t round = 0; round < rounds; ++round) {
      const Bytes out = message(rank, round);
      const Bytes expected = message((rank + ranks - 1) % ranks, round);
      Bytes in(expected.size());
      Bytes kept(expected.size());
      const dma::Mapping mapping = bench.domain.map(kept);
      endpoint.iput(bench.at(next), out,
                    {.after = taken[next].at_least(round), .then = hetero::add_to(arrived[next], 1)});
      const hetero::Event got = endpoint.iget(
          in, bench.at(rank), {.after = arrived[rank].greater_than(round), .then = hetero::add_to(taken[rank], 1)});
      endpoint.iput(mapping.address(), in, {.after = got});
      endpoint.quiet();
      intact += kept == expected ? 1U : 0U;
    }
  });
  CHECK(intact == ranks * rounds);
}

TEST_CASE("transfers and addresses work above 4 GiB", "[dma][huge]") {
  constexpr std::size_t size = 4 * gib + 5;
  DmaBench bench{{.store_bytes = size + 2}};
  hetero::Buffer<std::uint8_t> buffer{bench.device, size};
  bench.list.fill(buffer, 1);
  bench.list.fill(buffer.subspan(size - 1), 2);
  bench.endpoint.iput(bench.at(0, 1), buffer, {.after = bench.list.record_event()}).wait();
  CHECK(bench.fetch(bench.at(0), 2) == Bytes{0, 1});
  CHECK(bench.fetch(bench.at(0, size - 1), 3) == Bytes{1, 2, 0});
}

TEST_CASE("a buffer's constructor reads in order what a transfer may write", "[dma]") {
  DmaBench bench{{}};
  const Words sevens(100, 7);
  Words values(100, 1);
  const bool mapped = GENERATE(false, true);
  const hetero::Counter done{bench.device};
  const hetero::WorkOptions options{.after = bench.gate.at_least(1), .then = hetero::add_to(done, 1)};
  bench.endpoint.put(bench.at(0), sevens);
  dma::Mapping mapping = mapped ? bench.domain.map(values) : dma::Mapping{};
  if (!mapped) {
    bench.endpoint.iget(values, bench.at(0), options);
  }
  bench.list.wait(done.at_least(1));
  const hetero::Buffer in_order{bench.list, values};
  if (mapped) {
    bench.endpoint.iput(mapping.address(), sevens, options);
  }
  bench.release();
  CHECK(read(bench.list, in_order) == sevens);

  mapping = {};
  bench.list.wait(done.at_least(2));
  const hetero::Buffer at_once{bench.list, values};
  values.assign(100, 9);
  done.add(1);
  CHECK(read(bench.list, at_once) == sevens);
}

}  // namespace test
