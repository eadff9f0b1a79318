// A Trace Event file that is whole JSON after every write, so that a crash loses only the last events.
#pragma once

#include <bit>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/json.hpp>
#include <hetero/detail/base/ref.hpp>
#include <hetero/detail/os/file.hpp>
#include <hetero/detail/os/machine.hpp>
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
    pending_.reserve(pending_.size() + ending.size());
    refuse_if(write_pending(), call);
  }

  ~TraceFile() { flush(); }

  /// `event` is a JSON object.
  void add(std::string_view event) {
    pending_.reserve(
        std::bit_ceil(pending_.size() + event.size() + 2 + ending.size()));  // so that nothing else allocates
    pending_.append(",\n").append(event);
    if (pending_.size() >= 64 * kib) {
      flush();
    }
  }

  /// After a failed write, says so once, and keeps the file as it was.
  void flush() noexcept {
    if (const int error = pending_.empty() || broken_ ? 0 : write_pending()) {
      broken_ = true;
      std::fprintf(stderr, "hetero: the trace %s ends here: %s\n", quoted_path_.c_str(), strerrordesc_np(error));
      if (file_.truncate(size_) == 0) {
        pending_.clear();
        write_pending();
      }
    }
    pending_.clear();
  }

 private:
  static constexpr std::string_view ending = "\n]}\n";

  /// Names the process by its number and the tick at which it started, as numbers repeat from one container to the
  /// next.
  static std::string header() {
    constexpr int start_time = 22;
    return concat(R"({"otherData":{"process":")", process_number(), "@", process_statistic(start_time),
                  R"("},"displayTimeUnit":"ns","traceEvents":[)", "\n", R"({"ph":"M","name":"process_name","pid":)",
                  process_number(), R"(,"tid":0,"args":{"name":"hetero"}})");
  }

  static std::string numbered(const std::string& path, std::size_t number) {
    const std::size_t stem = path.size() - (path.ends_with(".json") ? 5 : 0);
    return number == 0 ? path : concat(path.substr(0, stem), ".", number, path.substr(stem));
  }

  bool claim(const std::string& path, const Call& call) {
    quoted_path_ = json_string(path);
    file_ = {};
    refuse_if(file_.open(path), call);
    const int locking = file_.try_lock();
    refuse_if(locking != EWOULDBLOCK ? locking : 0, call);
    if (locking != 0 || file_.starts_with(pending_)) {
      return false;
    }
    refuse_if(file_.truncate(0), call);
    return true;
  }

  void refuse_if(int error, const Call& call) const {
    if (error != 0) {
      const std::string reason = error == EINVAL ? "it is not a regular file" : std::generic_category().message(error);
      throw call.error(Errc::invalid_argument, concat("cannot write the trace ", quoted_path_, ": ", reason), error);
    }
  }

  /// The next write covers the ending of this one. Returns 0, or the system's error.
  int write_pending() noexcept {
    pending_ += ending;
    if (const int error = file_.write_at(size_, pending_)) {
      return error;
    }
    size_ += pending_.size() - ending.size();
    pending_.clear();
    return 0;
  }

  std::string quoted_path_;
  std::string pending_;
  File file_;
  std::size_t size_ = 0;  // without the ending
  bool broken_ = false;
};

}  // namespace hetero::detail
