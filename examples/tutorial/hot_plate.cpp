#include <cstdio>
#include <hetero/auto.hpp>
#include <utility>

int main() {
  constexpr hetero::Index nx = 32;
  constexpr hetero::Index ny = 16;
  const hetero::Manager manager;
  auto list = manager.device(0).create_command_list();
  hetero::Buffer<float> first{list.device(), nx * ny};
  hetero::Buffer<float> second{list.device(), nx * ny};

  hetero::View now{first, nx, ny};
  hetero::View next{second, nx, ny};
  list.fill(now, 20.0f);
  list.fill(now.subview({0, 0}, {1, ny}), 100.0f);  // the left edge is hot
  list.copy(next, now);

  for (int step = 0; step < 50; ++step) {
    list.launch({nx - 2, ny - 2}, [=](hetero::Index2 i) {
      const hetero::Index x = i.x + 1;
      const hetero::Index y = i.y + 1;
      next(x, y) = (now(x - 1, y) + now(x + 1, y) + now(x, y - 1) + now(x, y + 1)) / 4;
    });
    std::swap(now, next);
  }

  const auto row = list.read(now.subview({0, ny / 2}, {4, 1}));
  std::printf("%.1f %.1f %.1f %.1f\n", row[0], row[1], row[2], row[3]);
  return 0;
}
