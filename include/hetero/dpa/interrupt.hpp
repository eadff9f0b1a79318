// Device emulation, from a kernel to the host: an interrupt.
#pragma once


#include <atomic>
#include <cerrno>
#include <cstdint>
#include <hetero/dpa/context.hpp>
#include <hetero/dpa/detail/handle.hpp>
#include <system_error>
#include <utility>

namespace hetero {
namespace detail {

class InterruptState final : public RefCounted, public ContextMember {
 public:
  InterruptState(Ref<ContextState> context, const Call& call) : context_{std::move(context)} {
    if (const int status = errno; descriptor < 0) {
      throw call.error(Errc::system, "eventfd: " + std::generic_category().message(status), status);
    }
  }

  ContextState& context() const noexcept { return *context_; }

  /// Wakes a host that sleeps in `poll`, whose `clear` then throws.
  void abort(const Ref<Failure>& /*failure*/, bool /*at_once*/) noexcept override { eventfd_write(descriptor, 1); }
  bool try_close(const Ref<Failure>& /*cancellation*/) noexcept override { return true; }

  void raise() noexcept {
    ++raised;
    eventfd_write(descriptor, 1);
  }

  const int descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  /// The count is kept here, where it orders memory; the descriptor only wakes.
  std::atomic<std::uint64_t> raised{0};

 private:
  ~InterruptState() override { close(descriptor); }

  const Ref<ContextState> context_;
};

}  // namespace detail

namespace dpa {

/// A copyable handle, safe from any thread.
class Interrupt {
 public:
  Interrupt() = default;

  explicit Interrupt(const Context& context, detail::Site site = {}) {
    const detail::Call call{"Interrupt", site};
    line_ =
        detail::Handle{detail::make_ref<detail::InterruptState>(detail::Access::state(context, call).context, call)};
  }

  explicit operator bool() const noexcept { return static_cast<bool>(line_); }

  /// For `poll` or `epoll`: readable from a `raise` until `clear`, and when the context fails. The handles own it.
  int file_descriptor(detail::Site site = {}) const { return line_.get({"file_descriptor", site}).descriptor; }

  void raise(detail::Site site = {}) const { line_.working({"raise", site}).raise(); }

  /// How often it was raised since the last call; what was written before each raise is visible. Never blocks.
  /// Rethrows the context's failure.
  std::uint64_t clear(detail::Site site = {}) const {
    const detail::Call call{"clear", site};
    eventfd_t wake_ups = 0;
    eventfd_read(line_.working(call).descriptor, &wake_ups);
    return line_.working(call).raised.exchange(0);  // a failure may have come since, and its wake-up been taken
  }

 private:
  detail::Handle<detail::InterruptState> line_;
};

}  // namespace dpa
}  // namespace hetero
