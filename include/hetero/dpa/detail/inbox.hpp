// The receiving end of a connection or a message queue.
#pragma once

#include <hetero/dma/detail/address_space.hpp>
#include <hetero/dpa/detail/completion_state.hpp>
#include <hetero/dpa/queue_options.hpp>

namespace hetero::detail {

/// The posted receives of one inbox, or of several.
struct Receives {
  Receives(std::size_t most, bool is_shared) noexcept : capacity{most}, shared{is_shared} {}

  const std::size_t capacity;
  const bool shared;
  std::mutex mutex;  // guards what follows, and those inboxes
  std::list<Location> posted;
  std::uint64_t taken = 0;
  std::source_location site;  // of the last receive
  /// The inboxes whose sender waits for a receive, the longest waiting first.
  IntrusiveList<ListNode> starved;
  bool peer_lost = false;
};

/// Has posted receives, for one sender, or credits, for many. Safe from any thread.
class Inbox final : public ContextMember, private ListNode {
 public:
  Inbox(const ContextBinding& home, const dpa::QueueOptions& options, const Call& call,
        std::shared_ptr<Receives> shared = {})
      : ContextMember{home},
        completions{options.completions ? &Access::state(options.completions).get(call) : nullptr},
        id{options.user_data},
        receives{shared ? std::move(shared) : std::make_shared<Receives>(options.capacity, false)} {}

  static void post_receive(Receives& receives, Location buffer, const Call& call) {
    std::unique_lock lock{receives.mutex};
    if (receives.peer_lost) {
      call.fail(Errc::peer_lost, peer_lost);
    }
    if (receives.posted.size() == receives.capacity) {
      call.fail(Errc::queue_full, "all ", receives.capacity, " receives are posted");
    }
    receives.site = call.site;
    // A sender may have failed while it waited, and then takes none.
    for (receives.posted.push_back(std::move(buffer)); !receives.posted.empty() && !receives.starved.empty();
         lock.lock()) {
      static_cast<Inbox*>(receives.starved.front())->release_sender(lock);
    }
  }

  /// The oldest posted receive, whose number goes to `index`, and for which the sender must call `end_filling`. If
  /// there is none, wakes `sender` when there is. Throws if the inbox has gone.
  std::optional<Location> take_receive(CompletionSource& sender, std::optional<std::uint64_t>& index,
                                       const Call& call) {
    const std::lock_guard lock{receives->mutex};
    require_open(call);
    if (receives->posted.empty()) {
      if (!std::exchange(sender_, Ref{&sender})) {
        receives->starved.push_back(*this);
      }
      return std::nullopt;
    }
    Location buffer = std::move(receives->posted.front());
    receives->posted.pop_front();
    index = receives->taken++;
    ++filling_;
    ++context->operations;
    return buffer;
  }

  void end_filling() noexcept {
    --filling_;
    --context->operations;
  }

  void join(Inbox& other_end) noexcept {
    const std::lock_guard lock{receives->mutex};
    other_end_ = Ref{&other_end};
  }

  void require_open(const Call& call) const {
    if (closed_.load()) {
      call.fail(Errc::peer_lost, "the other end, with the user data ", id, ", has been destroyed or has failed");
    }
  }

  std::size_t credits() const noexcept { return closed_.load() ? 0 : credits_.load(); }

  void grant(std::size_t more, const Call& call) {
    const std::lock_guard lock{receives->mutex};
    credits_.store(checked_sum(credits_.load(), more, call));
  }

  void take_credit(const Call& call) {
    const std::lock_guard lock{receives->mutex};
    require_open(call);
    if (credits_.load() == 0) {
      call.fail(Errc::queue_full, "the consumer has 0 credits left");
    }
    --credits_;
  }

  void abort(const Ref<Failure>& /*failure*/, bool /*at_once*/) noexcept override {
    std::unique_lock lock{receives->mutex};
    closed_.store(true);
    if (!receives->shared) {
      receives->posted.clear();
    }
    const Ref<Inbox> other_end = std::exchange(other_end_, {});
    release_sender(lock);
    if (other_end && !other_end->receives->shared) {
      other_end->fail_receives();
    }
  }

  bool is_idle() const noexcept override { return filling_.load() == 0; }

  /// May be null.
  const Ref<CompletionState> completions;
  const std::uint64_t id;
  const std::shared_ptr<Receives> receives;

 private:
  static constexpr const char* peer_lost = "the other end has been destroyed or has failed";

  /// No send will come any more, so each posted receive ends with an error.
  void fail_receives() noexcept {
    std::unique_lock lock{receives->mutex};
    receives->peer_lost = true;
    const std::uint64_t first = receives->taken;
    const std::size_t unfilled = std::exchange(receives->posted, {}).size();
    const Ref<Failure> failure = runtime().failures.make({"receive", receives->site}, Errc::peer_lost, peer_lost);
    lock.unlock();
    failure->report();  // spare receives are usual when a connection ends, and need no report
    for (std::size_t count = 0; count < unfilled && completions; ++count) {
      completions->push({.type = dpa::CompletionType::receive_error,
                         .user_data = id,
                         .receive_index = first + count,
                         .failure = failure},
                        nullptr);
    }
  }

  void release_sender(std::unique_lock<std::mutex>& lock) noexcept {
    const Ref<CompletionSource> sender = std::exchange(sender_, {});
    if (sender) {
      receives->starved.erase(*this);
    }
    lock.unlock();
    if (sender) {
      sender->wake_here();
    }
  }

  std::atomic<std::size_t> filling_{0};
  std::atomic<std::size_t> credits_{0};
  std::atomic<bool> closed_{false};
  // The lock of `receives` guards what follows, and changes to `credits_` and `closed_`.
  Ref<CompletionSource> sender_;
  Ref<Inbox> other_end_;
};

}  // namespace hetero::detail
