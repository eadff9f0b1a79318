// RDMA: an ordered connection between two ends.
#pragma once

#include <cstdint>
#include <hetero/core/counter.hpp>
#include <hetero/dpa/queue_options.hpp>
#include <hetero/dpa/receive_queue.hpp>
#include <memory>

namespace hetero::detail {
struct ConnectionEnd;
}  // namespace hetero::detail

namespace hetero::dpa {

/// One end: a copyable handle, safe from any thread. Its operations run in order, and each gives a completion. Remote
/// addresses are in the domain of the other end's context, and local ones in its own. Destroying the last handle
/// flushes it, cancels what waits for a receive, and waits for the rest.
///
/// Its calls throw what `QueueOptions` lists; `peer_lost` once the other end has gone; and `invalid_state` if the
/// handle is empty or, but for `receive`, there is no other end yet.
class Connection {
 public:
  Connection() = default;

  /// It uses the domain and the device of `context`.
  explicit Connection(const Context& context, const QueueOptions& options = {}, detail::Site site = {});

  /// The other end's sends take their receives from `shared`, and `receive` posts there. Throws `invalid_argument` if
  /// `shared` belongs to another context.
  Connection(const Context& context, const ReceiveQueue& shared, const QueueOptions& options = {},
             detail::Site site = {});

  /// False if it is empty or has been moved from.
  explicit operator bool() const noexcept { return end_ != nullptr; }

  /// Joins two ends, for good. Throws `invalid_argument` unless they are different and of one Manager, and
  /// `invalid_state` if one is connected already.
  void connect(const Connection& other, detail::Site site = {}) const;

  /// Copies `local` to `remote`. The other end is not told.
  void write(const dma::Extent& remote, const dma::Extent& local, Submit submit = Submit::flush,
             detail::Site site = {}) const;

  /// Also takes one of the other end's receives, whose memory is not touched, and gives it a completion.
  void write_immediate(const dma::Extent& remote, const dma::Extent& local, std::uint32_t immediate,
                       Submit submit = Submit::flush, detail::Site site = {}) const;

  /// Copies `remote` to `local`. The other end is not told.
  void read(const dma::Extent& local, const dma::Extent& remote, Submit submit = Submit::flush,
            detail::Site site = {}) const;

  /// Waits for a posted receive. If that is too short, both ends get an error completion, and no byte moves. Between
  /// processes, throws `unsupported` unless `local` is in this one.
  void send(const dma::Extent& local, Submit submit = Submit::flush, detail::Site site = {}) const;

  /// As `send`, and the receive's completion carries `immediate`.
  void send_immediate(const dma::Extent& local, std::uint32_t immediate, Submit submit = Submit::flush,
                      detail::Site site = {}) const;

  /// A default extent is a receive of no bytes, which is all that an immediate needs.
  void receive(const dma::Extent& local = {}, detail::Site site = {}) const;

  /// Adds to the 64-bit word at `remote`, and writes its old value to the 8 bytes at `old_value`. Throws
  /// `invalid_argument` unless `remote` is aligned to 8.
  void fetch_add(dma::EffectiveAddress old_value, dma::EffectiveAddress remote, std::uint64_t amount,
                 Submit submit = Submit::flush, detail::Site site = {}) const;

  /// Updates a counter after the earlier operations, so whoever sees it move sees their bytes.
  void signal(const CounterUpdate& update, Submit submit = Submit::flush, detail::Site site = {}) const;

 private:
  friend detail::Access;
  Connection(const Context& context, std::shared_ptr<detail::Receives> shared, const QueueOptions& options,
             const detail::Call& call);
  detail::ConnectionEnd& state(const detail::Call& call) const;
  const detail::ConnectionEnd& connected(const detail::Call& call) const;

  std::shared_ptr<detail::ConnectionEnd> end_;
};

}  // namespace hetero::dpa
