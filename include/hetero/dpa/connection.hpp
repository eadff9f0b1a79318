// RDMA: an ordered connection between two ends.
#pragma once

#include <atomic>
#include <cstdint>
#include <hetero/core/counter.hpp>
#include <hetero/dma/address.hpp>
#include <hetero/dpa/detail/handle.hpp>
#include <hetero/dpa/detail/inbox.hpp>
#include <hetero/dpa/detail/work_queue.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace hetero {
namespace detail {

struct ConnectionEnd {
  ContextBinding home;
  std::mutex connecting;
  std::atomic<bool> connected{false};  // publishes the next three
  std::shared_ptr<DomainState> peer_domain;
  Ref<Inbox> peer_inbox;
  std::shared_ptr<const RemoteEnd> remote;
  Handle<Inbox> inbox;
  /// Does here what an end in another process sends.
  Handle<WorkQueue> arrivals;
  Handle<WorkQueue> queue;
};

}  // namespace detail

namespace dpa {

/// One end: a copyable handle, safe from any thread. Its operations run in order, and each gives a completion. Remote
/// addresses are in the domain of the other end's context, and local ones in its own. Destroying the last handle
/// flushes it, cancels what waits for a receive, and waits for the rest; the other end's operations then fail with
/// `peer_lost`.
class Connection {
 public:
  Connection() = default;

  explicit Connection(const Context& context, const QueueOptions& options = {}, detail::Site site = {}) {
    const detail::Call call{"Connection", site};
    const detail::ContextBinding& home = detail::Access::state(context, call);
    auto end = std::make_shared<End>();
    end->home = home;
    end->queue = detail::Handle{detail::make_ref<detail::WorkQueue>(home, options, call)};
    const detail::Ref completions{options.completions ? &detail::Access::state(options.completions, call) : nullptr};
    end->inbox = detail::Handle{
        detail::make_ref<detail::Inbox>(home.context, completions, options.user_data, options.capacity)};
    end_ = std::move(end);
  }

  explicit operator bool() const noexcept { return end_ != nullptr; }

  /// Joins two ends of one Manager, for good. Receives may be posted before.
  void connect(const Connection& other, detail::Site site = {}) const {
    const detail::Call call{"connect", site};
    End& a = state(call);
    End& b = other.state(call);
    if (&a == &b || &a.home.domain->runtime() != &b.home.domain->runtime()) {
      call.fail(Errc::invalid_argument, "it takes two different ends, of one Manager");
    }
    const std::scoped_lock lock{a.connecting, b.connecting};
    if (a.connected.load() || b.connected.load()) {
      call.fail(Errc::invalid_state, "an end is already connected");
    }
    for (const auto& [from, to] : {std::pair{&a, &b}, std::pair{&b, &a}}) {
      from->inbox.get(call).context().add_peer(to->inbox.get(call).context());
      from->peer_domain = to->home.domain;
      from->peer_inbox = detail::Ref{&to->inbox.get(call)};
      from->inbox.get(call).join(*from->peer_inbox);
      from->connected.store(true);
    }
  }

  void write(const dma::Extent& remote, const dma::Extent& local, Submit submit = Submit::flush,
             detail::Site site = {}) const {
    post(writing(remote, local, submit, {"write", site}));
  }

  /// Also takes one of the other end's receives, whose memory is not touched, and gives it a completion.
  void write_immediate(const dma::Extent& remote, const dma::Extent& local, std::uint32_t immediate,
                       Submit submit = Submit::flush, detail::Site site = {}) const {
    post(announced(writing(remote, local, submit, {"write_immediate", site}), CompletionType::receive_write_immediate,
                   local.bytes, immediate));
  }

  void read(const dma::Extent& local, const dma::Extent& remote, Submit submit = Submit::flush,
            detail::Site site = {}) const {
    const detail::Call call{"read", site};
    const End& own = connected(call);
    post({.call = call,
          .submit = submit,
          .plan = detail::plan_copy(*own.home.domain, local, *own.peer_domain, remote, call)});
  }

  /// Waits for a posted receive. If that is too short, both ends get an error completion, and no byte moves.
  void send(const dma::Extent& local, Submit submit = Submit::flush, detail::Site site = {}) const {
    post(announced(sending(local, submit, {"send", site}), CompletionType::receive_send, local.bytes, std::nullopt));
  }

  void send_immediate(const dma::Extent& local, std::uint32_t immediate, Submit submit = Submit::flush,
                      detail::Site site = {}) const {
    post(announced(sending(local, submit, {"send_immediate", site}), CompletionType::receive_send_immediate,
                   local.bytes, immediate));
  }

  /// A default extent is a receive of no bytes, which is all that an immediate needs.
  void receive(const dma::Extent& local = {}, detail::Site site = {}) const {
    const detail::Call call{"receive", site};
    const End& own = state(call);
    own.inbox.get(call).post_receive(detail::location_of(*own.home.domain, local, detail::Use::write, call), call);
  }

  /// Adds to the 64-bit word at `remote`, and writes its old value to the 8 bytes at `old_value`.
  void fetch_add(dma::EffectiveAddress old_value, dma::EffectiveAddress remote, std::uint64_t amount,
                 Submit submit = Submit::flush, detail::Site site = {}) const {
    const detail::Call call{"fetch_add", site};
    const End& own = connected(call);
    post({.call = call,
          .submit = submit,
          .addition = std::make_unique<detail::Addition>(detail::Addition{
              own.peer_domain, own.peer_domain->word_at(detail::Access::state(remote), call),
              detail::location_of(*own.home.domain, {old_value, sizeof amount}, detail::Use::write, call), amount})});
  }

  /// Updates a counter after the earlier operations, so whoever sees it move sees their bytes.
  void signal(const CounterUpdate& update, Submit submit = Submit::flush, detail::Site site = {}) const {
    const detail::Call call{"signal", site};
    post({.call = call, .submit = submit, .signal = detail::Access::state(update, call)});
  }

 private:
  friend detail::Access;
  using End = detail::ConnectionEnd;

  End& state(const detail::Call& call) const {
    call.require(end_, "connection");
    end_->queue.working(call);
    return *end_;
  }

  const End& connected(const detail::Call& call) const {
    if (!state(call).connected.load()) {
      call.fail(Errc::invalid_state, "the connection has no other end yet");
    }
    if (end_->peer_inbox) {
      end_->peer_inbox->require_open(call);
    }
    return *end_;
  }

  detail::Work writing(const dma::Extent& remote, const dma::Extent& local, Submit submit,
                       const detail::Call& call) const {
    const End& own = connected(call);
    return {.call = call,
            .submit = submit,
            .plan = detail::plan_copy(*own.peer_domain, remote, *own.home.domain, local, call)};
  }

  detail::Work sending(const dma::Extent& local, Submit submit, const detail::Call& call) const {
    return {.call = call,
            .submit = submit,
            .payload = detail::location_of(*connected(call).home.domain, local, detail::Use::read, call)};
  }

  detail::Work announced(detail::Work work, CompletionType type, std::size_t bytes,
                         std::optional<std::uint32_t> immediate) const {
    work.arrival = {.type = type, .bytes = bytes, .immediate = immediate};
    if (end_->remote) {
      work.remote = end_->remote;
      work.map_payload(end_->home.domain);
    } else {
      work.address_to(end_->peer_inbox);
    }
    return work;
  }

  void post(detail::Work work) const {
    detail::WorkQueue& queue = connected(work.call).queue.get(work.call);
    queue.post(std::move(work));
  }

  std::shared_ptr<End> end_;
};

}  // namespace dpa
}  // namespace hetero
