// How the cost of checking grows with the length of a program.
#include <algorithm>
#include <cstddef>
#include <hetero/checked.hpp>
#include <hetero/dma.hpp>
#include <span>
#include <string>
#include <vector>

#include "groups.hpp"
#include "growth.hpp"

namespace bench::checked_rows {
namespace {

using Device = hetero::Device<hetero::Checked>;
/// Sets each element of its second argument to 1, with a command or more for each.
using Program = void (*)(const Device&, std::span<int>);

void one_list(const Device& device, std::span<int> result) {
  auto list = device.create_command_list();
  hetero::Buffer<int> values{device, result.size()};
  for (std::size_t i = 0; i < result.size(); ++i) {
    list.fill(values.subspan(i, 1), 1);
  }
  list.copy(result, values);
  list.synchronize();
}

void two_lists(const Device& device, std::span<int> result) {
  auto writer = device.create_command_list();
  auto reader = device.create_command_list();
  hetero::Buffer<int> value{device, 1};
  for (std::size_t i = 0; i < result.size(); ++i) {
    writer.launch(1, [](hetero::Index /*i*/, int* only) { *only = 1; }, value);
    reader.wait(writer.record_event());
    reader.copy(result.subspan(i, 1), value);
    writer.wait(reader.record_event());
  }
  device.synchronize();
}

void unordered_transfers(const Device& device, std::span<int> result) {
  const hetero::dma::Domain domain{device, {.store_bytes = sizeof(int)}};
  hetero::dma::store<int>(domain, 0, {}, 1)[0] = 1;
  const hetero::Counter arrived{device};
  auto endpoint = domain.create_endpoint();
  for (int pass = 0; pass < 2; ++pass) {
    for (std::size_t i = 0; i < result.size(); ++i) {
      endpoint.iget(result.subspan(i, 1), domain.effective(0, {}), {.then = hetero::add_to(arrived, 1)});
    }
    endpoint.fence();
  }
  endpoint.quiet();
}

void add_scaling_row(const std::string& name, Program program) {
  const auto count_ones = [program](const Device& device, std::size_t count) {
    std::vector<int> result(count);
    program(device, result);
    return static_cast<std::size_t>(std::ranges::count(result, 1));
  };
  add_growth_row<hetero::Checked>("checked/" + name, "checked", count_ones, 30'000);
}

}  // namespace
}  // namespace bench::checked_rows

void bench::add_checked_rows() {
  using namespace checked_rows;
  add_scaling_row("one list", one_list);
  add_scaling_row("two lists and events", two_lists);
  add_scaling_row("unordered transfers", unordered_transfers);
}
