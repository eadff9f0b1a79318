// The twin of hetero.cpp, in OpenMP, with the sort that libstdc++ has for it.
#include <parallel/algorithm>
#include <span>

#include "problem.hpp"

namespace query {
namespace {

Answer solve(const std::uint32_t* customers, std::span<const std::uint16_t> days, const std::int64_t* cents) {
  std::vector<std::pair<std::uint32_t, std::int64_t>> rows;
#pragma omp parallel
  {
    decltype(rows) own;
#pragma omp for nowait
    for (std::size_t row = 0; row < days.size(); ++row) {
      if (wanted(days[row])) {
        own.emplace_back(customers[row], cents[row]);
      }
    }
#pragma omp critical
    rows.insert(rows.end(), own.begin(), own.end());
  }
  __gnu_parallel::sort(rows.begin(), rows.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  Answer answer;
  for (const auto& [customer, amount] : rows) {
    if (answer.customers.empty() || answer.customers.back() != customer) {
      answer.customers.push_back(customer);
      answer.cents.push_back(0);
    }
    answer.cents.back() += amount;
  }
  return answer;
}

}  // namespace
}  // namespace query

int main() {
  const query::Problem problem{20'000};
  return problem.report(query::solve(problem.customers.data(), problem.days, problem.cents.data()));
}
