// Short messages from any number of producers to one consumer, on the host or in kernels.
#pragma once

#include <algorithm>
#include <cstddef>
#include <hetero/detail/memory/view.hpp>
#include <hetero/dpa/detail/handle.hpp>
#include <hetero/dpa/detail/inbox.hpp>
#include <hetero/dpa/detail/work_queue.hpp>
#include <memory>
#include <utility>

namespace hetero::dpa {

/// A copyable handle, safe from any thread. Each message arrives as a completion whose user data is its producer's id.
class Consumer {
 public:
  Consumer() = default;

  /// It starts with no credits.
  Consumer(const Context& context, const CompletionQueue& messages, detail::Site site = {}) {
    const detail::Call call{"Consumer", site};
    inbox_ = detail::Handle{detail::make_ref<detail::Inbox>(
        detail::Access::state(context, call).context, detail::Ref{&detail::Access::state(messages, call)}, 0U, 0U)};
  }

  explicit operator bool() const noexcept { return static_cast<bool>(inbox_); }

  /// Lets its producers, between them, send `credits` more messages.
  void grant(std::size_t credits, detail::Site site = {}) const {
    const detail::Call call{"grant", site};
    state(call).grant(credits, call);
  }

 private:
  friend detail::Access;
  detail::Inbox& state(const detail::Call& call) const { return inbox_.working(call); }

  detail::Handle<detail::Inbox> inbox_;
};

/// A copyable handle, safe from any thread. Its messages arrive in order.
class Producer {
 public:
  Producer() = default;

  Producer(const Context& context, const Consumer& consumer, const QueueOptions& options = {}, detail::Site site = {})
      : id_{options.user_data} {
    const detail::Call call{"Producer", site};
    const detail::ContextBinding& home = detail::Access::state(context, call);
    domain_ = home.domain;
    inbox_ = detail::Ref{&detail::Access::state(consumer, call)};
    inbox_->context().add_peer(*home.context);
    queue_ = detail::Handle{detail::make_ref<detail::WorkQueue>(home, options, call)};
  }

  explicit operator bool() const noexcept { return static_cast<bool>(queue_); }

  /// How many the consumer has left. Another producer may take them first.
  std::size_t credits(detail::Site site = {}) const {
    queue_.working({"credits", site});
    return inbox_->credits();
  }

  /// Takes a credit, and copies `message`, a host range of up to 32 bytes, at the call.
  template <detail::Memory R>
    requires(!detail::OnDevice<R>)
  void send(const R& message, Submit submit = Submit::flush, detail::Site site = {}) const {
    send({}, {}, message, submit, site);
  }

  /// The message arrives after the copy has finished.
  template <detail::Memory R>
    requires(!detail::OnDevice<R>)
  void send(const dma::Extent& destination, const dma::Extent& source, const R& message, Submit submit = Submit::flush,
            detail::Site site = {}) const {
    const detail::Call call{"send", site};
    detail::WorkQueue& queue = queue_.working(call);
    const detail::Operand bytes{detail::view_of<const R&>(message, call)};
    if (bytes.bytes > detail::max_message_bytes) {
      call.fail(Errc::invalid_argument, "a message of ", bytes.bytes, " bytes is longer than ",
                detail::max_message_bytes);
    }
    detail::Work work{
        .call = call,
        .submit = submit,
        .plan = detail::plan_copy(*domain_, destination, *domain_, source, call),
        .inbox = inbox_,
        .arrival = {
            .type = CompletionType::message, .user_data = id_, .bytes = source.bytes, .message_bytes = bytes.bytes}};
    std::copy_n(bytes.data, bytes.bytes, work.arrival.message.begin());
    queue.post(std::move(work), [&] { inbox_->take_credit(call); });
  }

 private:
  std::uint64_t id_ = 0;
  std::shared_ptr<detail::DomainState> domain_;
  detail::Ref<detail::Inbox> inbox_;
  detail::Handle<detail::WorkQueue> queue_;
};

}  // namespace hetero::dpa
