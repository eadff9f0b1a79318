// Views, in kernels and in commands. The kernel compiler builds this file.
#include <numeric>

#include "kernel/on_device.hpp"

namespace test::views {
namespace {

using hetero::View;

static_assert(std::is_trivially_copyable_v<View<const float, 4>>);

Ints counting(Index size) {
  Ints values(size);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

TEST_CASE("a stencil through views, whose command keeps their buffers alive") {
  auto list = open_list();
  const int nx = 37;
  const int ny = 5;
  const int nz = 3;
  Buffer now{list, counting(Index{nx} * ny * nz)};
  Buffer<int> next{list.device(), now.size()};
  const View in{std::as_const(now), nx, ny, nz};
  const View out{next, in.extents()};
  CHECK((in.rank() == 3 && in.extent(1) == ny && in.stride(2) == Index{nx} * ny && in.size() == now.size() &&
         in.data_handle() == now.data()));
  const hetero::Counter gate{list.device()};
  list.wait(gate.at_least(1));
  list.launch(
      out.extents(),
      [=](hetero::Index3 i, View<int, 3> to) { to[i] = in((i.x + 1) % nx, i.y, i.z) - in[i] + in(0, 1, 0); }, out);
  now = {};
  Buffer<int> other{list.device(), next.size()};
  auto second = list.device().create_command_list();
  second.fill(other, -1);
  second.synchronize();
  gate.set(1);
  Ints expected(next.size(), nx + 1);
  for (Index row = 1; row <= Index{ny} * nz; ++row) {
    expected[(row * nx) - 1] = 1;
  }
  CHECK(list.read(out) == expected);
  expect_error(Errc::invalid_state, {"destroyed"}, [&] { list.copy(out, in); });
}

TEST_CASE("a kernel takes a part of a view, and fails if that does not fit") {
  auto list = open_list();
  Buffer cells{list, counting(12)};
  const View grid{cells, 4, 3};
  const auto clear = [=](Index y) { grid.subview({1, y}, {2, 1})(1, 0) = -1; };
  list.launch(3, clear);
  CHECK(list.read(cells) == Ints{0, 1, -1, 3, 4, 5, -1, 7, 8, 9, -1, 11});
  list.launch(4, clear);
  CHECK(throws([&] { list.synchronize(); }));
}

TEST_CASE("copies, fills and reads of random parts of a view of four dimensions") {
  auto list = open_list();
  constexpr std::array<Index, 4> whole{7, 5, 4, 6};
  Ints model = counting(840);
  Buffer cells{list, model};
  const View all{cells, whole};
  const View host{model, whole};
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed)
  int overlaps = 0;
  for (int round = 0; round < 40; ++round) {
    std::array<Index, 4> extents{};
    std::array<Index, 4> to{};
    std::array<Index, 4> from{};
    bool overlap = true;
    for (Index axis = 0; axis < 4; ++axis) {
      extents[axis] = round == 0 ? 0 : 1 + (random() % whole[axis]);
      to[axis] = random() % (whole[axis] - extents[axis] + 1);
      from[axis] = random() % (whole[axis] - extents[axis] + 1);
      overlap = overlap && std::max(to[axis], from[axis]) - std::min(to[axis], from[axis]) < extents[axis];
    }
    const auto target = host.subview(to, extents);
    Ints expected;
    for (Index i = 0; i < target.size(); ++i) {
      const auto [x, y, z, w] = extents;
      const std::array at{i % x, i / x % y, i / x / y % z, i / x / y / z};
      expected.push_back(target[at] = overlap ? -round : host.subview(from, extents)[at]);
    }
    if (overlap) {
      ++overlaps;
      expect_error(Errc::overlap, {}, [&] { list.copy(all.subview(to, extents), all.subview(from, extents)); });
      list.fill(all.subview(to, extents), -round);
    } else {
      list.copy(all.subview(to, extents), all.subview(from, extents));
    }
    REQUIRE((list.read(all.subview(to, extents)) == expected && list.read(cells) == model));
  }
  CHECK((overlaps > 5 && overlaps < 35));
  const Ints column{1, 2, 3, 4, 5};
  list.copy(View{cells, 7, 5}.subview({2, 0}, {1, 5}), column);
  CHECK(list.read(cells, 2 + (7 * 4)) == 5);
}

TEST_CASE("mistakes with views") {
  auto list = open_list();
  Buffer<int> cells{list.device(), 12};
  const View grid{cells, 4, 3};
  expect_error(Errc::size_mismatch, {"15", "12", "views.cpp"}, [&] { return View{cells, 5, 3}; });
  expect_error(Errc::invalid_argument, {"-1 is negative"}, [&] { return View{cells, 0, -1}; });
  expect_error(Errc::invalid_argument, {"overflows"}, [&] { return View{cells, Index{1} << 32U, Index{1} << 32U}; });
  expect_error(Errc::out_of_range, {"dimension 1", "origin -1"}, [&] { return grid.subview({0, -1}, {1, 1}); });
  expect_error(Errc::out_of_range, {"dimension 0", "extent 3"}, [&] { return grid.subview({2, 0}, {3, 1}); });
  expect_error(Errc::size_mismatch, {"2 x 1", "1 x 2"},
               [&] { list.copy(grid.subview({0, 0}, {2, 1}), grid.subview({3, 0}, {1, 2})); });
  expect_error(Errc::size_mismatch, {"4 x 3", "11"}, [&] { list.copy(grid, cells.subspan(1)); });
}

TEST_CASE("a checked device tests each index of a view, and finds races",
          "[not-on-cpu][not-on-cuda][not-on-level_zero]") {
  auto list = hetero::Manager{{.backend = "checked"}}.device(0).create_command_list();
  Buffer cells{list, counting(1000)};
  const View grid{cells, 10, 100};
  const auto hazard = [&](std::initializer_list<std::string_view> words) {
    expect_error(Errc::hazard, words, [&] { list.synchronize(); });
  };
  list.launch({10, 99}, [=](hetero::Index2 i) {
    grid[i] = View<const int, 2>{grid}(i.x + 1, 99);
  });  // inside the buffer, at first
  hazard({"index 10 in dimension 0", "views.cpp"});
  list.launch(100, [=](Index y) { grid(3, 0) += grid(4, y); });
  hazard({"two items", "through a view", "[12, 13)"});
  list.launch(1, [=](hetero::Group<Index> group) {
    group.for_each(100, [&](Index y) { grid(0, 0) = static_cast<int>(y) + 5000; });
  });
  hazard({"two items of one step"});
  list.launch(200'000, [=](Index i) { hetero::atomic_add(&grid(i % 10, 0), 1); });
  list.synchronize();
}

}  // namespace
}  // namespace test::views
