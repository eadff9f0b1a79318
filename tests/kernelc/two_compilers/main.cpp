// The user's compiler builds this.
#include <array>

#include "shared.hpp"

int apply(const std::function<int(int)>& function) { return function(0); }

template <class T>
  requires std::integral<T>
T doubled(T value) {
  return 2 * value;
}
template int doubled(int);

int main(int count, char** /*arguments*/) {
  const int ten = 9 + count;
  const std::array<int, 4> expected{1307, 9, 5, 20};
  ++calls();
  return std::array<int, 4> RESULTS(ten) == expected && from_clang(ten) == expected && calls() == 2 ? 0 : 1;
}
