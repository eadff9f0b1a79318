// The receiving end of a connection or a message queue.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <hetero/dma/detail/address_space.hpp>
#include <hetero/dpa/detail/completion_state.hpp>
#include <mutex>
#include <optional>
#include <source_location>
#include <utility>

namespace hetero::detail {

/// Holds posted receives, for one sender, or credits, for many.
class Inbox final : public RefCounted, public ContextMember {
 public:
  /// `queue` may be null.
  Inbox(ContextState& context, CompletionState* queue, std::uint64_t own_id, std::size_t capacity)
      : ContextMember{context}, completions{queue}, id{own_id}, capacity_{capacity} {}

  void post_receive(Location buffer, const Call& call) {
    std::unique_lock lock{mutex_};
    if (peer_lost_) {
      call.fail(Errc::peer_lost, peer_lost);
    }
    if (receives_.size() == capacity_) {
      call.fail(Errc::queue_full, "all ", capacity_, " receives are posted");
    }
    site_ = call.site;
    receives_.push_back(std::move(buffer));
    release_sender(lock);
  }

  /// The oldest posted receive. If there is none, wakes `sender` when there is. Throws if the inbox has gone.
  std::optional<Location> take_receive(Wakeable& sender, const Call& call) {
    const std::lock_guard lock{mutex_};
    check_open(call);
    if (receives_.empty()) {
      sender_.emplace(sender);
      return std::nullopt;
    }
    Location buffer = std::move(receives_.front());
    receives_.pop_front();
    return buffer;
  }

  /// Starts before `take_receive`, and ends once that buffer has been written.
  void count_filling(bool started) noexcept {
    started ? ++filling_ : --filling_;
    context_->count_transfer(started);
  }

  void join(Inbox& other_end) noexcept {
    const std::lock_guard lock{mutex_};
    other_end_ = Ref{&other_end};
  }

  void require_open(const Call& call) const {
    const std::lock_guard lock{mutex_};
    check_open(call);
  }

  void grant(std::size_t credits, const Call& call) {
    const std::lock_guard lock{mutex_};
    credits_ = checked_sum(credits_, credits, call);
  }

  std::size_t credits() const noexcept {
    const std::lock_guard lock{mutex_};
    return closed_ ? 0 : credits_;
  }

  void take_credit(const Call& call) {
    const std::lock_guard lock{mutex_};
    check_open(call);
    if (credits_ == 0) {
      call.fail(Errc::queue_full, "the consumer has 0 credits left");
    }
    --credits_;
  }

  void abort(const Ref<Failure>& /*failure*/, bool /*at_once*/) noexcept override {
    std::unique_lock lock{mutex_};
    closed_ = true;
    receives_.clear();
    const Ref<Inbox> other_end = std::exchange(other_end_, {});
    release_sender(lock);
    if (other_end) {
      other_end->fail_receives();
    }
  }

  /// Waits for a transfer into one of its buffers.
  bool try_close(const Ref<Failure>& cancellation) noexcept override {
    abort(cancellation, false);
    return filling_.load() == 0;
  }

  const Ref<CompletionState> completions;
  const std::uint64_t id;

 private:
  static constexpr const char* peer_lost = "the other end has been destroyed or has failed";

  void check_open(const Call& call) const {
    if (closed_) {
      call.fail(Errc::peer_lost, "the other end, with the user data ", id, ", has been destroyed or has failed");
    }
  }

  /// No send will come any more, so each posted receive ends with an error.
  void fail_receives() noexcept {
    std::unique_lock lock{mutex_};
    peer_lost_ = true;
    const std::size_t unfilled = receives_.size();
    receives_.clear();
    const Call call{"receive", site_};
    lock.unlock();
    const Ref<Failure> failure = context_->failures().make(call, Errc::peer_lost, peer_lost);
    failure->report();  // spare receives are usual when a connection ends, and need no report
    for (std::size_t count = 0; count < unfilled && completions; ++count) {
      completions->push({.type = dpa::CompletionType::receive_error, .user_data = id, .failure = failure}, nullptr);
    }
  }

  void release_sender(std::unique_lock<std::mutex>& lock) noexcept {
    const std::optional<Waiter> sender = std::exchange(sender_, std::nullopt);
    lock.unlock();
    if (sender) {
      (*sender)->wake_here();
    }
  }

  const std::size_t capacity_;
  std::atomic<std::size_t> filling_{0};
  mutable std::mutex mutex_;
  std::deque<Location> receives_;
  std::source_location site_;  // of the last receive
  std::optional<Waiter> sender_;
  std::size_t credits_ = 0;
  bool closed_ = false;
  Ref<Inbox> other_end_;
  bool peer_lost_ = false;
};

}  // namespace hetero::detail
