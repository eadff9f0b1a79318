// Uses Auto, a group, a reducer and an algorithm, as a first program might.
#include <hetero/algorithm.hpp>
#include <hetero/auto.hpp>
#include <numeric>
#include <vector>

#include "kernels.hpp"

int main() {
  std::vector<float> host(1000);
  std::iota(host.begin(), host.end(), 1.0f);

  const hetero::Manager manager;
  auto list = manager.device(0).create_command_list();
  hetero::Buffer rows{list, host};
  hetero::Buffer<float> most{list.device(), 1};
  list.launch(10, normalise, rows);
  list.launch(rows.size(), greatest, rows, most);
  hetero::sort(list, rows);

  const std::vector<float> sorted = list.read(rows);
  return sorted.front() == 1.0f / 5050 && sorted.back() == 100.0f / 5050 && list.read(most, 0) == sorted.back() ? 0 : 1;
}
