// Programs that were written when `dispatch` had one GPU backend. They build, and a machine's NVIDIA GPU does not stop
// them.
#include <hetero/dispatch.hpp>

#include "backends/auto/kernels.hpp"

namespace {

struct Overloads {
  int operator()(hetero::Manager<hetero::Cpu>& /*manager*/) const { return 1; }
  int operator()(hetero::Manager<hetero::LevelZero>& /*manager*/) const { return 2; }
  int operator()(hetero::Manager<hetero::Checked>& /*manager*/) const { return 3; }
};

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): that fails the test
  const auto doubled = []<class B>(hetero::Manager<B>& manager) {
    auto list = manager.device(0).create_command_list();
    hetero::Buffer<std::uint32_t> value{list.device(), 1};
    list.fill(value, 21);
    if constexpr (std::same_as<B, hetero::LevelZero>) {
      list.launch(1, test::portable::affine, 2U, 0U, value);
    } else {
      list.launch(1, [](hetero::Index, std::uint32_t* only) { *only *= 2; }, value);
    }
    return list.read(value, 0);
  };
  try {
    hetero::dispatch({.backend = "cuda"}, doubled);
  } catch (const hetero::Error& error) {
    return error.code() == hetero::Errc::unsupported && hetero::dispatch(doubled) == 42 &&
                   hetero::dispatch(Overloads{}) == 2
               ? 0
               : 1;
  }
  return 1;
}
