// Posted receives that several connections share.
#pragma once

#include <cstddef>
#include <hetero/dpa/context.hpp>
#include <memory>

namespace hetero::detail {
struct Receives;
}  // namespace hetero::detail

namespace hetero::dpa {

/// For the constructor of `ReceiveQueue`.
struct ReceiveQueueOptions {
  /// Receives that are posted and have not been taken.
  std::size_t capacity = 256;
};

/// A copyable handle, safe from any thread. A send to any connection that was made with it takes the oldest receive,
/// and the completion goes to that connection's queue. The receives stay posted until the last handle and the last of
/// those connections have gone.
class ReceiveQueue {
 public:
  ReceiveQueue() = default;

  /// Throws `invalid_argument` for a capacity of 0, or beyond the context's `limits`.
  explicit ReceiveQueue(const Context& context, const ReceiveQueueOptions& options = {}, detail::Site site = {});

  /// False if it is empty or has been moved from.
  explicit operator bool() const noexcept { return receives_ != nullptr; }

  /// Posts `local` to be filled. Throws what `Connection::receive` does, but never `peer_lost`.
  void receive(const dma::Extent& local = {}, detail::Site site = {}) const;

 private:
  friend class Connection;

  detail::ContextBinding home_;
  std::shared_ptr<detail::Receives> receives_;
};

}  // namespace hetero::dpa
