// The calls of completion queues, async ops and message queues.
#pragma once

#include <algorithm>
#include <cstddef>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/dpa/async_ops.hpp>
#include <hetero/dpa/detail/work_queue.hpp>
#include <hetero/dpa/message_queue.hpp>
#include <optional>
#include <utility>

namespace hetero::dpa {

HETERO_DETAIL_INLINE void Completion::rethrow() const {
  if (record_.failure) {
    record_.failure->rethrow();
  }
}

HETERO_DETAIL_INLINE CompletionQueue::CompletionQueue(const Context& context, const CompletionQueueOptions& options,
                                                      detail::Site site) {
  const detail::Call call{"CompletionQueue", site};
  queue_ = detail::make_handle<detail::CompletionState>(*detail::Access::state(context, call).context, options.capacity,
                                                        call);
}

HETERO_DETAIL_INLINE detail::CompletionState& CompletionQueue::state(const detail::Call& call) const {
  return queue_.get(call);
}

HETERO_DETAIL_INLINE std::optional<Completion> CompletionQueue::poll(detail::Site site) const {
  const detail::Call call{"poll", site};
  detail::CompletionState& queue = state(call);
  std::optional<detail::CompletionRecord> record = queue.pop();
  if (!record) {
    queue.context().rethrow_failure();
    const bool moving = queue.context().progress();
    record = queue.pop();
    if (!record && !moving) {
      queue.context().cancel_if_closing();
    }
  }
  return record ? std::optional{detail::Access::make<Completion>(std::move(*record))} : std::nullopt;
}

HETERO_DETAIL_INLINE void CompletionQueue::ack(std::size_t count, detail::Site site) const {
  state({"ack", site}).ack(count, {"ack", site});
}

HETERO_DETAIL_INLINE Event CompletionQueue::readable(detail::Site site) const {
  return detail::Access::make<Event>(state({"readable", site}).readable());
}

HETERO_DETAIL_INLINE void CompletionQueue::attach(const Thread& thread, detail::Site site) const {
  const detail::Call call{"attach", site};
  queue_.working(call).attach(detail::Access::state(thread).get(call), call);
}

HETERO_DETAIL_INLINE void CompletionQueue::arm(detail::Site site) const { state({"arm", site}).arm({"arm", site}); }

HETERO_DETAIL_INLINE AsyncOps::AsyncOps(const Context& context, const QueueOptions& options, detail::Site site) {
  const detail::Call call{"AsyncOps", site};
  const detail::ContextBinding& home = detail::Access::state(context, call);
  domain_ = home.domain;
  queue_ = detail::make_handle<detail::WorkQueue>(home, options, call);
}

HETERO_DETAIL_INLINE void AsyncOps::copy(const dma::Extent& destination, const dma::Extent& source, Submit submit,
                                         detail::Site site) const {
  const detail::Call call{"copy", site};
  queue_.working(call).post(
      {.call = call, .submit = submit, .plan = detail::plan_copy(*domain_, destination, *domain_, source, call)});
}

HETERO_DETAIL_INLINE void AsyncOps::wait(const Event& event, Submit submit, detail::Site site) const {
  const detail::Call call{"wait", site};
  queue_.working(call).post({.call = call, .submit = submit, .wait = detail::Access::state(event, call)});
}

HETERO_DETAIL_INLINE Consumer::Consumer(const Context& context, const CompletionQueue& messages, detail::Site site) {
  const detail::Call call{"Consumer", site};
  inbox_ = detail::make_handle<detail::Inbox>(*detail::Access::state(context, call).context,
                                              &detail::Access::state(messages, call), 0U, 0U);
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
  inbox_->context().add_peer(*home.context);
  queue_ = detail::make_handle<detail::WorkQueue>(home, options, call);
}

HETERO_DETAIL_INLINE std::size_t Producer::credits(detail::Site site) const {
  queue_.working({"credits", site});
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
  detail::Work work{.call = call,
                    .submit = submit,
                    .plan = detail::plan_copy(*domain_, destination, *domain_, source, call),
                    .inbox = inbox_};
  work.arrival = {
      .type = CompletionType::message, .user_data = queue.id, .bytes = source.bytes, .message_bytes = message.bytes};
  std::copy_n(message.data, message.bytes, work.arrival.message.begin());
  queue.post(std::move(work), [&] { inbox_->take_credit(call); });
}

}  // namespace hetero::dpa
