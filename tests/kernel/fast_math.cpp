// Built with and without -ffast-math, this prints the same: the bits of what the library's own code computes.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <hetero/algorithm.hpp>
#include <hetero/hetero.hpp>
#include <random>
#include <string_view>
#include <vector>

namespace {

/// No floating-point value passes through this file's own code, which the flag may change as it likes.
template <class T>
void print(const char* name, hetero::CommandList<hetero::Cpu>& list, const std::vector<T>& values) {
  list.synchronize();
  const std::string_view bytes{reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
  std::printf("%s of %zu: %zx\n", name, values.size(), std::hash<std::string_view>{}(bytes));
}

enum class Values { rough, negative_zeros, with_infinity, with_nan };

template <class T>
std::vector<T> make_values(std::size_t size, Values kind) {
  using Bits = hetero::detail::BitsOf<T>;
  constexpr Bits sign = Bits{1} << ((8 * sizeof(T)) - 1);
  constexpr Bits unit = Bits{1} << (std::numeric_limits<T>::digits - 1);
  std::mt19937_64 random{size};
  std::vector<T> values(size);
  for (std::size_t i = 0; i < size; ++i) {
    // Between 2^-7 and 2^9, of either sign.
    auto bits = static_cast<Bits>((sign / 2) - (8 * unit) + (random() % (16 * unit)) + (random() % 2 * sign));
    if (kind == Values::negative_zeros) {
      bits = sign;
    } else if (kind != Values::rough && i == size / 2) {
      bits = kind == Values::with_nan ? ~Bits{0} : sign - unit;
    }
    std::memcpy(&values[i], &bits, sizeof bits);
  }
  return values;
}

template <class T>
void print_results(hetero::CommandList<hetero::Cpu>& list, std::size_t size, Values kind) {
  std::vector<T> in = make_values<T>(size, kind);
  std::vector<T> pair(2);
  const auto extremes = [](hetero::Index i, const T* x, hetero::Min<T>& least, hetero::Max<T>& most) {
    least.combine(x[i]);
    most.combine(x[i]);
  };
  list.launch(size, extremes, in, std::span{pair}.first(1), std::span{pair}.last(1));
  print("extremes", list, pair);
  if (kind != Values::with_nan) {
    std::vector<T> out(size);
    std::vector<unsigned> keys(size);
    std::vector<unsigned> out_keys(size);
    std::vector<std::uint64_t> count(1);
    std::ranges::generate(keys, [i = 0U]() mutable { return i++ / 100; });
    hetero::reduce(list, std::span{pair}.first(1), in);
    print("reduce", list, pair);
    hetero::inclusive_scan(list, out, in);
    print("inclusive_scan", list, out);
    hetero::exclusive_scan(list, out, in);
    print("exclusive_scan", list, out);
    hetero::reduce_by_key(list, out_keys, out, count, keys, in);
    print("reduce_by_key", list, out);
  }
  hetero::sort(list, in);
  print("sort", list, in);
}

}  // namespace

int main() {
  auto list = hetero::Manager<hetero::Cpu>{}.device(0).create_command_list();
  for (const Values kind : {Values::rough, Values::negative_zeros, Values::with_infinity, Values::with_nan}) {
    for (const std::size_t size : {0U, 5U, 300U, 70'001U}) {
      print_results<float>(list, size, kind);
      print_results<double>(list, size, kind);
    }
  }
  return 0;
}
