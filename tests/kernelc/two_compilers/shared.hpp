// Host code with no kernel, which both compilers' files have. g++ and clang number these lambdas differently, and order
// their captures differently.
#pragma once

#include <array>
#include <concepts>
#include <functional>

int apply(const std::function<int(int)>& function);
std::array<int, 4> from_clang(int ten);

inline int sum_and_difference(int a, int b) {
  const auto earlier = [](char) {};
  earlier(0);
  const std::function<int(int)> sum = [=](int) { return a + b; };
  const std::function<int(int)> difference = [=](int) { return a - b; };
  return (100 * apply(sum)) + apply(difference);
}

template <class... Numbers>
auto subtracting(Numbers... numbers) {
  return [=](int) { return (numbers - ...); };
}

inline constexpr auto constant_closure = [](auto... numbers) { return [=](int) { return (numbers - ...); }; }(9, 4);

inline int& calls() {
  static int count = 0;
  return count;
}

/// Only g++'s file defines it.
template <class T>
  requires std::integral<T>
T doubled(T value);

/// The same from each file: 1307, 9, 5 and 20.
#define RESULTS(ten) \
  {sum_and_difference(ten, 3), apply(subtracting(+(ten), 3, 2, 0)), apply(constant_closure), doubled(+(ten))}
