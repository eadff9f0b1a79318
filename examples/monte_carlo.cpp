// Prices an Asian call, on the geometric mean of 12 monthly prices, and checks that against its formula.
#include <cmath>
#include <cstdio>
#include <hetero/auto.hpp>
#include <hetero/random.hpp>

namespace monte_carlo {
namespace {

constexpr int months = 12;
constexpr float spot = 100, strike = 105, rate = 0.03F, volatility = 0.2F;
constexpr float drift = (rate - volatility * volatility / 2) / months;

double price(hetero::CommandList<>& list, hetero::Index paths) {
  hetero::Buffer<float> total{list.device(), 1};
  const auto simulate = [](hetero::Index path, hetero::Sum<float>& payoff) {
    hetero::Random random{2027, path};
    float growth = 0;
    float sum = 0;
    for (int month = 0; month < months; ++month) {
      sum += growth += drift + volatility / std::sqrt(float{months}) * hetero::normal<float>(random);
    }
    payoff += std::max(spot * std::exp(sum / months) - strike, 0.0F);
  };
  list.launch(paths, simulate, total);
  return std::exp(-rate) * list.read(total, 0) / static_cast<double>(paths);
}

/// A payoff's standard deviation is below 6, so this allows four standard errors.
bool is_right(double found, hetero::Index paths) {
  const double mean = std::log(spot / strike) + drift * (months + 1) / 2;
  const double deviation = volatility * std::sqrt((months + 1) * (2 * months + 1) / (6.0 * months * months));
  const auto below = [](double x) { return std::erfc(-x * std::sqrt(0.5)) / 2; };
  const double exact =
      std::exp(mean + deviation * deviation / 2) * below(mean / deviation + deviation) - below(mean / deviation);
  return std::abs(found - std::exp(-rate) * strike * exact) < 24 / std::sqrt(paths);
}

}  // namespace
}  // namespace monte_carlo

int main() {
  auto list = hetero::Manager{}.device(0).create_command_list();
  const double found = monte_carlo::price(list, 10'000);
  std::printf("the option is worth %.4f, or %a\n", found, found);
  return monte_carlo::is_right(found, 10'000) ? 0 : 1;
}
