// The bodies of outputs.hpp.
#pragma once

#include <cstddef>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/core/outputs.hpp>
#include <span>

namespace hetero::detail {

HETERO_DETAIL_INLINE void check_outputs(std::span<const ArgumentRole> roles, const LaunchRequest& request) {
  using enum ArgumentRole::Kind;
  for (std::size_t one = 0; one < roles.size(); ++one) {
    if (roles[one].kind == fold && roles[one].elements != 1) {
      request.call.fail(Errc::size_mismatch, "argument ", one, " is a reducer's result, and must have 1 element, not ",
                        roles[one].elements);
    }
    for (std::size_t two = 0; two < roles.size(); ++two) {
      // A result is written after the items have run, but bins while they do.
      const bool apart = roles[one].kind == histogram || (roles[one].kind == fold && roles[two].kind == fold);
      const std::size_t first = request.arguments[one].bytes;
      const std::size_t second = request.arguments[two].bytes;
      if (apart && one != two && first != 0 && second != 0 &&
          intersect(const_cast<const void*>(roles[one].data), first, const_cast<const void*>(roles[two].data),
                    second)) {
        request.call.fail(Errc::overlap, "argument ", one, " is a reducer's result, and overlaps argument ", two);
      }
    }
  }
}

}  // namespace hetero::detail
