#include <cstdint>
#include <cstdio>
#include <hetero/algorithm.hpp>
#include <hetero/auto.hpp>
#include <vector>

struct Sale {
  int shop;
  int cents;
};

int main() {
  const std::vector<Sale> today{{2, 500}, {1, 250}, {2, -500}, {3, 900}, {1, 100}, {2, 75}};
  const hetero::Manager manager;
  auto list = manager.device(0).create_command_list();
  hetero::Buffer sales{list, today};

  // Drop the refunds.
  hetero::Buffer<Sale> kept{list.device(), sales.size()};
  hetero::Buffer<std::uint64_t> count{list.device(), 1};
  hetero::copy_if(list, kept, count, sales, [](const Sale& sale) { return sale.cents > 0; });

  // Sort the rest by shop, and add up each shop's.
  const auto shop_of = [](const Sale& sale) { return sale.shop; };
  const auto cents_of = [](const Sale& sale) { return sale.cents; };
  hetero::Buffer<int> shops{list.device(), sales.size()};
  hetero::Buffer<int> totals{list.device(), sales.size()};
  hetero::sort_by(list, hetero::first(kept, count), shop_of);
  hetero::reduce_by_key(list, shops, totals, count, hetero::transformed(shop_of, hetero::first(kept, count)),
                        hetero::transformed(cents_of, kept));

  const std::uint64_t rows = list.read(count, 0);
  for (std::size_t row = 0; row < rows; ++row) {
    std::printf("shop %d took %d cents\n", list.read(shops, row), list.read(totals, row));
  }
  return 0;
}
