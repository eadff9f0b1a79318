// Ordinary C++ gives on a device what it gives on the host.
#include "kernel/ordinary.hpp"

#include "kernel/on_device.hpp"

namespace test::ordinary {
namespace {

struct Comparison {
  hetero::CommandList<> list = open_list();

  template <class... Kernels>
  void of(const Kernels&... kernels) {
    (compare(kernels), ...);
  }

  template <class Kernel>
  void compare(const Kernel& kernel) {
    std::vector<Results> expected(4);
    hetero::Buffer results{list, expected};
    list.launch(expected.size(), kernel, results);
    const std::vector<Results> found = read(list, results);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      INFO(Kernel::name << ", item " << i);
      kernel(i, expected.data());
      CHECK(expected[i].integer_count + expected[i].real_count != 0);
      CHECK(found[i].integers == expected[i].integers);
      for (std::size_t place = 0; place < expected[i].reals.size(); ++place) {
        INFO("real number " << place);
        const double tolerance = std::string_view{Kernel::name}.starts_with("double") ? 1e-14 : 1e-5;
        CHECK(std::abs(found[i].reals[place] - expected[i].reals[place]) <=
              tolerance * std::max(1.0, std::abs(expected[i].reals[place])));
      }
    }
  }
};

}  // namespace

TEST_CASE("ordinary C++: loops, classes and conversions") {
  Comparison{}.of(endless_loop, jumps, swap_loop, bitwise_atomics, comparisons, optionals, classes, conversions);
}

TEST_CASE("ordinary C++: algorithms and views") {
  Comparison{}.of(sort, selection, heap, searches, moves, removal, sets, numerics, spans, views);
}

TEST_CASE("ordinary C++: bits and text") { Comparison{}.of(bits, overflow, memory, c_strings, string_views); }

TEST_CASE("ordinary C++: real and complex numbers") {
  Comparison{}.of(float_parts, double_parts, classification, float_complex, double_complex, float_complex_functions,
                  double_complex_functions);
}

}  // namespace test::ordinary
