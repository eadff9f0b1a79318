// Bugs that have been found, and not yet thrown.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <hetero/backends/checked/detail/clock.hpp>
#include <hetero/detail/base/call.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hetero::detail::checked {

inline std::string site_of(const Call& call) {
  return concat("the ", call.name, " at ", call.site.file_name(), ":", call.site.line());
}

/// The checker's lock guards it.
class Findings {
 public:
  explicit Findings(std::uint64_t seed) noexcept : seed_{seed} {}

  Error error(const Call& call, std::string_view reason) const {
    return {Errc::hazard, concat("hetero: ", site_of(call), " ", reason, " (seed ", seed_, ")"), call.site};
  }

  /// It is thrown by the first wait that covers either of `epochs`. One bug in a loop finds the same two lines again
  /// and again, so those are kept as one.
  void add(const Call& call, std::string_view reason, std::array<Epoch, 2> epochs, const Call& other = {}) {
    const std::array lines{call.site.line(), other.site.line()};
    const auto same = [&](const Finding& old) {
      return old.lines == lines && old.epochs[0].chain == epochs[0].chain && old.epochs[1].chain == epochs[1].chain;
    };
    if (pending_.size() < most && std::ranges::none_of(pending_, same)) {
      pending_.push_back({error(call, reason), epochs, lines});
    }
  }

  /// The first of those that a wait for `clock` covers, which stands for them all.
  std::optional<Error> take(const VectorClock& clock) {
    std::optional<Error> first;
    std::erase_if(pending_, [&](const Finding& finding) {
      const bool covered = clock.knows(finding.epochs[0]) || clock.knows(finding.epochs[1]);
      if (covered && !first) {
        first = finding.error;
      }
      return covered;
    });
    return first;
  }

  std::vector<Error> take_all() {
    std::vector<Error> all;
    for (const Finding& finding : std::exchange(pending_, {})) {
      all.push_back(finding.error);
    }
    return all;
  }

 private:
  static constexpr std::size_t most = 100;

  struct Finding {
    Error error;
    std::array<Epoch, 2> epochs;
    std::array<std::uint_least32_t, 2> lines;
  };

  std::uint64_t seed_;
  std::vector<Finding> pending_;
};

/// For findings that no wait has thrown. Prints those that `handler` does not take, and returns whether there are any.
inline bool report_uncaught(const std::vector<Error>& errors, const FailureHandler& handler) noexcept {
  bool printed = false;
  for (const Error& error : errors) {
    try {
      if (handler) {
        handler(std::make_exception_ptr(error));
        continue;
      }
    } catch (...) {  // NOLINT(bugprone-empty-catch): a handler that throws has not taken it
    }
    std::fprintf(stderr, "%s; nobody caught this, so the process will fail\n", error.what());
    printed = true;
  }
  return printed;
}

}  // namespace hetero::detail::checked
