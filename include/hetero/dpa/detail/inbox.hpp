// The receiving end of a connection or a message queue.
#pragma once

#include <hetero/dma/detail/address_space.hpp>
#include <hetero/dpa/detail/completion_state.hpp>
#include <hetero/dpa/queue_options.hpp>

namespace hetero::detail {

/// Holds posted receives, for one sender, or credits, for many. Safe from any thread.
class Inbox final : public ContextMember {
 public:
  Inbox(const ContextBinding& home, const dpa::QueueOptions& options, const Call& call)
      : ContextMember{home},
        completions{options.completions ? &Access::state(options.completions).get(call) : nullptr},
        id{options.user_data},
        capacity_{options.capacity} {}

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

  /// The oldest posted receive, for which the sender must call `end_filling`. If there is none, wakes `sender` when
  /// there is. Throws if the inbox has gone.
  std::optional<Location> take_receive(CompletionSource& sender, const Call& call) {
    const std::lock_guard lock{mutex_};
    require_open(call);
    if (receives_.empty()) {
      sender_ = Ref{&sender};
      return std::nullopt;
    }
    Location buffer = std::move(receives_.front());
    receives_.pop_front();
    ++filling_;
    ++context->operations;
    return buffer;
  }

  void end_filling() noexcept {
    --filling_;
    --context->operations;
  }

  void join(Inbox& other_end) noexcept {
    const std::lock_guard lock{mutex_};
    other_end_ = Ref{&other_end};
  }

  void require_open(const Call& call) const {
    if (closed_.load()) {
      call.fail(Errc::peer_lost, "the other end, with the user data ", id, ", has been destroyed or has failed");
    }
  }

  std::size_t credits() const noexcept { return closed_.load() ? 0 : credits_.load(); }

  void grant(std::size_t more, const Call& call) {
    const std::lock_guard lock{mutex_};
    credits_.store(checked_sum(credits_.load(), more, call));
  }

  void take_credit(const Call& call) {
    const std::lock_guard lock{mutex_};
    require_open(call);
    if (credits_.load() == 0) {
      call.fail(Errc::queue_full, "the consumer has 0 credits left");
    }
    --credits_;
  }

  void abort(const Ref<Failure>& /*failure*/, bool /*at_once*/) noexcept override {
    std::unique_lock lock{mutex_};
    closed_.store(true);
    receives_.clear();
    const Ref<Inbox> other_end = std::exchange(other_end_, {});
    release_sender(lock);
    if (other_end) {
      other_end->fail_receives();
    }
  }

  bool is_idle() const noexcept override { return filling_.load() == 0; }

  /// May be null.
  const Ref<CompletionState> completions;
  const std::uint64_t id;

 private:
  static constexpr const char* peer_lost = "the other end has been destroyed or has failed";

  /// No send will come any more, so each posted receive ends with an error.
  void fail_receives() noexcept {
    std::unique_lock lock{mutex_};
    peer_lost_ = true;
    const std::size_t unfilled = std::exchange(receives_, {}).size();
    const Ref<Failure> failure = runtime().failures.make({"receive", site_}, Errc::peer_lost, peer_lost);
    lock.unlock();
    failure->report();  // spare receives are usual when a connection ends, and need no report
    for (std::size_t count = 0; count < unfilled && completions; ++count) {
      completions->push({.type = dpa::CompletionType::receive_error, .user_data = id, .failure = failure}, nullptr);
    }
  }

  void release_sender(std::unique_lock<std::mutex>& lock) noexcept {
    const Ref<CompletionSource> sender = std::exchange(sender_, {});
    lock.unlock();
    if (sender) {
      sender->wake_here();
    }
  }

  const std::size_t capacity_;
  std::atomic<std::size_t> filling_{0};
  std::atomic<std::size_t> credits_{0};
  std::atomic<bool> closed_{false};
  std::mutex mutex_;  // guards what follows, and changes to `credits_` and `closed_`
  std::list<Location> receives_;
  std::source_location site_;  // of the last receive
  Ref<CompletionSource> sender_;
  Ref<Inbox> other_end_;
  bool peer_lost_ = false;
};

}  // namespace hetero::detail
