// What the library's threads leave alone, and what they give to the user's code.
#include <pthread.h>

#include <atomic>
#include <cfenv>
#include <csignal>
#include <hetero/dpa.hpp>

#include "support/child.hpp"
#include "support/conformance.hpp"

namespace test {
namespace {

/// Runs `probe` as a kernel, a host function, a DPA kernel and a handler. Returns whether it held in all of them.
template <class Probe>
bool holds_everywhere(Bench& bench, bool caller_helps, Probe probe) {
  std::atomic<bool> held{true};
  const auto check = [&] {
    if (!probe()) {
      held = false;
    }
  };
  const auto finish = [&](const hetero::Event& event) {
    caller_helps ? event.wait() : static_cast<void>(event.wait_for(patience));
  };
  const hetero::dpa::Context context{bench.device};
  for (const std::size_t items : {1U, 64U}) {
    bench.list.launch(items, [&](hetero::Index /*i*/) { check(); });
    finish(bench.list.record_event());
    finish(context.launch({.threads = items}, [&](hetero::dpa::Self) { check(); }));
  }
  bench.list.call(check);
  finish(bench.list.record_event());
  const auto thread = context.create_thread([&](hetero::dpa::Self) { return check(), hetero::dpa::Next::finish; });
  thread.run();
  thread.notify();
  finish(thread.finished());
  return held;
}

bool rounds_upward() {
  const volatile float tiny = 1e-20F;
  return 1.0F + tiny > 1.0F && std::fegetround() == FE_UPWARD;
}

bool is_blocked(int signal) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return sigismember(&mask, signal) == 1;
}

}  // namespace

TEST_CASE("the user's code runs in the floating-point mode in which the Manager was made", "[guest]") {
  const bool upward = GENERATE(true, false);
  std::fesetround(upward ? FE_UPWARD : FE_TONEAREST);
  Bench bench{{.backend = "cpu"}};
  std::fesetround(upward ? FE_TONEAREST : FE_UPWARD);
  bool held = true;
  for (int round = 0; round < 20; ++round) {
    held &= holds_everywhere(bench, true, [&] { return rounds_upward() == upward; });
  }
  const bool caller_rounds_upward = rounds_upward();
  std::fesetround(FE_TONEAREST);
  CHECK(held);
  CHECK(caller_rounds_upward != upward);
}

TEST_CASE("a kernel that changes the floating-point mode does not change its caller's", "[guest]") {
  Bench bench{{.backend = "cpu"}};
  for (int round = 0; round < 100; ++round) {
    bench.list.launch(1, [](hetero::Index /*i*/) { std::fesetround(FE_UPWARD); });
    bench.list.synchronize();
  }
  CHECK_FALSE(rounds_upward());
}

TEST_CASE("the library's threads block every signal but those of faults", "[guest]") {
  Bench bench{{.backend = "cpu"}};
  CHECK(holds_everywhere(bench, false, [] {
    return std::ranges::all_of(std::array{SIGTERM, SIGINT, SIGALRM, SIGCHLD, SIGUSR1, SIGRTMIN}, is_blocked) &&
           std::ranges::none_of(std::array{SIGSEGV, SIGBUS, SIGFPE, SIGILL}, is_blocked);
  }));
  CHECK_FALSE(is_blocked(SIGTERM));
}

TEST_CASE("the user's code has 8 MiB of stack, whatever the default for threads is", "[guest]") {
  const ChildResult child = in_child([] {
    pthread_attr_t as_under_no_limit;
    pthread_attr_init(&as_under_no_limit);
    pthread_attr_setstacksize(&as_under_no_limit, 2 * mib);
    pthread_setattr_default_np(&as_under_no_limit);
    Bench bench{{.backend = "cpu"}};
    const bool held = holds_everywhere(bench, false, [] {
      std::array<volatile char, 8 * mib> scratch;  // NOLINT(cppcoreguidelines-pro-type-member-init): set below
      for (std::size_t end = scratch.size(); end != 0; end -= 4 * kib) {
        scratch[end - 1] = 1;
      }
      return scratch.back() == 1;
    });
    return held ? 0 : 1;
  });
  CHECK(child.status == 0);
}

}  // namespace test
