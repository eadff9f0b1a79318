// The library's templates, which launch kernels from the files of its users.
#pragma once

#include <hetero/auto.hpp>

#include "kernels.hpp"

template <class List>
int ask(List& list) {
  hetero::Buffer<int> out{list.device(), 1};
  list.launch(1, answer, out);
  return list.read(out, 0);
}

template <class T>
T add_number(hetero::CommandList<>& list, T value) {
  hetero::Buffer<T> out{list.device(), 1};
  list.launch(1, [value](hetero::Index i, T* sums) { sums[i] = value + number(); }, out);
  return list.read(out, 0);
}
