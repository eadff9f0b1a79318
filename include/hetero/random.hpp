// Random numbers for kernels and for the host, with the same bits on every device. The sequences are part of the API.
//
//     hetero::Random random{seed, i};
//     const double step = hetero::normal<double>(random);
#pragma once

#include <concepts>
#include <cstdint>
#include <hetero/kernel/assert.hpp>
#include <hetero/math.hpp>

namespace hetero {

/// Philox4x32-10, by Salmon, Moraes, Dror and Shaw. It meets `std::uniform_random_bit_generator`, and is cheap to make,
/// so each item makes its own.
class Random {
 public:
  using result_type = std::uint32_t;

  /// Any two numbers will do, and no two pairs share a sequence. `seed` is Philox's key, and `stream` the upper half of
  /// its counter.
  template <std::integral Seed, std::integral Stream = int>
  explicit constexpr Random(Seed seed, Stream stream = 0) noexcept
      : seed_{static_cast<std::uint64_t>(seed)}, stream_{static_cast<std::uint64_t>(stream)} {}

  /// The least result.
  static constexpr result_type(min)() noexcept { return 0; }
  /// The greatest result.
  static constexpr result_type(max)() noexcept { return ~result_type{0}; }

  /// The next 32 bits. Each block of Philox gives its four words in order.
  constexpr result_type operator()() noexcept {
    if (left_ == 0) {
      next_block();
    }
    // An index into the words would keep them out of a GPU's registers.
    const result_type word = a_;
    a_ = b_;
    b_ = c_;
    c_ = d_;
    --left_;
    return word;
  }

 private:
  static constexpr result_type low(std::uint64_t both) noexcept { return static_cast<result_type>(both); }
  static constexpr result_type high(std::uint64_t both) noexcept { return static_cast<result_type>(both >> 32U); }

  constexpr void next_block() noexcept {
    a_ = low(block_);
    b_ = high(block_);
    c_ = low(stream_);
    d_ = high(stream_);
#pragma GCC unroll 10
    for (result_type round = 0; round < 10; ++round) {
      const std::uint64_t first = std::uint64_t{a_} * 0xD2511F53U;
      const std::uint64_t second = std::uint64_t{c_} * 0xCD9E8D57U;
      a_ = high(second) ^ b_ ^ (low(seed_) + (round * 0x9E3779B9U));
      c_ = high(first) ^ d_ ^ (high(seed_) + (round * 0xBB67AE85U));
      b_ = low(second);
      d_ = low(first);
    }
    ++block_;
    left_ = 4;
  }

  std::uint64_t seed_;
  std::uint64_t stream_;
  std::uint64_t block_ = 0;
  result_type a_ = 0;
  result_type b_ = 0;
  result_type c_ = 0;
  result_type d_ = 0;
  unsigned left_ = 0;
};

HETERO_DETAIL_BEGIN_STRICT

/// A number in [0, 1). A `float` has the top 24 bits of one word. A `double` has the top 27 bits of one word, and then
/// the top 26 of the next.
template <detail::Real T>
constexpr T uniform(Random& random) noexcept {
  if constexpr (std::same_as<T, float>) {
    return static_cast<T>(static_cast<std::int32_t>(random() >> 8U)) * 0x1p-24F;
  } else {
    const auto high = static_cast<std::int32_t>(random() >> 5U);
    return (high * 0x1p-27) + (static_cast<std::int32_t>(random() >> 6U) * 0x1p-53);
  }
}

/// A standard normal deviate, by Box and Muller's method: `sqrt(-2 log u) cos(2 pi v)`, where `v` is the second of two
/// uniform numbers. A `double` has 1 less the first as `u`, and reaches 8.5. A `float` takes 31 bits for `u`, and
/// reaches 6.6.
template <detail::Real T>
T normal(Random& random) noexcept {
  T u = 0;
  if constexpr (std::same_as<T, float>) {
    u = (static_cast<T>(static_cast<std::int32_t>(random() >> 1U)) + 0.5F) * 0x1p-31F;
  } else {
    u = 1 - uniform<T>(random);
  }
  return math::sqrt(-2 * math::log(u)) * math::cos(2 * detail::maths::pi<T>.high * uniform<T>(random));
}

HETERO_DETAIL_END_STRICT

/// An integer from 0 to `count - 1`, with no bias, by Lemire's method. Each try takes one word, or two from a `count`
/// of 2^32 on. A `count` that is not positive is a failed assertion.
template <std::integral Integer>
  requires(sizeof(Integer) <= 8)
Integer below(Random& random, Integer count) {
  HETERO_ASSERT(count > 0);
  const auto pick = [&]<class Word, class Wide>(Word bound, Wide product) {
    do {
      Word word = random();
      if constexpr (sizeof(Word) == 8) {
        word = (word << 32U) | random();
      }
      product = Wide{word} * bound;
    } while (static_cast<Word>(product) < bound && static_cast<Word>(product) < (Word{0} - bound) % bound);
    return static_cast<Integer>(product >> (8 * sizeof(Word)));
  };
  const auto bound = static_cast<std::uint64_t>(count);
  return bound >> 32U == 0 ? pick(static_cast<std::uint32_t>(bound), std::uint64_t{}) : pick(bound, __uint128_t{});
}

}  // namespace hetero
