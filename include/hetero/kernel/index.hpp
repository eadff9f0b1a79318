// The position of a work-item.
#pragma once

namespace hetero {

/// `std::size_t`, without a header.
using Index = decltype(sizeof(0));

/// `x` varies fastest.
struct Index2 {
  Index x;
  Index y;
};

/// `x` varies fastest.
struct Index3 {
  Index x;
  Index y;
  Index z;
};

}  // namespace hetero
