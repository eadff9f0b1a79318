// Filters, groups and aggregates a table's columns, with no trip to the host before the answer:
//
//   SELECT customer, SUM(cents) FROM orders WHERE day BETWEEN 90 AND 180 GROUP BY customer ORDER BY customer
#include <cstdio>
#include <hetero/algorithm.hpp>
#include <hetero/auto.hpp>
#include <hetero/random.hpp>
#include <map>
#include <utility>
#include <vector>

namespace query {
namespace {

using Answer = std::pair<std::vector<std::uint32_t>, std::vector<std::int64_t>>;

bool wanted(std::uint16_t day) { return day >= 90 && day <= 180; }

/// Customers have sparse numbers, and about 16 orders each.
struct Orders {
  explicit Orders(std::uint32_t rows) {
    std::map<std::uint32_t, std::int64_t> totals;
    for (hetero::Random random{1}; days.size() < rows;) {
      customers.push_back(hetero::below(random, rows / 16) * 2'654'435'761U);
      days.push_back(hetero::below(random, std::uint16_t{365}));
      cents.push_back(hetero::below(random, 100'000));
      if (wanted(days.back())) {
        totals[customers.back()] += cents.back();
      }
    }
    for (const auto& [customer, total] : totals) {
      expected.first.push_back(customer);
      expected.second.push_back(total);
    }
  }

  std::vector<std::uint32_t> customers;
  std::vector<std::uint16_t> days;
  std::vector<std::int64_t> cents;
  Answer expected;
};

Answer solve(hetero::CommandList<>& list, const hetero::Buffer<std::uint32_t>& customers,
             const hetero::Buffer<std::uint16_t>& days, const hetero::Buffer<std::int64_t>& cents) {
  const hetero::Index size = days.size();
  hetero::Buffer<std::uint32_t> rows{list.device(), size}, keys{list.device(), size}, groups{list.device(), size};
  hetero::Buffer<std::int64_t> amounts{list.device(), size}, sums{list.device(), size};
  hetero::Buffer<std::uint64_t> count{list.device(), 1};
  hetero::copy_if(list, rows, count, hetero::indices(size),
                  [day = days.data()](hetero::Index row) { return wanted(day[row]); });
  hetero::gather(list, keys, customers, hetero::first(rows, count));
  hetero::gather(list, amounts, cents, hetero::first(rows, count));
  hetero::sort(list, hetero::first(keys, count), amounts);
  hetero::reduce_by_key(list, groups, sums, count, hetero::first(keys, count), amounts);
  const std::size_t found = list.read(count, 0);
  return {list.read(groups.subspan(0, found)), list.read(sums.subspan(0, found))};
}

}  // namespace
}  // namespace query

int main() {
  const query::Orders orders{20'000};
  auto list = hetero::Manager{}.device(0).create_command_list();
  const query::Answer answer = query::solve(list, {list, orders.customers}, {list, orders.days}, {list, orders.cents});
  std::printf("%zu orders; %zu customers in the answer\n", orders.days.size(), answer.first.size());
  return answer == orders.expected ? 0 : 1;
}
