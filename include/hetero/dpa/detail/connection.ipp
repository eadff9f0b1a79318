// The calls of a Connection.
#pragma once

#include <hetero/detail/base/linkage.hpp>
#include <hetero/dpa/detail/connection_end.hpp>

namespace hetero::dpa {

HETERO_DETAIL_INLINE ReceiveQueue::ReceiveQueue(const Context& context, const ReceiveQueueOptions& options,
                                                detail::Site site) {
  const detail::Call call{"ReceiveQueue", site};
  home_ = detail::Access::state(context, call);
  receives_ = std::make_shared<detail::Receives>(detail::checked_capacity(options.capacity, call), true);
}

HETERO_DETAIL_INLINE void ReceiveQueue::receive(const dma::Extent& local, detail::Site site) const {
  const detail::Call call{"receive", site};
  call.require(receives_, "handle");
  home_.context->runtime->process.check(call);
  home_.context->rethrow_failure();
  detail::Inbox::post_receive(*receives_, location_of(*home_.domain, local, detail::Use::write, call), call);
}

HETERO_DETAIL_INLINE Connection::Connection(const Context& context, const QueueOptions& options, detail::Site site)
    : Connection{context, nullptr, options, {"Connection", site}} {}

HETERO_DETAIL_INLINE Connection::Connection(const Context& context, const ReceiveQueue& shared,
                                            const QueueOptions& options, detail::Site site)
    : Connection{context, shared.receives_, options, {"Connection", site}} {
  if (shared.home_.context.get() != end_->home.context.get() || !shared) {
    detail::Call{"Connection", site}.fail(Errc::invalid_argument, "the receive queue is empty, or of another context");
  }
}

HETERO_DETAIL_INLINE Connection::Connection(const Context& context, std::shared_ptr<detail::Receives> shared,
                                            const QueueOptions& options, const detail::Call& call)
    : end_{std::make_shared<detail::ConnectionEnd>()} {
  end_->home = detail::Access::state(context, call);
  end_->queue = detail::make_handle<detail::WorkQueue>(end_->home, options, call);
  end_->inbox = detail::make_handle<detail::Inbox>(end_->home, options, call, std::move(shared));
}

HETERO_DETAIL_INLINE void Connection::connect(const Connection& other, detail::Site site) const {
  const detail::Call call{"connect", site};
  detail::ConnectionEnd& a = state(call);
  detail::ConnectionEnd& b = other.state(call);
  if (&a == &b || &a.home.domain->runtime() != &b.home.domain->runtime()) {
    call.fail(Errc::invalid_argument, "it takes two different ends, of one Manager");
  }
  const std::scoped_lock lock{a.connecting, b.connecting};
  if (a.connected.load() || b.connected.load()) {
    call.fail(Errc::invalid_state, "an end is already connected");
  }
  for (const auto& [from, to] : {std::pair{&a, &b}, std::pair{&b, &a}}) {
    from->queue.get(call).set_peer(to->home.context);
    from->peer_domain = to->home.domain;
    from->peer_inbox = detail::Ref{&to->inbox.get(call)};
    from->inbox.get(call).join(*from->peer_inbox);
    from->connected.store(true);
  }
}

HETERO_DETAIL_INLINE void Connection::write(const dma::Extent& remote, const dma::Extent& local, Submit submit,
                                            detail::Site site) const {
  const detail::Call call{"write", site};
  connected(call).post(detail::copying(*end_->peer_domain, remote, *end_->home.domain, local, submit, call));
}

HETERO_DETAIL_INLINE void Connection::write_immediate(const dma::Extent& remote, const dma::Extent& local,
                                                      std::uint32_t immediate, Submit submit, detail::Site site) const {
  const detail::Call call{"write_immediate", site};
  connected(call).send(detail::copying(*end_->peer_domain, remote, *end_->home.domain, local, submit, call), {},
                       {.type = CompletionType::receive_write_immediate, .bytes = local.bytes, .immediate = immediate});
}

HETERO_DETAIL_INLINE void Connection::read(const dma::Extent& local, const dma::Extent& remote, Submit submit,
                                           detail::Site site) const {
  const detail::Call call{"read", site};
  connected(call).post(detail::copying(*end_->home.domain, local, *end_->peer_domain, remote, submit, call));
}

HETERO_DETAIL_INLINE void Connection::send(const dma::Extent& local, Submit submit, detail::Site site) const {
  const detail::Call call{"send", site};
  connected(call).send({call, submit}, local, {.type = CompletionType::receive_send, .bytes = local.bytes});
}

HETERO_DETAIL_INLINE void Connection::send_immediate(const dma::Extent& local, std::uint32_t immediate, Submit submit,
                                                     detail::Site site) const {
  const detail::Call call{"send_immediate", site};
  connected(call).send({call, submit}, local,
                       {.type = CompletionType::receive_send_immediate, .bytes = local.bytes, .immediate = immediate});
}

HETERO_DETAIL_INLINE void Connection::receive(const dma::Extent& local, detail::Site site) const {
  const detail::Call call{"receive", site};
  detail::Receives& receives = *state(call).inbox.get(call).receives;
  detail::Inbox::post_receive(receives, location_of(*end_->home.domain, local, detail::Use::write, call), call);
}

HETERO_DETAIL_INLINE void Connection::fetch_add(dma::EffectiveAddress old_value, dma::EffectiveAddress remote,
                                                std::uint64_t amount, Submit submit, detail::Site site) const {
  const detail::Call call{"fetch_add", site};
  const auto& domain = connected(call).peer_domain;
  const detail::Location word = domain->word_at(detail::Access::state(remote), call);
  const detail::Location result = location_of(*end_->home.domain, {old_value, word.bytes}, detail::Use::write, call);
  const auto start = [=, started = detail::StartedAtomic{}](detail::Work& work) mutable {
    started = domain->start_atomic(word, {detail::AtomicOp::Kind::fetch_add, amount}, call);
    work.plan = {result, {reinterpret_cast<std::byte*>(started.old.get()), result.bytes}};
    return started.end;
  };
  end_->post({.call = call, .submit = submit, .fetch_add = start});
}

HETERO_DETAIL_INLINE void Connection::signal(const CounterUpdate& update, Submit submit, detail::Site site) const {
  const detail::Call call{"signal", site};
  connected(call).post({.call = call, .submit = submit, .signal = detail::Access::state(update, call)});
}

HETERO_DETAIL_INLINE detail::ConnectionEnd& Connection::state(const detail::Call& call) const {
  call.require(end_, "connection");
  end_->queue.working(call);
  return *end_;
}

HETERO_DETAIL_INLINE const detail::ConnectionEnd& Connection::connected(const detail::Call& call) const {
  if (!state(call).connected.load()) {
    call.fail(Errc::invalid_state, "the connection has no other end yet");
  }
  if (end_->peer_inbox) {
    end_->peer_inbox->require_open(call);
  }
  return *end_;
}

}  // namespace hetero::dpa
