// Usage: every_float [STRIDE]. Checks each function of one `float` against the C library's for `double`, and prints its
// largest error. With a stride of 1, the default, it takes about an hour of processor time.
#include <cstdio>
#include <cstdlib>
#include <hetero/hetero.hpp>

#include "math/functions.hpp"

namespace {

using hetero::Index;

struct Worst {
  double error = 0;
  float x = 0;
};

struct Worse {
  Worst operator()(const Worst& one, const Worst& other) const { return one.error < other.error ? other : one; }
};

template <class Ours, class Exact>
bool check(hetero::CommandList<hetero::Cpu>& list, Index stride, const char* name, double bound, Ours ours,
           Exact exact) {
  constexpr Index batch = 1024;
  const auto run = [=](Index number, hetero::Reduce<Worst, Worse>& result) {
    std::array<float, batch> in;
    std::array<float, batch> found;
    for (Index i = 0; i < batch; ++i) {
      in[i] = std::bit_cast<float>(static_cast<std::uint32_t>(((number * batch) + i) * stride));
    }
    for (Index i = 0; i < batch; ++i) {
      found[i] = ours(in[i]);
    }
    Worst worst;
    for (Index i = 0; i < batch; ++i) {
      const double wanted = exact(double{in[i]});
      const float rounded = std::isnan(wanted) ? std::numeric_limits<float>::quiet_NaN() : static_cast<float>(wanted);
      if (std::bit_cast<std::uint32_t>(found[i]) !=
          std::bit_cast<std::uint32_t>(rounded)) {  // or else it is within half a place
        const double scale = test::math::least_scale(name, in[i]);
        worst = Worse{}(worst, {test::math::ulp_error(found[i], rounded, wanted, found[i] - wanted, scale), in[i]});
      }
    }
    result.combine(worst);
  };
  Worst worst;
  list.launch((Index{1} << 32U) / stride / batch, run, std::span{&worst, 1});
  list.synchronize();
  std::printf("%-7s %.3f at %a\n", name, std::max(worst.error, 0.5), double{worst.x});
  std::fflush(stdout);
  return worst.error <= bound;
}

}  // namespace

int main(int argc, char** argv) {
  const Index stride = argc > 1 ? std::stoul(argv[1]) : 1;
  auto list = hetero::Manager<hetero::Cpu>{}.device(0).create_command_list();
  bool right = true;
#define CHECK(name, bound) \
  right &= check(          \
      list, stride, #name, bound, [](float x) { return hetero::math::name(x); }, [](double x) { return name(x); });
  UNARY_FUNCTIONS(CHECK)  // NOLINT(concurrency-mt-unsafe): no one reads `signgam`
  return right ? 0 : 1;
}
