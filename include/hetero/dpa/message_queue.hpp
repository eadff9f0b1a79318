// Short messages from any number of producers to one consumer, on the host or in kernels.
#pragma once

#include <cstddef>
#include <hetero/detail/memory/view.hpp>
#include <hetero/dpa/queue_options.hpp>
#include <memory>

namespace hetero::dpa {

/// A copyable handle, safe from any thread. Each message arrives as a completion whose user data is its producer's id.
/// Its calls rethrow the context's failure, and those of an empty handle throw `invalid_state`.
class Consumer {
 public:
  Consumer() = default;

  /// It starts with no credits.
  Consumer(const Context& context, const CompletionQueue& messages, detail::Site site = {});

  /// False if it is empty or has been moved from.
  explicit operator bool() const noexcept { return static_cast<bool>(inbox_); }

  /// Lets its producers, between them, send `credits` more messages. Throws `invalid_argument` if the sum overflows.
  void grant(std::size_t credits, detail::Site site = {}) const;

 private:
  friend class Producer;
  detail::Handle<detail::Inbox> inbox_;
};

/// A copyable handle, safe from any thread. Its messages arrive in order. Its calls throw what `QueueOptions` lists,
/// and those of an empty handle `invalid_state`.
class Producer {
 public:
  Producer() = default;

  /// Its id is the user data of `options`.
  Producer(const Context& context, const Consumer& consumer, const QueueOptions& options = {}, detail::Site site = {});

  /// False if it is empty or has been moved from.
  explicit operator bool() const noexcept { return static_cast<bool>(queue_); }

  /// How many the consumer has left. Another producer may take them first.
  std::size_t credits(detail::Site site = {}) const;

  /// Takes a credit, and copies `message`, a host range, at the call. Throws `invalid_argument` if that has over 32
  /// bytes, `queue_full` if no credit is left, and `peer_lost` if the consumer has gone.
  template <detail::Memory R>
    requires(!detail::OnDevice<R>)
  void send(const R& message, Submit submit = Submit::flush, detail::Site site = {}) const {
    send({}, {}, message, submit, site);
  }

  /// Copies `source` to `destination`, and then delivers `message`. Throws what the other `send` does.
  template <detail::Memory R>
    requires(!detail::OnDevice<R>)
  void send(const dma::Extent& destination, const dma::Extent& source, const R& message, Submit submit = Submit::flush,
            detail::Site site = {}) const {
    const detail::Call call{"send", site};
    post(destination, source, detail::Operand{detail::view_of<const R&>(message, call)}, submit, call);
  }

 private:
  void post(const dma::Extent& destination, const dma::Extent& source, const detail::Operand& message, Submit submit,
            const detail::Call& call) const;

  std::shared_ptr<detail::DomainState> domain_;
  detail::Ref<detail::Inbox> inbox_;
  detail::Handle<detail::WorkQueue> queue_;
};

}  // namespace hetero::dpa
