// The command line of the benchmark programs.
#pragma once

#include <cstddef>
#include <regex>
#include <string>
#include <vector>

namespace bench {

struct Flags {
  /// In lower case.
  std::string backend = "cpu";
  std::size_t device = 0;
  /// A row must match them all.
  std::vector<std::regex> filters;
  /// 0 means each row's own number.
  int rounds = 0;
  std::string json;
  bool list = false;
  bool threaded_mpi = false;
};

/// Ends the process after `--help`, or with status 2 and one line on a mistake.
void parse_flags(int argc, char** argv);

const Flags& flags();

}  // namespace bench
