// The printed table: one line for each row and peer. A row's number and name show while it runs.
#pragma once

#include <benchmark/benchmark.h>

#include <cstdio>
#include <span>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

namespace bench {

class Table final : public benchmark::BenchmarkReporter {
 public:
  /// With no title it prints nothing. `names` are those of the rows that will run.
  Table(std::string title, std::span<const std::string> names) : title_{std::move(title)}, names_{names} {}

  bool failed() const { return failed_; }

  bool ReportContext(const Context& /*context*/) override {
    if (!title_.empty()) {
      std::printf("%s\n%-*s %10s  %-14s %10s %9s %13s %10s\n", title_.c_str(), name_width, "work", "hetero", "peer",
                  "its time", "ratio", "target", "line trip");
      announce_next();
    }
    return true;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      const bool wrong = run.counters.empty();  // a wrong result leaves none
      failed_ = failed_ || wrong;
      if (title_.empty()) {
        continue;
      }
      if (wrong) {
        std::printf(" FAILED: %s gave a wrong result\n", run.report_label.c_str());
      } else if (run.counters.contains("target")) {
        print_comparison(run);
      } else {
        std::printf(" %s\n", run.report_label.c_str());
      }
      announce_next();
    }
  }

 private:
  static constexpr int name_width = 54;

  void announce_next() {
    if (announced_ < names_.size()) {
      std::printf("%2zu/%-2zu %-*s", announced_ + 1, names_.size(), name_width - 6, names_[announced_].c_str());
      ++announced_;
    }
    std::fflush(stdout);
  }

  static void print_time(double nanoseconds) {
    const char* unit = nanoseconds < 1e3 ? "ns" : nanoseconds < 1e6 ? "us" : "ms";
    std::printf(" %7.1f %s", nanoseconds / (nanoseconds < 1e3 ? 1 : nanoseconds < 1e6 ? 1e3 : 1e6), unit);
  }

  static void print_comparison(const Run& run) {
    const auto counter = [&](const std::string& name) { return run.counters.at(name).value; };
    std::istringstream names{run.report_label};
    std::string name;
    std::getline(names, name, ',');
    print_time(counter(name + " ns"));
    for (bool first = true; std::getline(names, name, ','); first = false) {
      std::printf("%*s  %-14s", first ? 0 : name_width + 11, "", name.c_str());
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

  std::string title_;
  std::span<const std::string> names_;
  std::size_t announced_ = 0;
  bool failed_ = false;
};

}  // namespace bench
