// Usage: with_twins NAME. The examples that have a twin, as they stand, in one program.
#include <map>
#include <string>

// NOLINTBEGIN(readability-identifier-naming)
#define main conjugate_gradient_main
#include "conjugate_gradient/hetero.cpp"
#undef main
#define main k_means_main
#include "k_means/hetero.cpp"
#undef main
#define main heat_main
#include "heat/hetero.cpp"
#undef main
// NOLINTEND(readability-identifier-naming)

int main(int /*argc*/, char** argv) {
  const std::map<std::string, int (*)()> examples{
      {"conjugate_gradient", conjugate_gradient_main}, {"k_means", k_means_main}, {"heat", heat_main}};
  return examples.at(argv[1])();
}
