// Prints a digest of the host's results, for flags.sh.
#include <cstdio>

#include "math/functions.hpp"

namespace {

template <class T>
std::uint64_t digest() {
  using Bits = test::math::Bits<T>;
  std::uint64_t sum = 0;
  const auto add = [&](T result) { sum = (sum * 0x100000001B3) + std::bit_cast<Bits>(result); };
  // The arguments are made of bits, which no flag can change. Every other one is between 1/16 and 16.
  std::mt19937_64 random;
  const auto argument = [&](bool modest) {
    constexpr Bits unit = hetero::detail::maths::unit_bit<T>;
    auto bits = static_cast<Bits>(random());
    bits -=
        (bits | hetero::detail::maths::sign_bit<T>) >= -unit ? unit : 0;  // -ffast-math promises that there is no NaN
    return std::bit_cast<T>(modest ? std::bit_cast<Bits>(T{0.0625}) + (bits % (8 * unit)) : bits);
  };
  for (int index = 0; index < 20'000; ++index) {
    const T x = argument(index % 2 == 0);
    const T y = argument(index % 4 != 1);
#define UNARY(name, bound) add(hetero::math::name(x));
#define BINARY(name, bound) add(hetero::math::name(x, y));
    UNARY_FUNCTIONS(UNARY)
    BINARY_FUNCTIONS(BINARY)
  }
  return sum;
}

}  // namespace

int main() { std::printf("%lx %lx\n", digest<float>(), digest<double>()); }
