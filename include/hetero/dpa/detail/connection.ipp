// The calls of a Connection.
#pragma once

#include <cstdint>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/dpa/detail/connection_end.hpp>
#include <memory>
#include <mutex>
#include <utility>

namespace hetero::dpa {

HETERO_DETAIL_INLINE Connection::Connection(const Context& context, const QueueOptions& options, detail::Site site)
    : end_{std::make_shared<detail::ConnectionEnd>()} {
  const detail::Call call{"Connection", site};
  end_->home = detail::Access::state(context, call);
  end_->queue = detail::make_handle<detail::WorkQueue>(end_->home, options, call);
  detail::CompletionState* completions =
      options.completions ? &detail::Access::state(options.completions, call) : nullptr;
  end_->inbox =
      detail::make_handle<detail::Inbox>(*end_->home.context, completions, options.user_data, options.capacity);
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
    from->home.context->add_peer(*to->home.context);
    from->peer_domain = to->home.domain;
    from->peer_inbox = detail::Ref{&to->inbox.get(call)};
    from->inbox.get(call).join(*from->peer_inbox);
    from->connected.store(true);
  }
}

HETERO_DETAIL_INLINE void Connection::write(const dma::Extent& remote, const dma::Extent& local, Submit submit,
                                            detail::Site site) const {
  const detail::Call call{"write", site};
  connected(call).post(end_->writing(remote, local, submit, call));
}

HETERO_DETAIL_INLINE void Connection::write_immediate(const dma::Extent& remote, const dma::Extent& local,
                                                      std::uint32_t immediate, Submit submit, detail::Site site) const {
  const detail::Call call{"write_immediate", site};
  connected(call).post_with_arrival(
      end_->writing(remote, local, submit, call),
      {.type = CompletionType::receive_write_immediate, .bytes = local.bytes, .immediate = immediate});
}

HETERO_DETAIL_INLINE void Connection::read(const dma::Extent& local, const dma::Extent& remote, Submit submit,
                                           detail::Site site) const {
  const detail::Call call{"read", site};
  const detail::ConnectionEnd& end = connected(call);
  end.post({.call = call,
            .submit = submit,
            .plan = detail::plan_copy(*end.home.domain, local, *end.peer_domain, remote, call)});
}

HETERO_DETAIL_INLINE void Connection::send(const dma::Extent& local, Submit submit, detail::Site site) const {
  const detail::Call call{"send", site};
  connected(call).post_with_arrival(
      {.call = call, .submit = submit, .payload = end_->own(local, detail::Use::read, call)},
      {.type = CompletionType::receive_send, .bytes = local.bytes});
}

HETERO_DETAIL_INLINE void Connection::send_immediate(const dma::Extent& local, std::uint32_t immediate, Submit submit,
                                                     detail::Site site) const {
  const detail::Call call{"send_immediate", site};
  connected(call).post_with_arrival(
      {.call = call, .submit = submit, .payload = end_->own(local, detail::Use::read, call)},
      {.type = CompletionType::receive_send_immediate, .bytes = local.bytes, .immediate = immediate});
}

HETERO_DETAIL_INLINE void Connection::receive(const dma::Extent& local, detail::Site site) const {
  const detail::Call call{"receive", site};
  state(call).inbox.get(call).post_receive(end_->own(local, detail::Use::write, call), call);
}

HETERO_DETAIL_INLINE void Connection::fetch_add(dma::EffectiveAddress old_value, dma::EffectiveAddress remote,
                                                std::uint64_t amount, Submit submit, detail::Site site) const {
  const detail::Call call{"fetch_add", site};
  const detail::ConnectionEnd& end = connected(call);
  detail::Addition addition{end.peer_domain, end.peer_domain->word_at(detail::Access::state(remote), call),
                            end.own({old_value, sizeof amount}, detail::Use::write, call), amount};
  end.post({.call = call, .submit = submit, .addition = std::make_unique<detail::Addition>(std::move(addition))});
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
