// The calls of completion queues, async ops and message queues.
#pragma once

#include <hetero/detail/base/linkage.hpp>
#include <hetero/dpa/async_ops.hpp>
#include <hetero/dpa/detail/work_queue.hpp>
#include <hetero/dpa/message_queue.hpp>

namespace hetero::dpa {

HETERO_DETAIL_INLINE void Completion::rethrow() const {
  if (record_.failure) {
    record_.failure->rethrow();
  }
}

HETERO_DETAIL_INLINE CompletionQueue::CompletionQueue(const Context& context, const CompletionQueueOptions& options,
                                                      detail::Site site) {
  const detail::Call call{"CompletionQueue", site};
  queue_ = detail::make_handle<detail::CompletionState>(detail::Access::state(context, call), options, call);
}

HETERO_DETAIL_INLINE std::optional<Completion> CompletionQueue::poll(detail::Site site) const {
  detail::CompletionState& queue = queue_.get({"poll", site});
  if (std::optional<Completion> completion = queue.pop()) {
    return completion;
  }
  detail::ContextState& context = *queue.context;
  context.rethrow_failure();
  detail::PollingCode::polled();
  context.note_vain_poll();
  // A poll must not cost more with each queue that waits. Only a closing context has to know of them all.
  const bool closing = context.closing.load();
  const bool moving = context.waiting_queues.progress(closing ? SIZE_MAX : 16);
  std::optional<Completion> completion = queue.pop();
  if (!completion && !moving && closing) {
    context.cancellation->rethrow();  // a kernel that polls in vain ends as one that waits would
  }
  return completion;
}

HETERO_DETAIL_INLINE void CompletionQueue::ack(std::size_t count, detail::Site site) const {
  const detail::Call call{"ack", site};
  detail::CompletionState& queue = queue_.get(call);
  std::unique_lock lock{queue.mutex};
  if (count > queue.unacked) {
    call.fail(Errc::invalid_argument, count, " completions were acked, but ", queue.unacked, " are read and not acked");
  }
  queue.unacked -= count;
  queue.stuck_looks = 0;
  queue.release_sources(lock);
}

HETERO_DETAIL_INLINE Event CompletionQueue::readable(detail::Site site) const {
  detail::CompletionState& queue = queue_.get({"readable", site});
  const std::lock_guard lock{queue.mutex};
  return detail::Access::make<Event>(queue.pushed->when({detail::Condition::Test::greater_than, queue.read}));
}

HETERO_DETAIL_INLINE void CompletionQueue::attach(const Thread& thread, detail::Site site) const {
  const detail::Call call{"attach", site};
  detail::CompletionState& queue = queue_.working(call);
  const std::lock_guard lock{queue.mutex};
  if (queue.thread) {
    call.fail(Errc::invalid_state, "the queue is already attached to a thread");
  }
  queue.thread = detail::Ref{&detail::Access::state(thread).get(call)};
  queue.set_armed(true);
}

HETERO_DETAIL_INLINE void CompletionQueue::arm(detail::Site site) const {
  const detail::Call call{"arm", site};
  detail::CompletionState& queue = queue_.get(call);
  const std::lock_guard lock{queue.mutex};
  if (!queue.thread) {
    call.fail(Errc::invalid_state, "the queue is not attached to a thread");
  }
  queue.set_armed(true);
}

HETERO_DETAIL_INLINE AsyncOps::AsyncOps(const Context& context, const QueueOptions& options, detail::Site site) {
  const detail::Call call{"AsyncOps", site};
  const detail::ContextBinding& home = detail::Access::state(context, call);
  domain_ = home.domain;
  queue_ = detail::make_handle<detail::WorkQueue>(home, options, call);
}

HETERO_DETAIL_INLINE void AsyncOps::copy(const dma::Extent& destination, const dma::Extent& source, Submit submit,
                                         detail::Site site) const {
  const detail::Call call{"copy", site};
  queue_.working(call).post(detail::copying(*domain_, destination, *domain_, source, submit, call));
}

HETERO_DETAIL_INLINE void AsyncOps::wait(const Event& event, Submit submit, detail::Site site) const {
  const detail::Call call{"wait", site};
  queue_.working(call).post({.call = call, .submit = submit, .wait = detail::Access::state(event, call)});
}

HETERO_DETAIL_INLINE Consumer::Consumer(const Context& context, const CompletionQueue& messages, detail::Site site) {
  const detail::Call call{"Consumer", site};
  call.require(messages, "handle");
  inbox_ = detail::make_handle<detail::Inbox>(detail::Access::state(context, call), QueueOptions{messages}, call);
}

HETERO_DETAIL_INLINE void Consumer::grant(std::size_t credits, detail::Site site) const {
  inbox_.working({"grant", site}).grant(credits, {"grant", site});
}

HETERO_DETAIL_INLINE Producer::Producer(const Context& context, const Consumer& consumer, const QueueOptions& options,
                                        detail::Site site) {
  const detail::Call call{"Producer", site};
  const detail::ContextBinding& home = detail::Access::state(context, call);
  domain_ = home.domain;
  inbox_ = detail::Ref{&consumer.inbox_.working(call)};
  queue_ = detail::make_handle<detail::WorkQueue>(home, options, call);
  queue_.get(call).set_peer(inbox_->context);
}

HETERO_DETAIL_INLINE std::size_t Producer::credits(detail::Site site) const {
  queue_.working({"credits", site});
  detail::PollingCode::polled();
  return inbox_->credits();
}

HETERO_DETAIL_INLINE void Producer::post(const dma::Extent& destination, const dma::Extent& source,
                                         const detail::Operand& message, Submit submit,
                                         const detail::Call& call) const {
  detail::WorkQueue& queue = queue_.working(call);
  if (message.bytes > detail::max_message_bytes) {
    call.fail(Errc::invalid_argument, "a message of ", message.bytes, " bytes is longer than ",
              detail::max_message_bytes);
  }
  detail::Work work = detail::copying(*domain_, destination, *domain_, source, submit, call);
  work.inbox = inbox_;
  work.arrival = {
      .type = CompletionType::message, .user_data = queue.id, .bytes = source.bytes, .message_bytes = message.bytes};
  std::copy_n(message.data, message.bytes, work.arrival.message.begin());
  queue.post(std::move(work));
}

}  // namespace hetero::dpa
