// What a selection may keep. Each is asked about the element `at` of the `size` that `in` has.
#pragma once

#include <functional>
#include <hetero/algorithm/detail/kernel.hpp>
#include <hetero/algorithm/detail/order.hpp>

namespace hetero::detail::algorithm {

/// `extra` has a byte for each element.
struct Flagged {
  bool operator()(const auto& /*in*/, Index at, Index /*size*/, const Byte* extra) const noexcept {
    return extra[at] != 0;
  }
};

template <class Predicate>
struct Passes {
  bool operator()(const auto& value) const { return static_cast<bool>(std::invoke(predicate, value)); }

  bool operator()(const auto& in, Index at, Index /*size*/, const Byte* /*extra*/) const { return (*this)(in[at]); }

  Predicate predicate;
};

struct StartsRun {
  bool operator()(const auto& in, Index at, Index /*size*/, const Byte* /*extra*/) const {
    // Both loads are always made, as one under a mask is slow to come from memory.
    return Equal{}(in[std::max<Index>(at, 1) - 1], in[at]) ? at == 0 : true;
  }
};

}  // namespace hetero::detail::algorithm
