// The table: one line for each row and peer.
#include <cstdio>
#include <exception>
#include <sstream>
#include <string>
#include <vector>

#include "harness.hpp"

namespace bench {
namespace {

void print_time(double nanoseconds) {
  const char* unit = nanoseconds < 1e3 ? "ns" : nanoseconds < 1e6 ? "us" : "ms";
  std::printf(" %7.1f %s", nanoseconds / (nanoseconds < 1e3 ? 1 : nanoseconds < 1e6 ? 1e3 : 1e6), unit);
}

class Table final : public benchmark::BenchmarkReporter {
 public:
  bool failed() const { return failed_; }

  bool ReportContext(const Context& /*context*/) override {
    std::printf("%-40s %10s  %-14s %10s %9s %13s %10s\n", "work", "hetero", "peer", "its time", "ratio", "target",
                "line trip");
    return true;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      std::printf("%-40s", run.run_name.function_name.c_str());
      if (run.counters.empty()) {  // a wrong result leaves none
        std::printf(" FAILED: %s gave a wrong result\n", run.report_label.c_str());
        failed_ = true;
      } else if (run.counters.contains("target")) {
        print_comparison(run);
      } else {
        std::printf(" %s\n", run.report_label.c_str());
      }
      std::fflush(stdout);
    }
  }

 private:
  static void print_comparison(const Run& run) {
    const auto counter = [&](const std::string& name) { return run.counters.at(name).value; };
    std::istringstream names{run.report_label};
    std::string name;
    std::getline(names, name, ',');
    print_time(counter(name + " ns"));
    for (bool first = true; std::getline(names, name, ','); first = false) {
      std::printf("%*s  %-14s", first ? 0 : 51, "", name.c_str());
      print_time(counter(name + " ns"));
      const double ratio = counter(name + " ratio");
      std::printf(" %8.2fx", ratio);
      if (const double target = counter(first ? "target" : "target of every peer"); target != 0) {
        std::printf(" %5.2fx %-6s", target, ratio >= target ? "met" : "MISSED");
      } else if (first) {
        std::printf("%14s", "");
      }
      if (const double trip = counter("line round trip"); first && trip != 0) {
        print_time(trip);
      }
      std::printf("\n");
    }
  }

  bool failed_ = false;
};

}  // namespace

int run(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) {
    return 2;
  }
  add_rows();
  Table table;
  benchmark::RunSpecifiedBenchmarks(&table);
  benchmark::Shutdown();
  return table.failed() ? 1 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "benchmark: %s\n", error.what());
  return 1;
}

}  // namespace bench
