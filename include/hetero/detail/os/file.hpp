// File descriptors. A call that can fail returns 0, or the value of `errno`.
#pragma once

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <unistd.h>
#include <cstddef>
#include <hetero/detail/base/call.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace hetero::detail {

class FileDescriptor {
 public:
  FileDescriptor() = default;
  FileDescriptor(FileDescriptor&& other) noexcept : number_{std::exchange(other.number_, -1)} {}
  FileDescriptor& operator=(FileDescriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor() {
    if (number_ >= 0) {
      ::close(number_);
    }
  }

  int number() const noexcept { return number_; }

 protected:
  int take(int number) noexcept { return (number_ = number) < 0 ? errno : 0; }

 private:
  int number_ = -1;
};

class File : public FileDescriptor {
 public:
  /// For reading and writing; creates it if need be.
  int open(const std::string& path) noexcept { return take(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)); }

  /// `EWOULDBLOCK` if somebody else has the lock.
  int try_lock() const noexcept { return flock(number(), LOCK_EX | LOCK_NB) == 0 ? 0 : errno; }

  /// `EINVAL` if it is not a regular file.
  int truncate(std::size_t bytes) const noexcept {
    return ftruncate(number(), static_cast<off_t>(bytes)) == 0 ? 0 : errno;
  }

  bool starts_with(std::string_view text) const {
    std::string start(text.size(), '\0');
    return pread(number(), start.data(), start.size(), 0) > 0 && start == text;
  }

  int write_at(std::size_t offset, std::string_view text) const noexcept {
    for (std::size_t done = 0; done < text.size();) {
      const auto written = pwrite(number(), text.data() + done, text.size() - done, static_cast<off_t>(offset + done));
      if (written < 0) {
        return errno;
      }
      done += static_cast<std::size_t>(written);
    }
    return 0;
  }
};

/// Readable from `set` until `reset`. Neither blocks.
class EventDescriptor : public FileDescriptor {
 public:
  explicit EventDescriptor(const Call& call) {
    if (const int status = take(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))) {
      throw call.system_error(Errc::system, "eventfd", status);
    }
  }

  void set() const noexcept { eventfd_write(number(), 1); }

  void reset() const noexcept {
    eventfd_t count = 0;
    eventfd_read(number(), &count);
  }
};

}  // namespace hetero::detail
