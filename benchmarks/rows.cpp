#include "rows.hpp"

#include <algorithm>
#include <cstdio>
#include <exception>
#include <utility>

#include "table.hpp"

namespace bench {
namespace {

std::vector<std::string> selected;

}  // namespace

void add_plain_row(const std::string& name, std::function<void(benchmark::State&)> body, int rounds) {
  if (std::ranges::all_of(flags().filters, [&](const std::regex& filter) { return std::regex_search(name, filter); })) {
    selected.push_back(name);
    benchmark::RegisterBenchmark(name.c_str(), std::move(body))
        ->Iterations(flags().rounds != 0 ? flags().rounds : rounds)
        ->UseManualTime();
  }
}

std::string size_name(std::size_t bytes) {
  return bytes < kib   ? std::to_string(bytes) + " B"
         : bytes < mib ? std::to_string(bytes / kib) + " KiB"
                       : std::to_string(bytes / mib) + " MiB";
}

int list_rows() {
  for (const std::string& name : selected) {
    std::puts(name.c_str());
  }
  return selected.empty() ? 1 : 0;
}

int run_rows(bool reports) try {
  std::string device_name;
  with_device([&](const auto& device) { device_name = device.properties().name; });
  if (selected.empty()) {
    throw std::invalid_argument{"no row matches --filter; --list alone names them all"};
  }
  std::string program = "hetero-bench";
  std::string output = "--benchmark_out=" + (reports ? flags().json : "");
  std::array arguments{program.data(), output.data()};
  int count = arguments.size();
  benchmark::Initialize(&count, arguments.data());
  benchmark::AddCustomContext("backend", flags().backend);
  benchmark::AddCustomContext("device", device_name);
  Table table{reports ? flags().backend + ", " + device_name : "", selected};
  benchmark::RunSpecifiedBenchmarks(&table, "all");
  benchmark::Shutdown();
  return table.failed() ? 1 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "hetero-bench: %s\n", error.what());
  return 1;
}

}  // namespace bench
