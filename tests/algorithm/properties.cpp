// Each algorithm against the standard library's, on seeded input.
#include <array>
#include <compare>
#include <hetero/algorithm.hpp>
#include <numeric>

#include "kernel/on_device.hpp"
#include "kernel/stated_order.hpp"

namespace test::algorithms {
namespace {

/// A software GPU is slow, and only the host's own paths have boundaries at the larger sizes.
std::vector<Index> sizes_for(const hetero::CommandList<>& list, std::initializer_list<Index> on_host) {
  std::vector<Index> sizes{0, 1, 257, 4096, 4099};
  if (list.device().properties().type == hetero::DeviceType::cpu) {
    sizes.insert(sizes.end(), on_host);
  }
  return sizes;
}

template <class T>
std::vector<T> mixed_values(Index size, std::uint64_t seed) {
  if constexpr (std::floating_point<T>) {
    return rough_values<T>(size, seed);
  } else {
    return random_values<T>(size, seed);
  }
}

/// Any order adds these exactly, or wraps alike.
template <class T>
std::vector<T> exact_values(Index size, std::uint64_t seed) {
  std::vector<T> values = random_values<T>(size, seed);
  if constexpr (std::floating_point<T>) {
    std::ranges::transform(random_values<std::int8_t>(size, seed), values.begin(),
                           [](auto v) { return static_cast<T>(v >> 3); });
  }
  return values;
}

constexpr hetero::detail::Add wrapping;

template <class T>
void check_sums(hetero::CommandList<>& list, Index size) {
  CAPTURE(size, sizeof(T), std::floating_point<T>);
  const auto values = exact_values<T>(size, size);
  Buffer in{list, values};
  Buffer<T> out{list.device(), size + 1};
  hetero::reduce(list, out.subspan(0, 1), in);
  CHECK(list.read(out, 0) == std::accumulate(values.begin(), values.end(), T{}, wrapping));
  std::vector<T> expected(size);
  std::inclusive_scan(values.begin(), values.end(), expected.begin(), wrapping);
  hetero::inclusive_scan(list, out.subspan(1), std::as_const(in));  // not aligned to a line
  CHECK(same_bits(list.read(out.subspan(1)), expected));
  std::exclusive_scan(values.begin(), values.end(), expected.begin(), T{}, wrapping);
  hetero::exclusive_scan(list, in, in);
  CHECK(same_bits(list.read(in), expected));
}

TEST_CASE("reduce and the scans") {
  auto list = open_list();
  for (const Index size : sizes_for(list, {7, 32'768, 32'771, 100'003})) {
    check_sums<std::int32_t>(list, size);
    check_sums<long long>(list, size);
    check_sums<float>(list, size);
    check_sums<double>(list, size);
  }
  check_sums<std::uint32_t>(list, 70'001);  // more than a row of tiles
}

template <class T>
void check_compact(hetero::CommandList<>& list, Index size, unsigned kept_of_8) {
  CAPTURE(size, sizeof(T), kept_of_8);
  std::vector<T> values(size);
  std::ranges::copy(random_values<std::uint8_t>(size * sizeof(T)), reinterpret_cast<std::uint8_t*>(values.data()));
  Bytes flags = random_values<std::uint8_t>(size, size);
  std::ranges::transform(flags, flags.begin(),
                         [&](std::uint8_t flag) { return std::cmp_less(flag % 8, kept_of_8) ? flag / 2 + 1 : 0; });
  std::vector<T> expected(size + 1);
  Buffer<T> out{list.device(), expected.size()};
  list.fill(out, T{});
  const auto end = std::ranges::copy_if(values, expected.begin(), [&](const T& v) {
                     return flags[static_cast<Index>(&v - values.data())] != 0;
                   }).out;
  Buffer<std::uint64_t> count{list.device(), 1};
  hetero::compact(list, out, count, Buffer{list, values}, Buffer{list, flags});
  CHECK(std::cmp_equal(list.read(count, 0), end - expected.begin()));
  CHECK(same_bits(list.read(out), expected));
}

TEST_CASE("compact") {
  auto list = open_list();
  for (const Index size : sizes_for(list, {32'768, 100'003})) {
    for (const unsigned kept_of_8 : {0U, 1U, 4U, 8U}) {
      check_compact<float>(list, size, kept_of_8);
    }
    check_compact<std::array<char, 3>>(list, size, 4);
    check_compact<std::array<double, 9>>(list, std::min<Index>(size, 5000), 4);
  }
}

enum class Keys { random, equal, few, sorted, falling, clustered };

template <class T>
std::vector<T> make_keys(Index size, Keys kind) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> keys = mixed_values<T>(size, size);
  const auto picks = random_values<std::uint32_t>(size, 7);
  const std::array special{T{0},
                           static_cast<T>(-T{0}),
                           Limits::quiet_NaN(),
                           static_cast<T>(-Limits::quiet_NaN()),
                           Limits::infinity(),
                           static_cast<T>(-Limits::infinity()),
                           Limits::max(),
                           Limits::lowest(),
                           Limits::denorm_min(),
                           Limits::signaling_NaN()};
  for (Index i = 0; i < size; ++i) {
    if (kind == Keys::equal) {
      keys[i] = 5;
    } else if (kind == Keys::few || picks[i] % 64 == 0) {
      keys[i] = special[picks[i] / 64 % special.size()];
    } else if (kind == Keys::clustered) {
      keys[i] = static_cast<T>(picks[i] % 3 == 0 ? picks[i] % 100'000 : picks[i] % 300);
    }
  }
  if (kind == Keys::sorted || kind == Keys::falling) {
    std::ranges::sort(keys, [&](T a, T b) { return std::strong_order(a, b) < 0; });
    std::reverse(keys.begin(), kind == Keys::falling ? keys.end() : keys.begin());
  }
  return keys;
}

template <class T, class Value = std::uint32_t>
void check_sort(hetero::CommandList<>& list, Index size, Keys kind, bool alone_too = true) {
  CAPTURE(size, sizeof(T), std::floating_point<T>, kind);
  const auto keys = make_keys<T>(size, kind);
  std::vector<Index> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](Index a, Index b) {
    const auto by_key = std::strong_order(keys[a], keys[b]);
    return by_key != 0 ? by_key < 0 : a < b;
  });
  std::vector<Value> values(size);
  std::vector<T> sorted(size);
  std::vector<Value> moved(size);
  for (Index i = 0; i < size; ++i) {
    std::memcpy(&values[i], &i, std::min(sizeof(Value), sizeof i));
    std::memcpy(&moved[i], &order[i], std::min(sizeof(Value), sizeof i));
    sorted[i] = keys[order[i]];
  }
  Buffer on_device{list, keys};
  Buffer carried{list, values};
  hetero::sort(list, on_device, carried);
  CHECK((same_bits(list.read(on_device), sorted) && same_bits(list.read(carried), moved)));
  if (alone_too) {
    list.copy(on_device, keys);
    hetero::sort(list, on_device);
    CHECK(same_bits(list.read(on_device), sorted));
  }
}

TEST_CASE("sort") {
  auto list = open_list();
  for (const Index size : sizes_for(list, {2, 24, 25, 1009})) {
    check_sort<float>(list, size, Keys::random);
  }
  for (const Keys kind : {Keys::equal, Keys::few, Keys::sorted, Keys::falling, Keys::clustered}) {
    check_sort<std::int32_t>(list, 4099, kind, false);
  }
  check_sort<std::uint32_t>(list, 1009, Keys::random);
  check_sort<std::uint64_t, std::array<char, 3>>(list, 1009, Keys::clustered);
  check_sort<std::int64_t, std::array<double, 3>>(list, 1009, Keys::random);
  check_sort<double>(list, 4099, Keys::few, false);
  check_sort<std::uint64_t, std::uint64_t>(list, 18'439, Keys::random, false);  // more tiles than a group counts
  check_sort<std::uint32_t, std::uint64_t>(list, 8193, Keys::clustered, false);
}

TEST_CASE("the host's sort splits large ranges, and large buckets again",
          "[not-on-level_zero][not-on-cuda][not-on-checked]") {
  auto list = hetero::Manager{{.backend = "cpu", .workers = 3}}.device(0).create_command_list();
  // With values so large, a bucket is large from 2,000 keys on.
  using Large = std::array<char, 1000>;
  for (const Keys kind : {Keys::random, Keys::equal, Keys::few, Keys::sorted, Keys::falling, Keys::clustered}) {
    check_sort<std::int64_t, Large>(list, 30'011, kind, false);
    check_sort<float, Large>(list, 10'007, kind, false);
  }
  check_sort<std::int32_t>(list, 150'001, Keys::clustered);
}

template <class Key, class T>
void check_by_key(hetero::CommandList<>& list, Index size, unsigned run_length) {
  CAPTURE(size, sizeof(Key), sizeof(T), run_length);
  const auto values = exact_values<T>(size, size);
  std::vector<Key> keys = make_keys<Key>(size, Keys::few);
  const auto picks = random_values<std::uint32_t>(size, 3);
  std::vector<Key> expected_keys(size);
  std::vector<T> expected_sums(size);
  Buffer<Key> out_keys{list.device(), size};
  Buffer<T> sums{list.device(), size};
  list.fill(out_keys, 0);
  list.fill(sums, 0);
  Index runs = 0;
  for (Index i = 0; i < size; ++i) {
    keys[i] = i != 0 && picks[i] % run_length != 0 ? keys[i - 1] : keys[i];
    runs += i == 0 || std::strong_order(keys[i - 1], keys[i]) != 0 ? 1U : 0U;
    expected_keys[runs - 1] = keys[i];
    expected_sums[runs - 1] = wrapping(expected_sums[runs - 1], values[i]);
  }
  Buffer<std::uint64_t> count{list.device(), 1};
  hetero::reduce_by_key(list, out_keys, sums, count, Buffer{list, keys}, Buffer{list, values});
  CHECK(list.read(count, 0) == runs);
  CHECK((same_bits(list.read(out_keys), expected_keys) && same_bits(list.read(sums), expected_sums)));
}

TEST_CASE("reduce_by_key") {
  auto list = open_list();
  for (const Index size : sizes_for(list, {100'003})) {
    check_by_key<float, std::int64_t>(list, size, 1);
    check_by_key<std::int64_t, float>(list, size, 40);
  }
  check_by_key<double, std::uint32_t>(list, 12'289, UINT32_MAX);  // one run
  check_by_key<std::int32_t, double>(list, 70'001, 5000);
}

template <class T>
std::vector<T> rounded_results(hetero::CommandList<> list) {
  auto values = rough_values<T>(70'001);
  values.back() = -std::numeric_limits<T>::quiet_NaN();
  Words keys(values.size());
  std::ranges::generate(keys, [i = 0U]() mutable { return static_cast<unsigned>(std::sqrt(std::sqrt(i++))); });
  const Buffer in{list, values};
  Buffer<T> out{list.device(), (2 * in.size()) + 1};
  Buffer<std::uint64_t> count{list.device(), 1};
  list.fill(out, 0);
  hetero::reduce(list, out.subspan(0, 1), in.subspan(0, 9000));
  hetero::inclusive_scan(list, out.subspan(1, in.size()), in);
  hetero::reduce_by_key(list, Buffer<unsigned>{list.device(), in.size()}, out.subspan(1 + in.size()), count,
                        Buffer{list, keys}, in);
  CHECK(bits(list.read(out, 0)) == bits(stated_sum(std::vector<T>(values.begin(), values.begin() + 9000))));
  return list.read(out);
}

TEST_CASE("floating-point results have the bits of the CPU's, on one worker") {
  const auto cpu = hetero::Manager{{.backend = "cpu", .workers = 1}}.device(0);
  CHECK(same_bits(rounded_results<float>(open_list()), rounded_results<float>(cpu.create_command_list())));
}

TEST_CASE("sums keep their order over several blocks of tiles", "[long]") {
  auto list = open_list();
  const auto values = rough_values<float>((530 * 4096) + 7);
  Buffer in{list, values};
  Buffer<float> total{list.device(), 1};
  for (const Index first : {0U, 1U}) {  // aligned or not
    hetero::reduce(list, total, in.subspan(first));
    CHECK(bits(list.read(total, 0)) ==
          bits(stated_sum(std::vector(values.begin() + static_cast<long>(first), values.end()))));
  }
  hetero::inclusive_scan(list, in, in);
  CHECK(same_bits(list.read(in), stated_scan(values)));
}

TEST_CASE("algorithms check their operands, and go into recordings") {
  auto list = open_list();
  const auto values = random_values<std::uint32_t>(5000);
  Buffer a{list, values};
  Buffer b{list, values};
  Buffer<std::uint64_t> count{list.device(), 2};
  Buffer<bool> flags{list.device(), a.size()};
  const auto one = count.subspan(0, 1);
  const auto head = a.subspan(0, 100);
  const auto shifted = a.subspan(1, 100);
  const auto other = [&](Index number) { return b.subspan(100 * number, 100); };
  expect_error(Errc::size_mismatch, {"reduce", "total has 100", "properties.cpp"},
               [&] { hetero::reduce(list, head, b); });
  expect_error(Errc::overlap, {"total", "overlaps in"}, [&] { hetero::reduce(list, a.subspan(7, 1), a); });
  expect_error(Errc::size_mismatch, {"inclusive_scan", "100", "5000"}, [&] { hetero::inclusive_scan(list, head, b); });
  expect_error(Errc::overlap, {"exclusive_scan"}, [&] { hetero::exclusive_scan(list, head, shifted); });
  expect_error(Errc::size_mismatch, {"flags has 100"},
               [&] { hetero::compact(list, a, one, b, flags.subspan(0, 100)); });
  expect_error(Errc::size_mismatch, {"at least 5000"}, [&] { hetero::compact(list, head, one, b, flags); });
  expect_error(Errc::size_mismatch, {"count has 2"}, [&] { hetero::compact(list, a, count, b, flags); });
  expect_error(Errc::overlap, {"out", "in"}, [&] { hetero::compact(list, a, one, a, flags); });
  expect_error(Errc::size_mismatch, {"sort", "values has 100"}, [&] { hetero::sort(list, b, head); });
  expect_error(Errc::overlap, {"values", "keys"}, [&] { hetero::sort(list, head, shifted); });
  expect_error(Errc::size_mismatch, {"values has 5000"},
               [&] { hetero::reduce_by_key(list, other(0), other(1), one, other(2), a); });
  expect_error(Errc::overlap, {"out,", "values"},
               [&] { hetero::reduce_by_key(list, other(0), head, one, other(1), shifted); });
  CHECK((list.read(a) == values && list.read(b) == values));

  const std::size_t in_use = list.device().memory_stats().in_use;
  {
    const auto recording = list.device().record([&](auto& recorder) { hetero::inclusive_scan(recorder, a, a); });
    list.replay(recording);
    list.replay(recording);
  }
  Words expected = values;
  std::inclusive_scan(expected.begin(), expected.end(), expected.begin());
  std::inclusive_scan(expected.begin(), expected.end(), expected.begin());
  CHECK(list.read(a) == expected);
  CHECK(list.device().memory_stats().in_use == in_use);
}

}  // namespace
}  // namespace test::algorithms
