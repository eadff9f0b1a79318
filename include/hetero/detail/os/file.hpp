// File descriptors.
#pragma once

#include <sys/eventfd.h>
#include <unistd.h>
#include <cerrno>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/ref.hpp>

namespace hetero::detail {

class FileDescriptor : Immovable {
 public:
  ~FileDescriptor() { replace(); }

  /// Negative if none is open.
  int number() const noexcept { return number_; }

  /// Closes the present one, and takes `opened`, which is the result of a system call. Returns 0, or else `errno`.
  int replace(int opened = -1) noexcept {
    const int error = opened < 0 ? errno : 0;
    if (const int old = std::exchange(number_, opened); old >= 0) {
      ::close(old);
    }
    return error;
  }

 private:
  int number_ = -1;
};

/// Readable from `set` until `reset`. Neither blocks.
class EventDescriptor : public FileDescriptor {
 public:
  explicit EventDescriptor(const Call& call) {
    if (const int status = replace(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))) {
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
