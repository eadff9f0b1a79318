// Kernels that a device cannot run. refused.sh expects an error at each line that has "error:", with the words after
// it.
#include <array>
#include <atomic>
#include <cmath>
#include <hetero/auto.hpp>
#include <vector>

#include "per_device.hpp"

// NOLINTBEGIN: all of this is wrong on purpose
using hetero::Index;

int elsewhere(int value);
int knob = 3;
extern const int far_table[4];
void plain(Index i, int* p);

struct Shape {
  virtual int area() const = 0;
};

int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

bool is_odd(int n);
bool is_even(int n) { return n == 0 || is_odd(n - 1); }
bool is_odd(int n) { return n != 0 && is_even(n - 1); }

int inner(int n) {
  return elsewhere(n);  // error: calls elsewhere(int), whose body is not in this file
}

int outer(int n) { return inner(n) + 1; }

template <int Depth>
int doubling(int n) {
  if constexpr (Depth == 0) {
    return n * n;
  } else {
    return doubling<Depth - 1>(n + 1) ^ doubling<Depth - 1>(n * 3);
  }
}

HETERO_KERNEL(named, Index i, int* x) {
  x[i] = *new int{x[0]};  // error: the kernel named allocates or frees memory
}

// clang-format off
void launch_all(hetero::CommandList<>& list, hetero::Buffer<int>& x, const Shape* shape, std::vector<int> values) {
  list.launch(1, named, x);
  list.launch(1, plain, x);  // error: is a pointer to a function
  list.launch(1, [](Index i, int* p) { p[i] = far_table[i]; }, x);  // error: whose value is not in this file
  list.launch(1, [](Index i, int* p) { p[i] = factorial(p[i]); }, x);  // error: recurses in factorial(int); use a loop
  list.launch(1, [](Index i, int* p) { p[i] = is_even(p[i]); }, x);  // error: recurses in is_
  list.launch(1, [](Index i, int* p) { p[i] = outer(p[i]); }, x);
  list.launch(1, [](Index i, int* p) { p[i] = per_device(); }, x);
  list.launch(1, [](Index i, int* p) { p[i] = std::vector<int>(i).back(); }, x);  // error: allocates or frees memory
  list.launch(1, [shape](Index i, int* p) { p[i] = shape->area(); }, x);  // error: a virtual function
  list.launch(1, [](Index i, int* p) { p[i] = knob; }, x);  // error: uses knob, a static variable that is not constant
  list.launch(1, [](Index i, int* p) { static int calls; p[i] = ++calls; }, x);  // error: calls, a static variable
  list.launch(1, [](Index i, int* p) { p[i] = static_cast<int>(p[i] * 0.1L); }, x);  // error: uses long double
  list.launch(1, [](Index i, int* p) { try { p[0] = std::array{1}.at(i); } catch (...) {} }, x);  // error: has a try block
  list.launch(1, [](Index i, int* p) { ++std::atomic_ref{p[i]}; }, x);  // error: use hetero::atomic_add
  list.launch(1, [](Index, int* p) { asm volatile("" : : "r"(p)); }, x);  // error: has inline assembly
  list.launch(1, [values](Index i, int* p) { p[i] = values[i]; }, x);  // error: cannot be copied as bytes
  list.launch(1, [table = std::array<int, 300>{}](Index i, int* p) { p[i] = table[i]; }, x);  // error: has 1208 bytes
  list.launch(1, [](Index i, int* p) { p[i] = doubling<30>(p[i]); }, x);  // error: more than 2,000,000 instructions
}
// clang-format on
// NOLINTEND
