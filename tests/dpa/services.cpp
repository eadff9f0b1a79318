// The hash table, the log and the trace.
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "dpa/fixture.hpp"

namespace test {
namespace {

struct ScratchFile {
  ~ScratchFile() { std::filesystem::remove(path); }

  std::vector<std::string> lines() const {
    std::vector<std::string> result;
    std::ifstream file{path};
    for (std::string line; std::getline(file, line);) {
      result.push_back(line);
    }
    return result;
  }

  std::string path = std::filesystem::temp_directory_path() / ("hetero-journal-" + std::to_string(getpid()));
};

}  // namespace

TEST_CASE("a hash table has a fixed capacity, and many threads can use it", "[dpa]") {
  const DpaBench bench{{.workers = 4}};
  const dpa::HashTable table{bench.context, 1000};
  bench.context
      .launch({.threads = 1000},
              [=](Self self) {
                const auto key = static_cast<std::uint32_t>(self.rank());
                table.add(~key, 1);
                table.remove(~key);
                table.add(key, 0);
                table.add(key, table.find(key).value_or(1) + (self.rank() << 40U));
              })
      .wait();
  CHECK(table.find(999) == std::uint64_t{999} << 40U);
  CHECK_FALSE(table.find(1000));
  expect_error(Errc::out_of_memory, {"key 1000", "1000 entries"}, [&] { table.add(1000, 1); });
  table.add(5, 6);
  CHECK(table.remove(7));
  CHECK_FALSE(table.remove(7));
  table.add(1000, 1);
  CHECK(table.find(5) == 6U);
}

TEST_CASE("the log has whole lines, filtered by level, and text stays text", "[dpa]") {
  using enum dpa::LogLevel;
  const ScratchFile file;
  const DpaBench bench{{.workers = 4}, {.log_file = file.path}};
  const std::string long_text(9000, 'x');
  bench.context
      .launch({.threads = 100},
              [&](Self self) {
                self.log(info, "%zu %s\n", self.rank(), long_text.c_str());
                self.log(debug, "hidden");
              })
      .wait();
  const std::vector<std::string> lines = file.lines();
  CHECK(std::set(lines.begin(), lines.end()).size() == 100);
  CHECK(std::ranges::all_of(lines, [&](const std::string& line) {
    return line.starts_with("[info] ") && line.ends_with(long_text) && line.size() < 9011;
  }));
  for (const dpa::LogLevel level : {disable, error}) {
    bench.context.set_log_level(level);
    bench.context.rpc([](Self self) {
      self.log(warning, "hidden");
      self.log(error, "%s", "one\n[error] two\x1b %n");
    });
  }
  CHECK(file.lines().size() == 101);
  CHECK(file.lines().back() == "[error] one [error] two  %n");
  expect_error(Errc::system, {"cannot open", file.path + "/x"},
               [&] { dpa::Context{bench.device, {.log_file = file.path + "/x"}}; });
}

TEST_CASE("a context starts at the log level of its options, and tells its limits", "[dpa]") {
  const ScratchFile file;
  const DpaBench bench{{.workers = 2}, {.log_level = dpa::LogLevel::warning, .log_file = file.path}};
  bench.context.rpc([](Self self) {
    self.log(dpa::LogLevel::info, "hidden");
    self.log(dpa::LogLevel::warning, "shown");
  });
  CHECK(file.lines() == std::vector<std::string>{"[warning] shown"});
  const dpa::Limits limits = bench.context.limits();
  CHECK(limits.units == 2);
  CHECK(limits.max_threads >= 1U << 20U);
  CHECK(limits.max_capacity >= 1U << 24U);
  CHECK(limits.max_message_bytes >= 32);
}

TEST_CASE("the trace is written when full, on flush, and at the end", "[dpa]") {
  const ScratchFile file;
  DpaBench bench{{}, {.trace_file = file.path}};
  const auto trace = [&](std::size_t records) {
    bench.context.launch({.threads = records}, [](Self self) { self.trace({self.size(), 2, 3, 4, ~std::uint64_t{0}}); })
        .wait();
    return file.lines().size();
  };
  CHECK(trace(1000) == 0);
  CHECK(trace(30) == 1024);
  bench.context.rpc([](Self self) { self.flush_trace(); });
  CHECK(trace(1) == 1030);
  bench.context = {};
  CHECK(file.lines().size() == 1031);
  CHECK(file.lines().back() == "1 2 3 4 18446744073709551615");
}

}  // namespace test
