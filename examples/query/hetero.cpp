// Filters, groups and aggregates a table's columns.
#include <hetero/algorithm.hpp>
#include <hetero/auto.hpp>

#include "kernels.hpp"

namespace query {
namespace {

Answer solve(hetero::CommandList<>& list, const hetero::Buffer<std::uint32_t>& customers,
             const hetero::Buffer<std::uint16_t>& days, const hetero::Buffer<std::int64_t>& cents) {
  const auto device = list.device();
  hetero::Buffer<bool> keep{device, days.size()};
  hetero::Buffer<std::uint32_t> keys{device, days.size()};
  hetero::Buffer<std::int64_t> values{device, days.size()};
  hetero::Buffer<std::uint64_t> count{device, 1};
  list.launch(days.size(), filter, days, keep);
  hetero::compact(list, keys, count, customers, keep);
  hetero::compact(list, values, count, cents, keep);
  const std::size_t kept = list.read(count, 0);
  hetero::Buffer<std::uint32_t> groups{device, kept};
  hetero::Buffer<std::int64_t> sums{device, kept};
  hetero::sort(list, keys.subspan(0, kept), values.subspan(0, kept));
  hetero::reduce_by_key(list, groups, sums, count, keys.subspan(0, kept), values.subspan(0, kept));
  const std::size_t found = list.read(count, 0);
  return {list.read(groups.subspan(0, found)), list.read(sums.subspan(0, found))};
}

}  // namespace
}  // namespace query

int main() {
  const query::Problem problem{20'000};
  auto list = hetero::Manager{}.device(0).create_command_list();
  return problem.report(query::solve(list, {list, problem.customers}, {list, problem.days}, {list, problem.cents}));
}
