// Bugs that have been found, and not yet thrown.
#pragma once

#include <algorithm>
#include <cstdio>
#include <exception>
#include <hetero/backends/checked/detail/history.hpp>
#include <hetero/detail/os/fault_handler.hpp>
#include <list>
#include <string>

namespace hetero::detail::checked {

[[gnu::cold]] inline std::string site_of(const Call& call) {
  return concat("the ", call.name, " at ", call.site.file_name(), ":", call.site.line());
}

/// For a finding that no wait has thrown. Unless `handler` takes it, it is printed, and the process will fail.
[[gnu::cold]] inline void report_uncaught(const Error& error, const FailureHandler& handler) noexcept {
  try {
    if (handler) {
      handler(std::make_exception_ptr(error));
      return;
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): a handler that throws has not taken it
  }
  std::fprintf(stderr, "%s; nobody caught this, so the process will fail\n", error.what());
  FaultHandler::instance().fail_at_exit();
}

class Findings {
 public:
  /// Keeps `error` for the first wait that covers either operation. One bug in a loop finds the same two lines again
  /// and again, so those are kept once.
  [[gnu::cold]] void add(const Error& error, const Ref<Operation>& culprit, const Ref<Operation>& other) {
    const auto alike = [](const Operation& a, const Operation& b) {
      return a.call.site.line() == b.call.site.line() && a.epoch.chain == b.epoch.chain;
    };
    const auto same = [&](const Finding& old) { return alike(*old.culprit, *culprit) && alike(*old.other, *other); };
    if (pending_.size() < most && std::ranges::none_of(pending_, same)) {
      pending_.push_back({error, culprit, other});
    }
  }

  /// Throws the first finding that a wait for `clock` covers, and drops all that it covers.
  void throw_covered(const VectorClock& clock) {
    const auto covered = [&](const Finding& one) {
      return clock.knows(one.culprit->epoch) || clock.knows(one.other->epoch);
    };
    if (const auto first = std::ranges::find_if(pending_, covered); first != pending_.end()) {
      const Error error = first->error;
      std::erase_if(pending_, covered);
      throw Error{error};
    }
  }

  void report(const FailureHandler& handler) const noexcept {
    std::ranges::for_each(pending_, [&](const Finding& finding) { report_uncaught(finding.error, handler); });
  }

 private:
  static constexpr std::size_t most = 100;

  struct Finding {
    Error error;
    Ref<Operation> culprit;
    Ref<Operation> other;
  };

  std::list<Finding> pending_;
};

}  // namespace hetero::detail::checked
