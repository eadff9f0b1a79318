// What each GPU backend makes of a kernel that has code for the host only.
#pragma once

#include <hetero/auto.hpp>

#include "support/helpers.hpp"

namespace test {

/// The launch throws at the call, in a recording too; nothing is queued, and the list still works.
template <hetero::Backend B>
void check_lambda_is_refused(hetero::CommandList<B>& list) {
  hetero::Buffer<int> values{list.device(), 4};
  list.fill(values, 7);
  const auto launch = [&](auto& target) { target.launch(4, [](hetero::Index i, int* out) { out[i] = 0; }, values); };
  const std::initializer_list<std::string_view> words{"launch", "hetero_add_kernels", "lambda_refusal.hpp"};
  expect_error(Errc::unsupported, words, [&] { launch(list); });
  expect_error(Errc::unsupported, words, [&] { (void)list.device().record(launch); });
  CHECK(all_are(list.read(values), 7));
}

}  // namespace test
