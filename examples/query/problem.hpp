// A table of orders, as columns, and the check of this query over it:
//
//   SELECT customer, SUM(cents) FROM orders WHERE day BETWEEN 90 AND 180 GROUP BY customer ORDER BY customer
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <map>
#include <random>
#include <vector>

namespace query {

inline bool wanted(std::uint16_t day) { return day >= 90 && day <= 180; }

struct Answer {
  bool operator==(const Answer&) const = default;

  std::vector<std::uint32_t> customers;
  std::vector<std::int64_t> cents;
};

/// Customers have sparse numbers, and about 16 orders each.
struct Problem {
  explicit Problem(std::size_t rows) {
    std::minstd_rand random;
    std::map<std::uint32_t, std::int64_t> totals;
    for (std::size_t row = 0; row < rows; ++row) {
      customers.push_back(static_cast<std::uint32_t>(random() % (rows / 16)) * 2'654'435'761U);
      days.push_back(static_cast<std::uint16_t>(random() % 365));
      cents.push_back(static_cast<std::int64_t>(random() % 100'000));
      if (wanted(days.back())) {
        totals[customers.back()] += cents.back();
      }
    }
    for (const auto& [customer, total] : totals) {
      expected.customers.push_back(customer);
      expected.cents.push_back(total);
    }
  }

  /// The exit status.
  int report(const Answer& answer) const {
    std::printf("%zu orders; %zu customers in the answer\n", days.size(), answer.customers.size());
    return answer == expected ? 0 : 1;
  }

  std::vector<std::uint32_t> customers;
  std::vector<std::uint16_t> days;
  std::vector<std::int64_t> cents;
  Answer expected;
};

}  // namespace query
