// A Trace Event file that is whole JSON after every write, so that a crash loses only the last events.
#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <cstdio>
#include <cstring>
#include <hetero/detail/base/json.hpp>
#include <hetero/detail/os/file.hpp>
#include <hetero/detail/os/machine.hpp>
#include <string>
#include <string_view>
#include <system_error>

namespace hetero::detail {

/// One thread at a time uses it. Once it has been closed, it drops what it is given.
class TraceFile {
 public:
  /// Takes `path`, or else the first of `name.1.json`, `name.2.json`... that is not being written, and that this
  /// process has not written before. Throws `invalid_argument` if that cannot be written.
  [[gnu::cold]] TraceFile(std::string_view path, const Call& call) {
    // A process is known by its number and the tick at which it started, as numbers repeat between containers.
    constexpr int start_time = 22;  // a field of /proc/self/stat
    const std::string header =
        concat(R"({"otherData":{"process":")", process_, "@", process_statistic(start_time),
               R"("},"displayTimeUnit":"ns","traceEvents":[)", "\n", R"({"ph":"M","name":"process_name","pid":)",
               process_, R"(,"tid":0,"args":{"name":"hetero"}})");
    const std::size_t stem = path.size() - (path.ends_with(".json") ? 5 : 0);
    int error = claim(std::string{path}, header);
    for (std::size_t number = 1; error == EWOULDBLOCK; ++number) {
      error = claim(concat(path.substr(0, stem), ".", number, path.substr(stem)), header);
    }
    if (error != 0) {
      const std::string reason = error == EINVAL ? "it is not a regular file" : std::generic_category().message(error);
      throw call.error(Errc::invalid_argument, concat("cannot write the trace ", quoted_path_, ": ", reason), error);
    }
  }

  ~TraceFile() { flush(); }

  /// Adds an event of this process on `track`. `fields` are the rest of its JSON object.
  void add(const char* phase, std::int64_t track, std::string_view fields) {
    pending_.insert(pending_.size() - ending.size(),
                    concat(",\n", R"({"ph":")", phase, R"(","pid":)", process_, R"(,"tid":)", track, ",", fields, "}"));
    if (pending_.size() >= 64 * kib) {
      flush();
    }
  }

  /// After a failed write, says so, puts the file back as it was, and closes it.
  void flush() noexcept {
    if (const int error = file_.number() >= 0 && pending_ != ending ? write_at_end(pending_) : 0) {
      std::fprintf(stderr, "hetero: the trace %s ends here: %s\n", quoted_path_.c_str(), strerrordesc_np(error));
      if (ftruncate(file_.number(), end_) == 0) {
        write_at_end(ending);
      }
      file_.replace();
    }
    pending_.erase(0, pending_.size() - ending.size());
  }

  void close() noexcept {
    flush();
    file_.replace();
  }

 private:
  static constexpr std::string_view ending = "\n]}\n";

  /// Opens the file, and writes the header. Returns 0, `EWOULDBLOCK` if the file is taken, or the system's error.
  int claim(const std::string& path, const std::string& header) {
    quoted_path_ = json_string(path);
    if (const int error = file_.replace(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666))) {
      return error;
    }
    std::string start(header.size(), '\0');
    if (flock(file_.number(), LOCK_EX | LOCK_NB) != 0) {
      return errno;
    }
    if (pread(file_.number(), start.data(), start.size(), 0) > 0 && start == header) {
      return EWOULDBLOCK;
    }
    return ftruncate(file_.number(), 0) != 0 ? errno : write_at_end(concat(header, ending));
  }

  /// Writes `text`, which has an ending, over the file's. Returns 0, or the system's error.
  int write_at_end(std::string_view text) noexcept {
    for (std::size_t done = 0; done < text.size();) {
      const auto written = pwrite(file_.number(), &text[done], text.size() - done, end_ + static_cast<off_t>(done));
      if (written < 0) {
        return errno;
      }
      done += static_cast<std::size_t>(written);
    }
    end_ += static_cast<off_t>(text.size() - ending.size());
    return 0;
  }

  const pid_t process_ = getpid();
  FileDescriptor file_;
  std::string quoted_path_;
  std::string pending_{ending};  // the events that have not been written, and the ending
  off_t end_ = 0;                // where the file's ending starts
};

}  // namespace hetero::detail
