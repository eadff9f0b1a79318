#include <sys/mman.h>

#include <array>
#include <cstdio>
#include <gsl/span>
#include <limits>

#include "support/conformance.hpp"

namespace test {

TEST_CASE("data survives a copy between every two kinds of memory", "[copy]") {
  Bench bench{{.devices = 2}};
  const auto far = bench.manager.device(bench.manager.device_count() - 1);
  auto list = bench.device.create_command_list({.copy_engine = GENERATE(false, true)});
  for (const std::size_t size : {std::size_t{1}, std::size_t{1000}, std::size_t{300'001}}) {
    const auto for_each_kind = [&](auto action) {
      Words pageable(size);
      action(std::span{pageable});
      hetero::HostBuffer<std::uint32_t> pinned{bench.device, size};
      action(pinned.subspan(0));
      hetero::SharedBuffer<std::uint32_t> shared{bench.device, size};
      action(shared.subspan(0));
      for (const auto& device : {bench.device, far}) {
        hetero::Buffer<std::uint32_t> buffer{device, size};
        action(buffer.subspan(0));
      }
    };
    std::uint64_t seed = 0;
    for_each_kind([&](auto from) {
      for_each_kind([&](auto to) {
        const Words values = random_values<std::uint32_t>(size, ++seed);
        list.copy(from, values);
        list.copy(to, from);
        REQUIRE(same(read(list, to), values));
      });
    });
  }
}

TEST_CASE("any contiguous host range can be copied", "[copy]") {
  Bench bench;
  const std::string text = "abcd";
  const std::array<char, 4> array{'a', 'b', 'c', 'd'};
  const char plain[] = {'a', 'b', 'c', 'd'};
  const hetero::Buffer from_string{bench.list, text};
  const hetero::HostBuffer from_array{bench.list, array};
  const hetero::SharedBuffer from_plain{bench.list, plain};
  const hetero::Buffer from_view{bench.list, std::string_view{text}};
  const hetero::Buffer from_gsl{bench.list, gsl::span<const char>{plain}};
  std::string result(4, ' ');
  bench.list.copy(gsl::span<char>{result.data(), 4}, from_gsl);
  CHECK(same(read(bench.list, from_string), text));
  CHECK(same(read(bench.list, from_view), text));
  CHECK(same(from_array, text));
  CHECK(same(from_plain, text));
  CHECK(result == text);
}

TEST_CASE("a read-only mapped file can be copied", "[copy]") {
  Bench bench;
  const Bytes content = random_values<std::uint8_t>(mib + 5);
  std::FILE* file = std::tmpfile();
  REQUIRE(std::fwrite(content.data(), 1, content.size(), file) == content.size());
  std::fflush(file);
  void* mapping = mmap(nullptr, content.size(), PROT_READ, MAP_PRIVATE, fileno(file), 0);
  REQUIRE(mapping != MAP_FAILED);
  const hetero::Buffer buffer{bench.list, std::span{static_cast<const std::uint8_t*>(mapping), content.size()}};
  CHECK(same(read(bench.list, buffer), content));
  munmap(mapping, content.size());
  std::fclose(file);
}

TEST_CASE("a bad copy moves nothing, and the list still works", "[copy]") {
  Bench bench;
  auto& list = bench.list;
  const Words values = random_values<std::uint32_t>(100);
  Words host(99);
  hetero::Buffer buffer{list, values};
  constexpr std::size_t huge = std::numeric_limits<std::size_t>::max() / 2;
  expect_error(Errc::size_mismatch, {"copy", "100", "99"}, [&] { list.copy(buffer, host); });
  expect_error(Errc::size_mismatch, {}, [&] { list.copy(buffer.subspan(100), host); });
  expect_error(Errc::overlap, {"40 bytes"}, [&] { list.copy(buffer.subspan(0, 10), buffer.subspan(9, 10)); });
  expect_error(Errc::overlap, {}, [&] { list.copy(buffer.subspan(9, 10), buffer.subspan(0, 10)); });
  expect_error(Errc::overlap, {}, [&] { list.copy(host, host); });
  expect_error(Errc::out_of_range, {"source", "100", "99"},
               [&] { list.copy(buffer, host, {.width = 10, .height = 10}); });
  expect_error(Errc::invalid_argument, {"row pitch 3"},
               [&] { list.copy(buffer, host, {.width = 4, .source = {.row_pitch = 3}}); });
  expect_error(Errc::invalid_argument, {"slice pitch 7"}, [&] {
    list.copy(buffer, host, {.width = 4, .height = 2, .depth = 2, .destination = {.slice_pitch = 7}});
  });
  expect_error(Errc::invalid_argument, {"overflows"}, [&] { list.copy(buffer, host, {.width = 4, .height = huge}); });
  CHECK(read(list, buffer) == values);
  list.copy(buffer.subspan(0, 10), buffer.subspan(10, 10));
  CHECK(same(read(list, buffer.subspan(0, 10)), std::span{values}.subspan(10, 10)));
}

TEST_CASE("random regions of one buffer copy as a loop does, or overlap", "[copy]") {
  Bench bench;
  std::mt19937_64 random{7};
  Bytes model = random_values<std::uint8_t>(12'000);
  hetero::Buffer buffer{bench.list, model};
  bench.list.synchronize();
  std::size_t overlaps = 0;
  for (int round = 0; round < 400; ++round) {
    hetero::Region region{.width = 1 + random() % 70, .height = 1 + random() % 6, .depth = 1 + random() % 3};
    const auto places = [&](hetero::Region::Layout& layout) {
      layout = {.offset = random() % 3000, .row_pitch = region.width + random() % 2 * (random() % 200)};
      layout.slice_pitch = layout.row_pitch * region.height + random() % 2 * (random() % 90);
      std::vector<std::size_t> result;
      for (std::size_t i = 0; i < region.width * region.height * region.depth; ++i) {
        const std::size_t row = i / region.width;
        result.push_back(layout.offset + row / region.height * layout.slice_pitch +
                         row % region.height * layout.row_pitch + i % region.width);
      }
      return result;
    };
    const auto to = places(region.destination);
    const auto from = places(region.source);
    if (std::ranges::any_of(to, [&](std::size_t place) { return std::ranges::binary_search(from, place); })) {
      expect_error(Errc::overlap, {}, [&] { bench.list.copy(buffer, buffer, region); });
      ++overlaps;
      continue;
    }
    bench.list.copy(buffer, buffer, region);
    for (std::size_t i = 0; i < to.size(); ++i) {
      model[to[i]] = model[from[i]];
    }
    REQUIRE(same(read(bench.list, buffer), model));
  }
  CHECK((overlaps > 20 && overlaps < 200));
}

TEST_CASE("a region is counted in elements, and crosses devices", "[copy]") {
  Bench bench{{.devices = 2}};
  const Words image{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  Words result(6);
  hetero::Buffer<std::uint32_t> tile{bench.device, 4};
  hetero::Buffer<std::uint32_t> far{bench.manager.device(bench.manager.device_count() - 1), 8};
  bench.list.copy(tile, image, {.width = 2, .height = 2, .source = {.offset = 5, .row_pitch = 4}});
  bench.list.copy(far, tile, {.width = 2, .height = 2, .destination = {.offset = 1, .row_pitch = 5}});
  bench.list.copy(result, far, {.width = 2, .height = 2, .destination = {.row_pitch = 3}, .source = {1, 5}});
  bench.list.synchronize();
  CHECK(result == Words{6, 7, 0, 10, 11, 0});
}

TEST_CASE("fills and copies work above 4 GiB", "[copy][huge]") {
  Bench bench;
  constexpr std::size_t size = 4 * gib + 3 * mib + 1;
  hetero::Buffer<std::uint8_t> from{bench.device, size};
  hetero::Buffer<std::uint8_t> to{bench.device, size};
  bench.list.fill(from, 1);
  bench.list.fill(from.subspan(4 * gib + 1), 2);
  bench.list.copy(to, from);
  CHECK(read(bench.list, to.subspan(0, 1)) == Bytes{1});
  CHECK(read(bench.list, to.subspan(2 * gib - 1, 2)) == Bytes{1, 1});
  CHECK(read(bench.list, to.subspan(4 * gib - 1, 3)) == Bytes{1, 1, 2});
  CHECK(read(bench.list, to.subspan(size - 1)) == Bytes{2});
}

}  // namespace test
