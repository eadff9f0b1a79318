// What the checked device learns from a kernel's spans, and from the memory that a host function is given.
#include <span>

#include "backends/checked/fixture.hpp"

namespace test {

TEST_CASE("an index outside a span is a hazard, even inside its buffer", "[checked]") {
  const auto [which, access] =
      GENERATE(table<int, bool>({{10, false}, {10, true}, {-1, false}, {-1, true}, {100'000, false}}));
  check_twins(Errc::hazard, [index = which, writes = access](Stage& s) {
    hetero::Buffer<int> whole{s.device, 30};
    hetero::Buffer<int> out{s.device, 4};
    s.a.fill(whole, 1);
    s.a.fill(out, 0);
    s.words = {hetero::detail::concat("index ", index, " of argument 1, a span of 10 elements")};
    const auto touch = [=](hetero::Index i, int at, std::span<int> part, int* results) {
      int* element = part.data() + (i == (at < 0 ? 0U : 3U) ? at : static_cast<int>(i));
      results[i] = writes ? * element = 5 : *element;
    };
    s.blame_next();
    s.a.launch(4, touch, s.faulty ? index : 9, whole.subspan(10, 10), out);
    const std::vector<int> after = s.a.read(whole);
    CHECK(std::ranges::count(after, 5) == (writes ? 4 : 0));
  });
}

TEST_CASE("spans of one buffer still see each other's writes", "[checked]") {
  Stage s{seeded(1)};
  hetero::Buffer<int> values{s.device, 2};
  s.a.fill(values, 1);
  s.a.launch(
      1,
      [](hetero::Index, std::span<int> to, std::span<const int> from) {
        to[0] = 4;
        to[1] = from[0] + 1;
      },
      values, values);
  CHECK(s.a.read(values) == std::vector{4, 5});
}

TEST_CASE("a host function's memory is checked as a kernel's is", "[checked]") {
  check_twins(Errc::hazard, [](Stage& s) {
    hetero::HostBuffer<int> pinned{s.device, 4};
    hetero::Buffer<int> copy{s.device, 4};
    s.words = {"call", "copy"};
    s.b.copy(copy, pinned);
    if (s.faulty) {
      s.blame_next();
      s.a.call([](std::span<int> /*written*/) {}, pinned);
    } else {
      s.a.call([](const int* /*read*/, int* /*shared*/) {}, pinned, hetero::unchecked(pinned));
    }
    s.device.synchronize();
  });
}

TEST_CASE("a read that ends in a deadlock leaves its copy somewhere to go", "[checked]") {
  Stage s{seeded(1)};
  const hetero::Counter gate{s.device};
  hetero::Buffer<int> values{s.device, 1000};
  s.a.fill(values, 3);
  s.a.wait(gate.at_least(1));
  expect_error(Errc::deadlock, {}, [&] { (void)s.a.read(values); });
  gate.set(1);
  CHECK(s.a.read(values, 999) == 3);
}

}  // namespace test
