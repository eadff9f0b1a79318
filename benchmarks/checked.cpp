// Whether checking costs time in proportion to the work: one long run, against ten runs a tenth as long.
#include <algorithm>
#include <cstddef>
#include <hetero/checked.hpp>
#include <hetero/dma.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "groups.hpp"
#include "harness.hpp"
#include "rows.hpp"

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
  constexpr std::size_t elements = 30'000;
  const auto body = [program](benchmark::State& state) {
    std::vector<int> result(elements);
    const auto in_parts = [&](std::size_t parts) {
      for (std::size_t part = 0, size = elements / parts; part < parts; ++part) {
        program(hetero::Manager<hetero::Checked>{}.device(0), std::span{result}.subspan(part * size, size));
      }
    };
    compare(state,
            {.target = 0.5,
             .backend = "checked",
             .reset = [&] { std::ranges::fill(result, 0); },
             .check = [&](std::size_t /*times*/) { return std::cmp_equal(std::ranges::count(result, 1), elements); },
             .sides = {side("hetero", [&] { in_parts(1); }), side("ten tenths", [&] { in_parts(10); })}});
  };
  add_plain_row("checked/" + name, body, 3);
}

}  // namespace
}  // namespace bench::checked_rows

void bench::add_checked_rows() {
  using namespace checked_rows;
  add_scaling_row("one list", one_list);
  add_scaling_row("two lists and events", two_lists);
  add_scaling_row("unordered transfers", unordered_transfers);
}
