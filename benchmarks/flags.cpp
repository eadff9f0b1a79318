#include "flags.hpp"

#include <getopt.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <concepts>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

namespace bench {
namespace {

constexpr const char* usage = R"(Times hetero beside its peers, and checks each result.
  --backend NAME   cpu (the default), cuda, level_zero or checked
  --device INDEX   0 by default
  --filter REGEX   only the rows whose names match, in any letter case; given twice, those that match both
  --rounds N       for each row; by default 21 for most
  --json FILE      also writes the results there, in Google Benchmark's format
  --list           prints the names of the rows, and runs none
  --threaded-mpi   starts MPI with MPI_THREAD_MULTIPLE, which progress between hosts needs
)";

Flags parsed;  // NOLINT(bugprone-throwing-static-initialization): its strings are too short to allocate

template <std::integral Number>
Number number(std::string_view flag, std::string_view text, Number least) {
  Number value = 0;
  if (const auto [end, status] = std::from_chars(text.begin(), text.end(), value);
      status != std::errc{} || end != text.end() || value < least) {
    throw std::invalid_argument{std::string{flag} + " takes a whole number from " + std::to_string(least) + ", not '" +
                                std::string{text} + "'"};
  }
  return value;
}

void take(int letter, const std::string& value) {
  switch (letter) {
    case 'b':
      parsed.backend = value;
      std::ranges::transform(value, parsed.backend.begin(), [](unsigned char c) { return std::tolower(c); });
      break;
    case 'd':
      parsed.device = number<std::size_t>("--device", value, 0);
      break;
    case 'f':
      parsed.filters.emplace_back(value, std::regex::icase);
      break;
    case 'r':
      parsed.rounds = number("--rounds", value, 1);
      break;
    case 'j':
      parsed.json = value;
      break;
    case 'l':
      parsed.list = true;
      break;
    default:
      parsed.threaded_mpi = true;
  }
}

}  // namespace

// NOLINTBEGIN(concurrency-mt-unsafe): no thread runs yet
void parse_flags(int argc, char** argv) try {
  const std::array<option, 9> known{{{"backend", required_argument, nullptr, 'b'},
                                     {"device", required_argument, nullptr, 'd'},
                                     {"filter", required_argument, nullptr, 'f'},
                                     {"rounds", required_argument, nullptr, 'r'},
                                     {"json", required_argument, nullptr, 'j'},
                                     {"list", no_argument, nullptr, 'l'},
                                     {"threaded-mpi", no_argument, nullptr, 't'},
                                     {"help", no_argument, nullptr, 'h'},
                                     {}}};
  for (int letter = 0; (letter = getopt_long(argc, argv, "h", known.data(), nullptr)) != -1;) {
    if (letter == 'h' || letter == '?') {  // getopt_long has named the mistake
      std::fputs(letter == 'h' ? usage : "", stdout);
      std::exit(letter == 'h' ? 0 : 2);
    }
    take(letter, optarg != nullptr ? optarg : "");
  }
  if (optind != argc) {
    throw std::invalid_argument{"'" + std::string{argv[optind]} + "' is not a flag; see --help"};
  }
} catch (const std::regex_error& error) {
  std::fprintf(stderr, "%s: --filter '%s': %s\n", argv[0], optarg, error.what());
  std::exit(2);
} catch (const std::invalid_argument& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  std::exit(2);
}
// NOLINTEND(concurrency-mt-unsafe)

const Flags& flags() { return parsed; }

}  // namespace bench
