// A Trace Event file that is whole JSON after every write, so that a crash loses only the last events.
#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <hetero/base/arithmetic.hpp>
#include <hetero/base/error.hpp>
#include <hetero/base/json.hpp>
#include <hetero/base/machine.hpp>
#include <hetero/base/ref.hpp>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace hetero::detail {

/// One thread at a time uses it.
class TraceFile : Immovable {
 public:
  /// Takes `path`, or else the first of `name.1.json`, `name.2.json`... that is not being written, and that this
  /// process has not written before.
  TraceFile(const std::string& path, const Call& call) : pending_{header()} {
    for (std::size_t number = 0; !claim(numbered(path, number), call); ++number) {
    }
    if (const int error = write_pending()) {
      refuse(error, call);
    }
  }

  ~TraceFile() {
    flush();
    ::close(descriptor_);
  }

  /// `event` is a JSON object.
  void add(std::string_view event) {
    pending_.append(",\n").append(event);
    if (pending_.size() >= 64 * kib) {
      flush();
    }
  }

  /// After a failed write, says so once, and keeps the file as it was.
  void flush() noexcept {
    if (const int error = pending_.empty() || broken_ ? 0 : write_pending()) {
      broken_ = true;
      std::fprintf(stderr, "hetero: the trace %s ends here: %s\n", json_string(path_).c_str(),
                   std::generic_category().message(error).c_str());
      if (ftruncate(descriptor_, size_) == 0) {
        pending_.clear();
        write_pending();
      }
    }
    pending_.clear();
  }

 private:
  /// Names the process by its number and the tick at which it started, as numbers repeat from one container to the
  /// next.
  static std::string header() {
    constexpr int start_time = 22;
    return concat(R"({"otherData":{"process":")", getpid(), "@", process_statistic(start_time),
                  R"("},"displayTimeUnit":"ns","traceEvents":[)", "\n", R"({"ph":"M","name":"process_name","pid":)",
                  getpid(), R"(,"tid":0,"args":{"name":"hetero"}})");
  }

  static std::string numbered(const std::string& path, std::size_t number) {
    const std::size_t stem = path.size() - (path.ends_with(".json") ? 5 : 0);
    return number == 0 ? path : concat(path.substr(0, stem), ".", number, path.substr(stem));
  }

  bool claim(std::string path, const Call& call) {
    path_ = std::move(path);
    descriptor_ = ::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor_ < 0) {
      refuse(errno, call);
    }
    const bool locked = flock(descriptor_, LOCK_EX | LOCK_NB) == 0;
    if (!locked && errno != EWOULDBLOCK) {
      refuse(errno, call);
    }
    std::string start(pending_.size(), '\0');
    if (!locked || (pread(descriptor_, start.data(), start.size(), 0) > 0 && start == pending_)) {
      ::close(descriptor_);
      return false;
    }
    if (ftruncate(descriptor_, 0) != 0) {  // also refuses what is not a regular file
      refuse(errno, call);
    }
    return true;
  }

  [[noreturn]] void refuse(int error, const Call& call) const {
    ::close(descriptor_);
    const std::string reason = error == EINVAL ? "it is not a regular file" : std::generic_category().message(error);
    throw call.error(Errc::invalid_argument, concat("cannot write the trace ", json_string(path_), ": ", reason),
                     error);
  }

  /// The next write covers the ending of this one. Returns 0, or the system's error.
  int write_pending() noexcept {
    constexpr std::string_view ending = "\n]}\n";
    pending_ += ending;
    for (std::size_t done = 0; done < pending_.size();) {
      const auto written =
          pwrite(descriptor_, pending_.data() + done, pending_.size() - done, size_ + static_cast<off_t>(done));
      if (written < 0) {
        return errno;
      }
      done += static_cast<std::size_t>(written);
    }
    size_ += static_cast<off_t>(pending_.size() - ending.size());
    pending_.clear();
    return 0;
  }

  std::string path_;
  std::string pending_;
  int descriptor_ = -1;
  off_t size_ = 0;  // without the ending
  bool broken_ = false;
};

}  // namespace hetero::detail
