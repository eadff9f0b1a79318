// Device emulation, from the host to a thread: a doorbell.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/dpa/completion_queue.hpp>
#include <hetero/dpa/detail/handle.hpp>
#include <hetero/dpa/detail/wakeable.hpp>
#include <mutex>
#include <utility>

namespace hetero {
namespace detail {

class DoorbellState final : public RefCounted, public ContextMember, private Wakeable {
 public:
  DoorbellState(const Ref<ContextState>& context, CompletionState& completions, std::uint64_t id) noexcept
      : Wakeable{static_cast<RefCounted&>(*this), context->runtime().workers},
        context_{context},
        completions_{&completions},
        id_{id} {}

  ContextState& context() const noexcept { return *context_; }

  std::uint64_t value() const noexcept {
    const std::lock_guard lock{mutex_};
    return value_;
  }

  void ring(std::uint64_t value) noexcept {
    {
      const std::lock_guard lock{mutex_};
      value_ = value;
      // Whoever reads an element that is still unread will see this value too.
      rung_ = rung_ || completions_->was_read(element_);
    }
    wake_here();
  }

  void arm() noexcept {
    {
      const std::lock_guard lock{mutex_};
      armed_ = true;
    }
    wake_here();
  }

  void abort(const Ref<Failure>& /*failure*/, bool /*at_once*/) noexcept override {}
  bool try_close(const Ref<Failure>& /*cancellation*/) noexcept override { return true; }

 private:
  bool runs_user_code() const noexcept override { return false; }

  void step(std::size_t /*unit*/) noexcept override {
    const std::lock_guard lock{mutex_};
    if (armed_ && rung_) {
      if (const auto number = completions_->push({.type = dpa::CompletionType::doorbell, .user_data = id_}, this)) {
        element_ = *number;
        armed_ = rung_ = false;
      }
    }
  }

  const Ref<ContextState> context_;
  const Ref<CompletionState> completions_;
  const std::uint64_t id_;
  mutable std::mutex mutex_;
  std::uint64_t value_ = 0;
  std::uint64_t element_ = 0;  // the number of its last one in the queue
  bool armed_ = true;
  bool rung_ = false;
};

}  // namespace detail

namespace dpa {

struct DoorbellOptions {
  /// What its completions carry.
  std::uint64_t user_data = 0;
};

/// A copyable handle, safe from any thread. It holds the last value rung, and has at most one unread element in its
/// queue. A handler reads that element, then calls `value` and `arm` in either order, and so misses no ring.
class Doorbell {
 public:
  Doorbell() = default;

  /// It starts armed.
  Doorbell(const Context& context, const CompletionQueue& completions, const DoorbellOptions& options = {},
           detail::Site site = {}) {
    const detail::Call call{"Doorbell", site};
    bell_ = detail::Handle{detail::make_ref<detail::DoorbellState>(
        detail::Access::state(context, call).context, detail::Access::state(completions, call), options.user_data)};
  }

  explicit operator bool() const noexcept { return static_cast<bool>(bell_); }

  void ring(std::uint64_t value, detail::Site site = {}) const { bell_.working({"ring", site}).ring(value); }
  [[nodiscard]] std::uint64_t value(detail::Site site = {}) const { return bell_.get({"value", site}).value(); }

  /// Allows one more element: at the next ring, or now if it has rung since the last was read.
  void arm(detail::Site site = {}) const { bell_.get({"arm", site}).arm(); }

 private:
  detail::Handle<detail::DoorbellState> bell_;
};

}  // namespace dpa
}  // namespace hetero
