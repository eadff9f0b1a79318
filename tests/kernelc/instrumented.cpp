// instrumented.sh builds this with one set of flags after another. Given an argument, the kernel writes out of bounds.
#include <array>
#include <cassert>
#include <cstdio>
#include <cstring>
#include <hetero/detail/launch/code_for.hpp>
#include <vector>

int main(int count, char** /*arguments*/) {
  using namespace hetero;
  const auto kernel = [](Index i, int* values, float factor) {
    char letters[8]{};
    assert(factor > 0);
    values[i] += std::array{0, 0, 0, 0}.at(i);
    std::strncpy(letters, "abc", i % 4);
    values[i] =
        (values[i] * 3) + static_cast<int>(std::strlen(letters)) + static_cast<int>(factor * static_cast<float>(i));
  };
  std::vector<int> values(3, 1);
  const detail::host_code::PlainJob<Index, decltype(kernel), int*, float> job{kernel, {values.data(), 10.F}, {}};
  const detail::KernelCode& code = *detail::compiled_code<true, true, false, Index, decltype(kernel), int*, float>();
  for (std::size_t level = 0; level <= detail::vector_level(); ++level) {
    values.assign(3, 1);
    code.loops.items.at(level)(&job, 0, count == 1 ? 3 : 4);
    std::printf("%d %d %d; ", values[0], values[1], values[2]);
  }
  std::printf("%zu failures, %zu words\n", code.failures.size, code.passed.size);
  return 0;
}
