// A context's log and trace.
#pragma once

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <hetero/dpa/context.hpp>
#include <memory>
#include <mutex>
#include <source_location>
#include <string>
#include <utility>

namespace hetero::detail {

using TraceRecord = std::array<std::uint64_t, 5>;

/// A file that is appended to, or stdout if its path is empty.
class Output {
 public:
  Output(const std::string& path, const Call& call) : name_{path.empty() ? "stdout" : path} {
    if (!path.empty()) {
      std::FILE* file = std::fopen(path.c_str(), "ae");
      check(file != nullptr, "cannot open ", call);
      opened_.reset(file, std::fclose);
    }
  }

  /// Text from several threads does not mix.
  void write(const std::string& text, const Call& call) const {
    std::FILE* file = opened_ ? opened_.get() : stdout;
    check(std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0, "cannot write ",
          call);
  }

 private:
  void check(bool success, const char* what, const Call& call) const {
    if (const int status = errno; !success) {
      throw call.system_error(Errc::system, concat(what, name_), status);
    }
  }

  std::string name_;
  std::shared_ptr<std::FILE> opened_;
};

class Log : Immovable {
 public:
  Log(const dpa::ContextOptions& options, const Call& call)
      : level{options.log_level}, site_{call.site}, log_{options.log_file, call}, trace_{options.trace_file, call} {}

  [[gnu::format(printf, 3, 0)]] void write(dpa::LogLevel severity, const char* format, std::va_list arguments) const {
    using enum dpa::LogLevel;
    if (severity > level.load() || severity == disable) {
      return;
    }
    const Call call{"log", site_};
    std::va_list measured;
    va_copy(measured, arguments);
    const int length = std::vsnprintf(nullptr, 0, format, measured);
    va_end(measured);
    if (length < 0) {
      call.fail(Errc::invalid_argument, "cannot format '", format, "'");
    }
    std::string text(static_cast<std::size_t>(length), '\0');
    std::vsnprintf(text.data(), text.size() + 1, format, arguments);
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

}  // namespace hetero::detail
