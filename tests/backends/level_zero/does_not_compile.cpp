// Each case is a mistake that must not compile; its line gives the words that the compiler must show.
#include <hetero/level_zero.hpp>

int main() {
  hetero::CommandList<hetero::LevelZero> list;
#if defined(LAMBDA_ON_LEVEL_ZERO)  // HETERO_KERNEL
  list.launch(4, [](hetero::Index) {});
#endif
}
