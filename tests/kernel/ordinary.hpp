// Kernels of ordinary C++. Each fills in a few numbers, which the test compares with the host's.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstring>
#include <functional>
#include <hetero/kernel.hpp>
#include <limits>
#include <numeric>
#include <optional>
#include <ranges>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>

// NOLINTBEGIN(modernize-use-ranges,bugprone-signed-char-misuse,concurrency-mt-unsafe): users write all of this
namespace test::ordinary {

struct Results {
  template <class... Values>
  void add(Values... each) {
    (put(each), ...);
  }

  template <class T>
  void put(T value) {
    if constexpr (std::is_floating_point_v<T>) {
      reals[real_count++] = static_cast<double>(value);
    } else {
      integers[integer_count++] = static_cast<std::int64_t>(value);
    }
  }

  template <class T>
  void put(std::complex<T> value) {
    add(value.real(), value.imag());
  }

  void add_all(const auto& range) {
    for (const auto value : range) {
      put(value);
    }
  }

  std::array<std::int64_t, 64> integers;
  std::array<double, 32> reals;
  std::size_t integer_count;
  std::size_t real_count;
};

template <std::size_t Size = 8>
std::array<int, Size> numbers(int n) {
  std::array<int, Size> values{};
  auto state = static_cast<unsigned>(n) + 1;
  for (int& value : values) {
    state = state * 1'664'525U + 1'013'904'223U;
    value = static_cast<int>(state >> 27U);
  }
  return values;
}

inline std::array<char, 16> word(int n) { return {'a', 'b', static_cast<char>('a' + n), ' ', 'x', 'b', 'c'}; }
inline int sign(int value) { return (value > 0 ? 1 : 0) - (value < 0 ? 1 : 0); }

template <class T>
void real_parts(T x, Results& out) {
  int exponent = 0;
  int quotient = 0;
  T whole = 0;
  out.add(std::frexp(x, &exponent), std::modf(x, &whole), std::remquo(x, T{0.75}, &quotient));
  out.add(exponent, whole, quotient & 7, std::ilogb(x), std::logb(x), std::scalbn(x, 3), std::scalbln(x, -2L));
  out.add(std::lround(x), std::llround(-x), std::lrint(x), std::llrint(x), std::nearbyint(x), std::lgamma(x + 3));
  out.add(std::lerp(x, 2 * x, T{0.25}), std::hypot(x, T{2}, T{3}), std::midpoint(x, T{1}));
}

template <class T>
void complex_arithmetic(T x, Results& out) {
  const std::complex<T> z{x, 2 - x};
  const std::complex<T> w{T{0.5}, x + 1};
  const std::complex<T> infinite{std::numeric_limits<T>::infinity(), std::numeric_limits<T>::quiet_NaN()};
  out.add(z + w, z - w, z * w, z / w, w / z, z * x, x / w, std::conj(z), std::abs(z), std::arg(z), std::norm(z));
  out.add(std::isinf(std::abs(infinite * w)), std::isinf(std::abs(z / std::complex<T>{})), w / infinite == T{0},
          z == w);
}

template <class T>
void complex_functions(T x, Results& out) {
  const std::complex<T> z{x - T{1.25}, T{0.75}};
  out.add(std::exp(z), std::log(z), std::sqrt(z), std::pow(z, z), std::pow(z, 3), std::polar(x, T{1}), std::proj(z));
  out.add(std::sin(z), std::cos(z), std::tan(z), std::sinh(z), std::cosh(z), std::tanh(z), std::log10(z));
}

struct Shape {
  int side = 2;
  int area() const { return side * side; }
  friend auto operator<=>(const Shape&, const Shape&) = default;
};

struct Cube : Shape {
  unsigned colour : 3 = 5;
  int shade : 5 = -7;
};

struct Tally {
  explicit Tally(int& where) : total{where} {}
  Tally(const Tally&) = delete;
  Tally& operator=(const Tally&) = delete;
  ~Tally() { ++total; }
  int& total;
};

#define ORDINARY(name)                                                                                   \
  inline void name##_of(int n, Results& out);                                                            \
  HETERO_KERNEL(name, hetero::Index i, Results* results) { name##_of(static_cast<int>(i), results[i]); } \
  inline void name##_of(int n, Results& out)

ORDINARY(endless_loop) {
  int steps = 0;
  n += 27;
  while (true) {
    if (n == 1) {
      break;
    }
    n = n % 2 != 0 ? 3 * n + 1 : n / 2;
    ++steps;
  }
  out.add(steps);
}

ORDINARY(jumps) {
  int total = 0;
  for (int row = 0;; ++row) {
    const Tally tally{total};
    if (row % 3 == 1) {
      continue;
    }
    int column = 0;
    do {
      switch ((row + column + n) % 4) {
        case 0:
          total += 3;
          [[fallthrough]];
        case 1:
          total *= 2;
          break;
        case 2:
          continue;
        default:
          if (total > 500) [[unlikely]] {
            out.add(total, row);
            return;
          }
      }
    } while (++column < 3);
  }
}

ORDINARY(swap_loop) {
  std::int64_t* cell = out.integers.data();
  out.add(n + 2);
  for (std::int64_t seen = 0;;) {
    const std::int64_t found = hetero::atomic_compare_exchange(cell, seen, seen * seen);
    if (found == seen) {
      break;
    }
    seen = found;
  }
}

ORDINARY(bitwise_atomics) {
  std::int64_t* cell = out.integers.data();
  out.add(0x0FF0 + n);
  out.add(hetero::atomic_and(cell, 0x3C3F));
  out.add(hetero::atomic_or(cell, -0x10000));
  out.add(hetero::atomic_xor(cell, 0x5555));
}

ORDINARY(sort) {
  auto few = numbers<5>(n);
  auto many = numbers<50>(n);
  std::sort(few.begin(), few.end());
  std::ranges::sort(many, std::greater{});
  out.add_all(few);
  out.add_all(many);
}

ORDINARY(selection) {
  auto values = numbers<20>(n);
  std::nth_element(values.begin(), values.begin() + 7, values.end());
  out.add(values[7]);
  std::partial_sort(values.begin(), values.begin() + 3, values.end());
  out.add(values[0], values[1], values[2], std::ranges::minmax(values).max);
}

ORDINARY(heap) {
  auto values = numbers(n);
  std::ranges::make_heap(values);
  out.add(std::ranges::is_heap(values));
  std::ranges::sort_heap(values);
  out.add_all(values);
}

ORDINARY(searches) {
  constexpr std::array sorted{1, 2, 2, 3, 5, 8, 13};
  const auto values = numbers(n);
  out.add(std::ranges::lower_bound(sorted, n) - sorted.begin(), std::ranges::binary_search(sorted, n + 3));
  out.add(std::ranges::count_if(values, [n](int value) { return value > n * 5; }),
          std::ranges::find(values, values[3]) - values.begin(), std::ranges::max_element(values) - values.begin());
}

ORDINARY(moves) {
  auto values = numbers(n);
  std::copy(values.begin() + 2, values.end(), values.begin());
  std::copy_backward(values.begin(), values.end() - n, values.end());
  std::rotate(values.begin(), values.begin() + n, values.end());
  std::ranges::reverse(values);
  std::fill_n(values.begin(), n, 4);
  out.add_all(values);
}

ORDINARY(removal) {
  auto values = numbers(n);
  const auto odd = [](int value) { return value % 2 != 0; };
  out.add(std::partition(values.begin(), values.end(), odd) - values.begin());
  out.add(std::unique(values.begin(), values.end()) - values.begin());
  out.add(std::remove_if(values.begin(), values.end(), odd) - values.begin());
}

ORDINARY(sets) {
  const std::array left{0, n + 1, 7, 9};
  constexpr std::array right{2, 3, 7};
  std::array<int, 7> all{};
  std::ranges::merge(left, right, all.begin());
  out.add_all(all);
  out.add(std::ranges::set_intersection(left, right, all.begin()).out - all.begin());
  std::next_permutation(all.begin(), all.end());
  out.add_all(all);
}

ORDINARY(numerics) {
  auto values = numbers(n);
  out.add(std::accumulate(values.begin(), values.end(), 0), std::gcd(values[0], 24), std::lcm(values[1], 6),
          std::inner_product(values.begin(), values.end(), values.begin(), 0L), std::midpoint(n, 9));
  std::inclusive_scan(values.begin(), values.end(), values.begin());
  out.add_all(values);
}

ORDINARY(comparisons) {
  const auto text = word(n);
  out.add(text == word(2), text < word(1), numbers(n) == numbers(1), Shape{n} < Shape{2}, std::cmp_less(-n, 1U),
          std::tuple{n, 2} >= std::tuple{1, n}, std::is_lt(static_cast<float>(n) <=> 1.5F));
}

ORDINARY(views) {
  for (const int value : std::views::iota(n) | std::views::filter([](int x) { return x % 3 == 0; }) |
                             std::views::transform([](int x) { return x * x; }) | std::views::take(4)) {
    out.add(value);
  }
}

ORDINARY(spans) {
  auto values = numbers(n);
  const std::span<int> all{values};
  out.add_all(all.subspan(static_cast<std::size_t>(n), 3));
  out.add(all.last(2).front(), std::as_bytes(all)[4], *all.rbegin());
}

ORDINARY(bits) {
  const auto wide = 0x0123'4567'89AB'CDEFULL << n;
  const auto narrow = static_cast<std::uint8_t>(n * 24);
  out.add(std::popcount(wide), std::countl_zero(wide), std::countr_zero(wide), std::countl_one(~wide),
          std::countr_one(narrow), std::rotl(wide, n + 9), std::rotr(narrow, n), std::bit_ceil(narrow),
          std::bit_floor(wide), std::bit_width(wide), std::has_single_bit(narrow),
          std::bit_cast<std::uint32_t>(static_cast<float>(n)), __builtin_bswap32(static_cast<unsigned>(wide)),
          __builtin_bswap64(wide));
}

ORDINARY(overflow) {
  constexpr std::array<std::int64_t, 4> edges{INT64_MIN, -1, 3, INT64_MAX};
  for (const std::int64_t edge : edges) {
    const std::int64_t other = edges[static_cast<std::size_t>(n) % 4];
    std::int64_t wide = 0;
    std::uint64_t positive = 0;
    std::int8_t narrow = 0;
    out.add(__builtin_add_overflow(edge, other, &wide));
    out.add(wide, __builtin_sub_overflow(edge, other, &positive));
    out.add(positive, __builtin_mul_overflow(edge, other, &wide));
    out.add(wide, __builtin_mul_overflow(edge, static_cast<unsigned>(n) * 40, &narrow));
    out.add(narrow, __builtin_ssubl_overflow(other, edge, &wide));
  }
}

ORDINARY(memory) {
  auto text = word(n);
  const auto size = static_cast<std::size_t>(n);
  out.add(sign(std::memcmp(text.data(), "abc", 3)),
          static_cast<const char*>(std::memchr(text.data(), 'c', 8)) - text.data());
  std::memmove(&text[1], text.data(), size + 2);
  std::memmove(&text[3], &text[4], size);
  std::memset(&text[8], n + 1, size);
  std::memcpy(&text[12], text.data(), size);
  out.add_all(text);
}

ORDINARY(c_strings) {
  const auto letters = word(n);
  const char* text = letters.data();
  out.add(std::strlen(text + n), sign(std::strcmp(text, "abb xbc")), sign(std::strncmp(text, "abc!", 3)),
          std::strchr(text, 'c') - text, std::strrchr(text, 'b') - text, std::strstr(text, "bc") - text,
          std::strspn(text, "ab"), std::strcspn(text, "cd"), std::strpbrk(text, "dx") - text,
          std::strstr(text, "q") == nullptr);
  std::array<char, 32> joined{};
  std::strncpy(joined.data(), text + n, 12);
  std::strncat(joined.data(), text, 2);
  // NOLINTBEGIN(clang-analyzer-security.insecureAPI.strcpy): they are what is tested
  std::strcpy(&joined[20], text);
  std::strcat(joined.data(), text + 4);
  // NOLINTEND(clang-analyzer-security.insecureAPI.strcpy)
  out.add_all(joined);
}

ORDINARY(string_views) {
  const auto letters = word(n);
  std::string_view text{letters.data()};
  out.add(text == "abb xbc", text < "abc", text.find('c'), text.find("bc"), text.rfind('b'),
          text.find_first_not_of("ab"));
  text.remove_prefix(2);
  out.add(text.size(), text.front());
}

ORDINARY(float_parts) { real_parts(2.5F + 1.125F * static_cast<float>(n), out); }
ORDINARY(double_parts) { real_parts(2.5 + 1.125 * n, out); }

ORDINARY(classification) {
  using Limits = std::numeric_limits<float>;
  constexpr std::array values{-0.0F, 1.5F, -Limits::infinity(), Limits::quiet_NaN()};
  const float x = values[static_cast<std::size_t>(n) % 4];
  out.add(std::fpclassify(x), std::isnan(x), std::isinf(x), std::isfinite(x), std::isnormal(x), std::signbit(x),
          std::isgreater(x, 1.0F), std::islessgreater(x, 0.0F), std::isunordered(x, 0.0F), std::isnan(std::nanf("")));
}

ORDINARY(float_complex) { complex_arithmetic(0.25F + static_cast<float>(n), out); }
ORDINARY(double_complex) { complex_arithmetic(0.25 + n, out); }
ORDINARY(float_complex_functions) { complex_functions(0.5F + static_cast<float>(n), out); }
ORDINARY(double_complex_functions) { complex_functions(0.5 + n, out); }

ORDINARY(optionals) {
  const std::optional<Shape> shape = n % 2 == 0 ? std::optional{Shape{n}} : std::nullopt;
  std::variant<int, float> number = n;
  if (n > 1) {
    number = std::variant<int, float>{2.5F};
  }
  const auto [first, second] = std::pair{n, std::tuple{1, n * 2}};
  out.add(shape.value_or(Shape{}).area(), number.index(), std::get_if<int>(&number) != nullptr, first,
          std::get<1>(second));
}

ORDINARY(classes) {
  Cube cube;
  cube.side += n;
  cube.shade += n & 3;
  int Shape::* const member = &Shape::side;
  const auto twice = [&cube](auto extra) { return cube.area() * 2 + extra; };
  out.add(cube.*member, cube.colour, cube.shade, twice(n));
}

ORDINARY(conversions) {
  const auto large = static_cast<std::uint64_t>(n + 1) << 61U;
  assert(n >= 0);
  out.add(static_cast<float>(large), static_cast<std::int16_t>(n * 20'000),
          static_cast<int>(-2.75F * static_cast<float>(n)), -7 / (n + 1), -7 % (n + 1), large / 3, -n >> 1,
          std::abs(-n), std::abs(-5L * n));
}

#undef ORDINARY

}  // namespace test::ordinary
// NOLINTEND(modernize-use-ranges,bugprone-signed-char-misuse,concurrency-mt-unsafe)
