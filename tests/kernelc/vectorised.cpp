// vectorised.sh builds this with the kernels of random_items.py. Each width of vector must give what a plain loop
// gives, and read nothing beside its input.
#include <sys/mman.h>

#include <bit>
#include <cmath>
#include <cstdio>
#include <hetero/detail/launch/code_for.hpp>
#include <random>
#include <vector>

namespace {

using hetero::Index;
using u32 = std::uint32_t;

constexpr u32 inputs = 4096;
constexpr u32 items = 700;

struct Data {
  Index first;
  u32 n;
  u32 small;
  const u32* in;
  const std::uint8_t* bytes;
  const std::uint64_t* wide;
  u32* hashes;
  u32* out;
  u32* totals;
  std::uint16_t* backwards;
};

/// Only the lanes that are inside may read.
template <class T, class Number>
u32 read(const T* values, Number index) {
  return std::cmp_greater_equal(index, 0) && std::cmp_less(index, inputs) ? static_cast<u32>(values[index]) : 7;
}

/// Between two pages that fault.
template <class T>
const T* fenced_values() {
  constexpr std::size_t fence = 65536;
  char* pages = static_cast<char*>(mmap(nullptr, 3 * fence, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(pages + fence, inputs * sizeof(T), PROT_READ | PROT_WRITE);
  T* values = reinterpret_cast<T*>(pages + fence);
  std::generate_n(values, inputs, [random = std::mt19937{}]() mutable { return static_cast<T>(random()); });
  return values;
}

template <class Run>
auto results_of(Index first, u32 small, Run run) {
  static const std::tuple in{fenced_values<u32>(), fenced_values<std::uint8_t>(), fenced_values<std::uint64_t>()};
  std::vector<u32> words((4 * items) + 4);
  std::vector<std::uint16_t> backwards(items);
  run(Data{first, items, small, get<0>(in), get<1>(in), get<2>(in), words.data(), &words[items],
           &words[Index{4} * items], backwards.data()});
  return std::pair{words, backwards};
}

int failures = 0;

template <class Kernel>
[[maybe_unused]] void check(int seed, const Kernel& kernel) {
  const hetero::detail::KernelCode& code = *hetero::detail::compiled_code<true, false, false, Index, Kernel, Data>();
  u32 small = 0;
  // An index of each narrower type wraps in one of these.
  for (const Index first : {0UL, 0UL, 3UL, 32'500UL, (1UL << 31U) - 333, (1UL << 32U) - 50}) {
    const auto expected = results_of(first, ++small, [&](const Data& data) {
      for (Index i = first; i < first + items; ++i) {
        kernel(i, data);
      }
    });
    for (std::size_t level = 0; level <= hetero::detail::vector_level(); ++level) {
      const auto found = results_of(first, small, [&](const Data& data) {
        const hetero::detail::host_code::PlainJob<Index, Kernel, Data> job{kernel, {data}, {}};
        for (Index done = 0, piece = 0; done < items; done += piece) {
          piece = std::min((piece * 3) + small, items - done);
          code.loops.items.at(level)(&job, first + done, first + done + piece);
        }
      });
      if (found != expected) {
        std::printf("seed %d is wrong at level %zu, from item %zu\n", seed, level, first);
        ++failures;
      }
    }
  }
}

}  // namespace

int main() {
#if __has_include(<random_items.inc>)
#include <random_items.inc>
#endif
  return failures == 0 ? 0 : 1;
}
