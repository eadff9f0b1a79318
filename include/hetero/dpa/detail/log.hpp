// The files of a context's log and trace.
#pragma once

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <hetero/dpa/context.hpp>
#include <mutex>
#include <source_location>

namespace hetero::detail {

/// A file that is appended to, or stdout if its path is empty.
class Output : Immovable {
 public:
  Output(std::string path, const Call& call)
      : path_{std::move(path)}, file_{path_.empty() ? nullptr : std::fopen(path_.c_str(), "ae")} {
    check(path_.empty() || file_ != nullptr, "cannot open ", call);
  }

  ~Output() {
    if (file_ != nullptr) {
      std::fclose(file_);
    }
  }

  /// Text from several threads does not mix.
  void write(const std::string& text, const Call& call) const {
    std::FILE* file = file_ != nullptr ? file_ : stdout;
    const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0;
    check(written, "cannot write ", call);
  }

 private:
  void check(bool success, const char* what, const Call& call) const {
    if (const int status = errno; !success) {
      throw call.system_error(Errc::system, concat(what, path_.empty() ? "stdout" : path_), status);
    }
  }

  std::string path_;
  std::FILE* file_;
};

/// Safe from any thread.
class Log {
 public:
  Log(const dpa::ContextOptions& options, const Call& call)
      : site{call.site}, level{options.log_level}, lines{options.log_file, call}, trace_{options.trace_file, call} {}

  void trace(const std::array<std::uint64_t, 5>& record, const Call& call) {
    const std::lock_guard lock{mutex_};
    if (records_ == 1024) {
      records_ = 0;
      trace_.write(std::exchange(buffer_, {}), call);
    }
    buffer_ += concat(record[0], " ", record[1], " ", record[2], " ", record[3], " ", record[4], "\n");
    ++records_;
  }

  void flush_trace(const Call& call) {
    const std::lock_guard lock{mutex_};
    if (std::exchange(records_, 0) != 0) {
      trace_.write(std::exchange(buffer_, {}), call);
    }
  }

  /// The context's, as a call site cannot follow printf's arguments.
  const std::source_location site;
  std::atomic<dpa::LogLevel> level;
  const Output lines;

 private:
  const Output trace_;
  std::mutex mutex_;  // guards what follows
  std::string buffer_;
  std::size_t records_ = 0;
};

}  // namespace hetero::detail
