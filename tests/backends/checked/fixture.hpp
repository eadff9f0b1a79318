// Runs a small program on the checked device under many seeds, with its bug and without.
#pragma once

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <hetero/checked.hpp>
#include <string>
#include <vector>

#include "support/child.hpp"
#include "support/helpers.hpp"

namespace test {

using Options = hetero::Checked::Options;

inline constexpr std::uint64_t seeds = 16;

inline Options seeded(std::uint64_t seed) { return {.workers = 2, .seed = seed}; }

struct Stage {
  explicit Stage(const Options& options) : manager{options} {}

  hetero::Manager<hetero::Checked> manager;
  hetero::Device<hetero::Checked> device = manager.device(0);
  hetero::CommandList<hetero::Checked> a = device.create_command_list();
  hetero::CommandList<hetero::Checked> b = device.create_command_list();
  /// Whether the program is to have its bug.
  bool faulty = false;
  /// What the report must say.
  std::vector<std::string> words;

  /// The report must name the next line.
  void blame_next(std::source_location here = std::source_location::current()) {
    words.push_back(hetero::detail::concat(here.file_name(), ":", here.line() + 1));
  }
};

/// Under every seed, `program` throws `code` if it is faulty, and has no finding at all if it is not.
template <std::invocable<Stage&> Program>
void check_twins(Errc code, Program program) {
  for (std::uint64_t run = 0; run < 2 * seeds; ++run) {
    CAPTURE(run);
    int uncaught = 0;
    Options options = seeded(run / 2);
    options.on_failure = [&](const std::exception_ptr& /*finding*/) { ++uncaught; };
    {
      Stage stage{options};
      stage.faulty = run % 2 == 0;
      std::string report;
      try {
        program(stage);
      } catch (const hetero::Error& error) {
        report = error.what();
        CHECK(error.code() == code);
      }
      INFO(report);
      REQUIRE(report.empty() != stage.faulty);
      for (const std::string& word : stage.faulty ? stage.words : std::vector<std::string>{}) {
        INFO(word);
        REQUIRE(report.find(word) != std::string::npos);
      }
    }
    REQUIRE(uncaught == 0);
  }
}

/// Runs `program` as a process would, up to and including its exit.
template <std::invocable Program>
ChildResult as_process(Program program) {
  std::fflush(nullptr);
  return in_child([&]() -> int {
    std::signal(SIGABRT, [](int /*signal*/) { _exit(SIGABRT); });
    program();
    std::exit(0);  // NOLINT(concurrency-mt-unsafe): the exit is under test
  });
}

/// Under several seeds, `program` ends its process with `status` and each of `words` if it is faulty, and else quietly.
template <std::invocable<Stage&> Program>
void check_fatal_twins(int status, std::initializer_list<std::string_view> words, Program program) {
  for (std::uint64_t run = 0; run < 8; ++run) {
    const bool faulty = run % 2 == 0;
    const ChildResult result = as_process([&] {
      Stage stage{seeded(run / 2)};
      stage.faulty = faulty;
      program(stage);
    });
    CAPTURE(run, result.error_output);
    REQUIRE(result.status == (faulty ? status : 0));
    for (const std::string_view word : words) {
      REQUIRE((result.error_output.find(word) != std::string::npos) == faulty);
    }
  }
}

inline constexpr auto increment = [](hetero::Index i, int* values) { ++values[i]; };
inline constexpr auto assign = [](hetero::Index i, int* to, const int* from) { to[i] = from[i]; };

}  // namespace test
