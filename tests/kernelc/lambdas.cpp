// Lambdas and function objects, in a file that the kernel compiler builds.
#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <tuple>
#include <variant>

#include "kernel/on_device.hpp"
#include "kernelc/library.hpp"

namespace test {
namespace {

bool on_gpu(const hetero::CommandList<>& list) { return list.device().properties().type == hetero::DeviceType::gpu; }
bool is_cpu(const hetero::CommandList<>& list) {
  return !on_gpu(list) && !list.device().properties().name.starts_with("Checked");
}

struct Affine {
  void operator()(hetero::Index2 i, int* out) const {
    out[(i.y * 2) + i.x] = (std::get<0>(terms) * static_cast<int>(i.x)) + (std::get<1>(terms) * static_cast<int>(i.y));
  }

  std::tuple<short, char> terms;
};

struct Matrix {
  int& at(Index row, Index column) const { return cells[(row * width) + column]; }

  Index width;
  int* cells;
};

// A name that is not ASCII.
HETERO_KERNEL(größe, Index i, int* out) { out[i] = static_cast<int>(i); }  // NOLINT(readability-identifier-naming)

}  // namespace

TEST_CASE("lambdas: captures, generic parameters, templates and function objects") {
  auto list = open_list();
  const std::array weights{3, 5, 7};
  const std::optional<short> bias = 100;
  const auto weigh = [weights, bias, flag = true](auto i, auto* out) { out[i] += flag ? weights[i % 3] + *bias : 0; };
  CHECK(after(list, 4, weigh, Ints{0, 1, 2, 3}) == Ints{103, 106, 109, 106});
  CHECK(after(list, hetero::Index2{2, 2}, Affine{{10, 1}}, Ints(4)) == Ints{0, 10, 1, 11});
  CHECK(after(list, 3, größe, Ints(3)) == Ints{0, 1, 2});
  CHECK(library::scaled(list, std::vector{1.5F, 2.F}, 2.F) == std::vector{3.F, 4.F});
  CHECK(library::scaled(list, std::vector<short>{1, 2}, short{3}) == std::vector<short>{3, 6});
}

TEST_CASE("lambdas: reducers, groups and recordings") {
  auto list = open_list();
  Buffer<int> total{list.device(), 1};
  Buffer<int> rows{list.device(), 600};
  const int step = static_cast<int>(rows.size() / 300);
  const auto reverse = [step](hetero::Group<Index, std::array<int, 300>> group, int* out) {
    group.for_each(300, [&](Index i) { group.local()[i] = step * static_cast<int>(i + group.index); });
    group.for_each(300, [&](Index i) { out[(group.index * 300) + i] = group.local()[299 - i]; });
  };
  const auto recording = list.device().record([&](hetero::Recorder<>& recorder) {
    recorder.launch(2, reverse, rows);
    recorder.launch(600, [cells = rows.data()](Index i, hetero::Sum<int>& sum) { sum += cells[i]; }, total);
  });
  list.replay(recording);
  CHECK(list.read(rows, 0) == 598);
  CHECK(list.read(total, 0) == (4 * 44'850) + 600);
}

TEST_CASE("lambdas: constants that hold pointers, and calls that fold away") {
  static constexpr std::array<std::string_view, 3> names{"one", "three", "eleven"};
  const auto spell = [](Index i, int* out) {
    int (*const twice)(int) = [](int value) { return 2 * value; };
    const std::variant<int, float> number = i == 1 ? std::variant<int, float>{2.5F} : 7;
    out[i] = twice(static_cast<int>(names[i].size())) + (names[i].back() - 'a') +
             std::visit([](auto value) { return static_cast<int>(100 * value); }, number);
  };
  auto list = open_list();
  CHECK(after(list, 3, spell, Ints(3)) == Ints{710, 264, 725});
  const auto through_a_table = [](Index i, int* out) {
    using Number = std::variant<int, float>;
    out[i] =
        std::visit([](auto a, auto b) { return static_cast<int>(7 * static_cast<float>(a) / static_cast<float>(b)); },
                   i % 2 == 0 ? Number{3} : Number{3.5F}, i < 2 ? Number{2} : Number{0.5F});
  };
  CHECK(after(list, 4, through_a_table, Ints(4)) == Ints{10, 12, 42, 49});
  const auto through_a_member = [](Index i, int* out) { std::invoke(&Matrix::at, Matrix{1, out}, i, 0) = 5; };
  CHECK(after(list, 2, through_a_member, Ints(2)) == Ints{5, 5});
}

TEST_CASE("lambdas: a pointer in a capture or a structure keeps its buffer alive") {
  auto list = open_list();
  hetero::Counter gate{list.device()};
  Buffer<int> out{list.device(), 2};
  const std::size_t before = list.device().memory_stats().in_use;
  list.wait(gate.at_least(1));
  {
    Buffer<int> captured{list.device(), 2};
    Buffer<int> inside{list.device(), 2};
    list.fill(captured, 40);
    list.fill(inside, 2);
    const auto add = [end = captured.data() + 2](Index i, Matrix matrix, int* sums) {
      sums[i] = *(end - 1 - i) + matrix.at(i, 0);
    };
    list.launch(2, add, Matrix{1, inside.data()}, out);
  }
  gate.set(1);
  CHECK(list.read(out) == Ints{42, 42});
  CHECK(eventually([&] { return list.device().memory_stats().in_use == before; }));
}

TEST_CASE("lambdas: a capture of the host's memory is refused, unless the kernel does not use it") {
  auto list = open_list();
  Buffer<int> out{list.device(), 1};
  const int local = static_cast<int>(out.size());
  const Ints values{5};
  const auto check = [&](std::string_view what, std::string_view remedy, auto launch) {
    if (is_cpu(list)) {
      launch();
      list.synchronize();
    } else {
      expect_error(Errc::invalid_argument, {what, "lambdas.cpp:", "pageable", remedy}, launch);
    }
  };
  check("a capture", "[=]", [&] { list.launch(1, [&](Index, int* to) { *to = local; }, out); });
  check("a capture", "buffers", [&] { list.launch(1, [from = values.data()](Index, int* to) { *to = *from; }, out); });
  const auto read_matrix = [](Index, Matrix matrix, int* to) { *to = matrix.at(0, 0); };
  check("a pointer in argument 0", "Buffer",
        [&] { list.launch(1, read_matrix, Matrix{1, const_cast<int*>(&local)}, out); });

  const Matrix unused{9, const_cast<int*>(&local)};
  list.launch(1, [unused](Index, int* to) { *to = static_cast<int>(unused.width); }, out);
  CHECK(list.read(out, 0) == 9);
  const auto by_index = [unused, sides = std::array{4, 5}, to = out.data()](Index i) {
    *to = sides[i] + static_cast<int>(unused.width);
  };
  list.launch(1, by_index);
  CHECK(list.read(out, 0) == 13);
}

TEST_CASE("lambdas: what throws fails late, with its place") {
  auto list = open_list();
  Buffer<int> out{list.device(), 1};
  const int line = __LINE__ + 3;
  const auto fail = [](Index i, int how, int* to) {
    const std::variant<int, float> number = how == 3 ? std::variant<int, float>{1.F} : 1;
    *to = std::array{1, 2}.at(how == 1 ? i + 2 : 0);
    *to += static_cast<int>(std::string_view{"ab"}.substr(how == 2 ? 3 : 0).size());
    *to += std::get<int>(number);
    *to += how == 4 ? throw std::domain_error{"it is " + std::to_string(how)} : 1;
  };
  const auto check = [&]<class Thrown>(int how, std::string_view type, std::type_identity<Thrown>) {
    list.launch(1, fail, how, out);
    if (on_gpu(list)) {
      const std::string place = "lambdas.cpp:" + std::to_string(line + how - 1);
      expect_error(Errc::assertion, {"throws", type, place}, [&] { list.synchronize(); });
    } else {
      CHECK_THROWS_AS(list.synchronize(), Thrown);
    }
  };
  check(1, "std::out_of_range", std::type_identity<std::out_of_range>{});
  check(2, "std::out_of_range", std::type_identity<std::out_of_range>{});
  check(3, "std::bad_variant_access", std::type_identity<std::bad_variant_access>{});
  check(4, "std::domain_error", std::type_identity<std::domain_error>{});
  list.launch(1, fail, 0, out);
  CHECK(list.read(out, 0) == 5);
}

TEST_CASE("lambdas: an assertion in a function that a step calls ends the group, and does not abort") {
  auto list = open_list();
  Buffer<int> out{list.device(), 2};
  list.fill(out, 0);
  const auto steps = [](hetero::Group<Index> group, int limit, int* to) {
    group.for_each(500, [&](Index i) { library::require_below(static_cast<int>(i), limit); });
    group.once([&] { to[group.index] = limit; });
  };
  list.launch(2, steps, 499, out);
  expect_error(Errc::assertion, {"value < limit", "library.hpp"}, [&] { list.synchronize(); });
  CHECK(list.read(out) == Ints{0, 0});
  list.launch(2, steps, 500, out);
  CHECK(list.read(out) == Ints{500, 500});
}

TEST_CASE("lambdas: an assertion fails its launch from a function that is noexcept, or that never returns") {
  auto list = open_list();
  Buffer<int> bins{list.device(), 2};
  list.launch(3, [](Index i) noexcept { HETERO_ASSERT(i < 2); });
  expect_error(Errc::assertion, {"i < 2"}, [&] { list.synchronize(); });
  list.launch(100'000, [](Index i, hetero::Histogram<int>& counts) noexcept { counts.add(i % 3); }, bins);
  expect_error(Errc::out_of_range, {"index 2"}, [&] { list.synchronize(); });
  list.launch(3, [](Index i) { i < 2 ? void() : library::give_up(); });
  expect_error(Errc::assertion, {"given up"}, [&] { list.synchronize(); });
}

TEST_CASE("lambdas: a captured pointer and a span see each other's writes") {
  auto list = open_list();
  Buffer values{list, Ints{1, 2}};
  list.launch(
      1,
      [cells = values.data()](Index, std::span<int> all) {
        cells[0] = 5;
        all[1] += all[0];
      },
      values);
  CHECK(list.read(values) == Ints{5, 7});
}

TEST_CASE("lambdas: printf") {
  auto list = open_list();
  CHECK(output_of(stdout, [&] {
          list.launch(1, [name = std::array{'x', '\0'}](Index i) { std::printf("%s%zu %.1f\n", name.data(), i, 0.5); });
          list.synchronize();
        }) == "x0 0.5\n");
  const Buffer unended{list, std::vector<char>(256, 'a')};
  CHECK(output_of(stdout, [&] {
          list.launch(1, [](Index, const char* text) { std::printf("%.2s %.*s", text + 254, 1, text + 255); }, unended);
          list.synchronize();
        }) == "aa a");
}

TEST_CASE("lambdas: one that only the CPU is given may do anything") {
  auto list = hetero::Manager<hetero::Cpu>{}.device(0).create_command_list();
  std::vector<std::string> names(2);
  list.launch(2, [&names, prefix = std::string{"item "}](Index i) { names[i] = prefix + std::to_string(i); });
  list.launch(2, [&names](Index i) { names[i] += std::to_string(i); });
  list.synchronize();
  CHECK(names == std::vector<std::string>{"item 00", "item 11"});
}

}  // namespace test
