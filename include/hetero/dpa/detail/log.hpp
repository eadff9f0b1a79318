// A context's log and trace.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/ref.hpp>
#include <memory>
#include <mutex>
#include <string>
#include <system_error>
#include <utility>

namespace hetero {
namespace dpa {

enum class LogLevel { disable = 10, error = 30, warning = 40, info = 50, debug = 60 };

}  // namespace dpa

namespace detail {

using TraceRecord = std::array<std::uint64_t, 5>;

/// A file that is appended to, or stdout if its path is empty.
class Output {
 public:
  Output(const std::string& path, const Call& call) : name_{path.empty() ? "stdout" : path} {
    if (!path.empty()) {
      opened_.reset(std::fopen(path.c_str(), "ae"));
      check(opened_ != nullptr, "cannot open ", call);
    }
  }

  /// Text from several threads does not mix.
  void write(const std::string& text, const Call& call) const {
    std::FILE* file = opened_ ? opened_.get() : stdout;
    check(std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0, "cannot write ",
          call);
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const noexcept { std::fclose(file); }
  };

  void check(bool success, const char* what, const Call& call) const {
    if (const int status = errno; !success) {
      throw call.error(Errc::system, concat(what, name_, ": ", std::generic_category().message(status)), status);
    }
  }

  std::string name_;
  std::unique_ptr<std::FILE, Close> opened_;
};

class Log : Immovable {
 public:
  Log(dpa::LogLevel first_level, const std::string& log_file, const std::string& trace_file, const Call& call)
      : level{first_level}, site_{call.site}, log_{log_file, call}, trace_{trace_file, call} {}

  [[gnu::format(printf, 3, 0)]] void log(dpa::LogLevel severity, const char* format, std::va_list arguments) const {
    using enum dpa::LogLevel;
    if (severity > level.load() || severity == disable) {
      return;
    }
    const Call call{"log", site_};
    char* formatted = nullptr;
    const int length = vasprintf(&formatted, format, arguments);
    if (length < 0) {
      call.fail(Errc::invalid_argument, "cannot format '", format, "'");
    }
    const std::unique_ptr<char, void (*)(void*)> owner{formatted, std::free};
    std::string text{formatted, static_cast<std::size_t>(length)};
    text.erase(text.find_last_not_of('\n') + 1);
    const char* name = severity == error     ? "error"
                       : severity == warning ? "warning"
                       : severity == info    ? "info"
                                             : "debug";
    log_.write(concat("[", name, "] ", one_line(std::move(text)), "\n"), call);
  }

  void trace(const TraceRecord& record, const Call& call) {
    const std::lock_guard lock{mutex_};
    if (count_ == records_.size()) {
      write_records(call);
    }
    records_[count_++] = record;
  }

  void flush(const Call& call) {
    const std::lock_guard lock{mutex_};
    write_records(call);
  }

  std::atomic<dpa::LogLevel> level;

 private:
  void write_records(const Call& call) {
    std::string text;
    std::for_each_n(records_.begin(), std::exchange(count_, 0), [&](const TraceRecord& record) {
      text += concat(record[0], " ", record[1], " ", record[2], " ", record[3], " ", record[4], "\n");
    });
    if (!text.empty()) {
      trace_.write(text, call);
    }
  }

  std::source_location site_;  // the context's: a call site cannot follow printf's arguments
  Output log_;
  Output trace_;
  std::mutex mutex_;
  std::array<TraceRecord, 1024> records_{};
  std::size_t count_ = 0;
};

}  // namespace detail
}  // namespace hetero
