// Kernels that use each thing that the manual promises.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <hetero/kernel.hpp>
#include <span>

HETERO_KERNEL(count_visits, hetero::Index i, int* visits) { ++visits[i]; }

HETERO_KERNEL(do_nothing, hetero::Index /*i*/) {}

namespace test {

HETERO_KERNEL(number_2d, hetero::Index2 i, hetero::Index width, hetero::Index* out) {
  out[i.y * width + i.x] += 1 + i.x + 1000 * i.y;
}

HETERO_KERNEL(number_3d, hetero::Index3 i, hetero::Index3 size, hetero::Index* out) {
  out[(i.z * size.y + i.y) * size.x + i.x] += 1 + i.x + 1000 * i.y + 1'000'000 * i.z;
}

/// Counts and adds up the indices from `first` on, and those next to a multiple of 2^31.
HETERO_KERNEL(sample, hetero::Index i, hetero::Index first, std::uint64_t* count_and_sum) {
  if (i >= first || ((i + 1) & 0x7FFF'FFFEU) == 0) {
    hetero::atomic_add(&count_and_sum[0], 1);
    hetero::atomic_add(&count_and_sum[1], i);
  }
}

struct Money {
  std::int64_t cents;
  friend Money operator+(Money a, Money b) { return {a.cents + b.cents}; }
  friend bool operator==(Money, Money) = default;
};

HETERO_KERNEL_TEMPLATE(add, T, (std::int16_t, float, double, Money), hetero::Index i, T amount, T* values) {
  values[i] = static_cast<T>(values[i] + amount);
}

HETERO_KERNEL(divide, hetero::Index i, float divisor, float* values) { values[i] /= divisor; }
HETERO_KERNEL(take_root, hetero::Index i, float* values) { values[i] = std::sqrt(values[i]); }

enum class Mode : std::uint8_t { plain, doubled };

struct alignas(32) Recipe {
  char letter;
  std::array<std::int16_t, 3> weights;
  const int* extra;

  int weigh(int value) const { return value * weights[static_cast<std::size_t>(value) % 3] + letter; }
};

template <std::integral T>
T triangle(const T& count) {
  T sum = 0;
  for (T step = 0; step < count; ++step) {
    sum += step;
  }
  return sum;
}

inline constexpr std::array primes{2, 3, 5, 7};

HETERO_KERNEL(cook, hetero::Index i, bool negate, const Recipe& recipe, Mode mode, std::array<char, 3> letters,
              int* out) {
  const int value = static_cast<int>(i);
  const auto finish = [&](int sum) { return (mode == Mode::doubled ? 2 : 1) * (negate ? -sum : sum); };
  out[i] = finish(recipe.weigh(value) + triangle(value) + std::clamp(value, 3, 9) + std::abs(5 - value) +
                  primes[i % 4] + letters[i % 3] + recipe.extra[i] + std::popcount(i));
}

template <class T>
struct Totals {
  T sum;
  T least;
  T most;
  T last;
  T displaced;
  T claimed;
  T claims;
};

HETERO_KERNEL_TEMPLATE(reduce, T, (int, std::uint64_t, float), hetero::Index i, const T* in, Totals<T>* totals) {
  hetero::atomic_add(&totals->sum, in[i]);
  hetero::atomic_min(&totals->least, in[i]);
  hetero::atomic_max(&totals->most, in[i]);
  hetero::atomic_add(&totals->displaced, hetero::atomic_exchange(&totals->last, in[i]));
  if (hetero::atomic_compare_exchange(&totals->claimed, 0, 1) == 0) {
    hetero::atomic_add(&totals->claims, 1);
  }
}

/// It reads `in`, though that is not `const`, and only `count` meets an atomic.
HETERO_KERNEL(keep_odd, hetero::Index /*i*/, std::span<int> in, int* out, int* count) {
  for (const int value : in) {
    if (value % 2 != 0) {
      out[hetero::atomic_add(count, 1)] = value;
    }
  }
}

HETERO_KERNEL(count_remainders, hetero::Index i, std::size_t size, hetero::Histogram<int>& bins) { bins.add(i % size); }

HETERO_KERNEL(follow_integer, hetero::Index i, std::uintptr_t address) {
  reinterpret_cast<int*>(address)[i] = 5;  // NOLINT(performance-no-int-to-ptr): a user may
}

HETERO_KERNEL(follow_table, hetero::Index i, int* const* table) { table[0][i] += 2; }

// As if a definition had reached one compiler alone.
#if defined(HETERO_DETAIL_KERNELC)
using Disputed = int;
#else
using Disputed = long;
#endif

HETERO_KERNEL(disputed_element, hetero::Index i, int value, Disputed* out) { out[i] = value; }

HETERO_KERNEL(sum_spans, hetero::Index i, std::span<const int> in, int start, const std::span<int>& out) {
  out[i] = start + 1000 * static_cast<int>(out.size());
  for (const int value : in) {
    out[i] += value;
  }
}

namespace v1 {
HETERO_KERNEL(sign, hetero::Index i, int* out) { out[i] = 1; }
}  // namespace v1

inline namespace v2 {
HETERO_KERNEL(sign, hetero::Index i, int* out) { out[i] = 2; }
}  // namespace v2

namespace {  // NOLINT(misc-anonymous-namespace-in-header): a user may
HETERO_KERNEL(sign_unnamed, hetero::Index i, int* out) { out[i] = 3; }
}  // namespace

}  // namespace test
