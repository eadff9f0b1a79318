// Whether cost is in proportion to the work: one long run, against ten runs a tenth as long.
#pragma once

#include <malloc.h>

#include <climits>
#include <cstddef>
#include <functional>
#include <hetero/core/manager.hpp>
#include <string>

#include "harness.hpp"
#include "rows.hpp"

namespace bench {

/// Makes, uses and ends so many objects, and returns how many of them came out right.
template <hetero::Backend B>
using Scalable = std::function<std::size_t(const hetero::Device<B>&, std::size_t)>;

/// Ten times the work may take 15 times as long. Each run has a Manager of its own, and each side makes ten.
template <hetero::Backend B>
void add_growth_row(const std::string& name, const char* backend, const Scalable<B>& program, std::size_t count) {
  const auto body = [=](benchmark::State& state) {
    // Or the long run alone would pay for new pages. These rows come last, so no other sees the change.
    mallopt(M_TRIM_THRESHOLD, INT_MAX);  // NOLINT(concurrency-mt-unsafe): no other thread runs
    std::size_t right = 0;
    const auto in_parts = [&](std::size_t parts) {
      right = 0;
      for (std::size_t part = 0; part < 10; ++part) {
        const hetero::Manager<B> manager{{.on_failure = [](const std::exception_ptr& /*meant*/) {}}};
        right += part < parts ? program(manager.device(0), count / parts) : 0;
      }
    };
    compare(state, {.target = 10.0 / 15,
                    .backend = backend,
                    .reset = [&] { right = 0; },
                    .check = [&](std::size_t /*times*/) { return right == count; },
                    .sides = {side("hetero", [&] { in_parts(1); }), side("ten tenths", [&] { in_parts(10); })}});
  };
  add_plain_row(name, body, 3);
}

}  // namespace bench
