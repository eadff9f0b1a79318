// The calls of an Endpoint.
#pragma once

#include <hetero/detail/base/linkage.hpp>
#include <hetero/dma/detail/transfer.hpp>
#include <hetero/dma/endpoint.hpp>

namespace hetero::detail {

/// Waits for work that has started. That may touch the caller's memory, so the wait cannot be given up.
inline void await_started(const Point& end) {
  finish_without_workers(end);
  if (end.timeline && !WorkScope::active()) {
    end.timeline->wait(end.position);
  }
  end.rethrow_failure();
}

inline std::uint64_t run_atomic(EndpointState& endpoint, dma::EffectiveAddress address, const AtomicOp& op,
                                const Call& call) {
  const Location word = endpoint.domain->word_at(Access::state(address), call);
  endpoint.pass_fence(word.transport, call);
  if (!word.on_host() && endpoint.inside_device()) {
    refuse_wait_inside_work(call);  // another caller's atomic may be halfway through its steps
  }
  if (word.on_host()) {
    check_access(word, Use::write, endpoint.runtime, call);
    return op.apply(word.data);
  }
  const StartedAtomic started = endpoint.domain->start_atomic(word, op, call);
  await_started(started.end);
  return *started.old;
}

}  // namespace hetero::detail

namespace hetero::dma {

HETERO_DETAIL_INLINE Endpoint::Endpoint(std::shared_ptr<detail::DomainState> domain)
    : state_{new detail::EndpointState{std::move(domain)}, detail::EndpointState::close} {}

HETERO_DETAIL_INLINE std::uint64_t Endpoint::fetch_add(EffectiveAddress word, std::uint64_t amount, detail::Site site) {
  const detail::Call call{"fetch_add", site};
  return run_atomic(state(call), word, {detail::AtomicOp::Kind::fetch_add, amount}, call);
}

HETERO_DETAIL_INLINE std::uint64_t Endpoint::exchange(EffectiveAddress word, std::uint64_t value, detail::Site site) {
  const detail::Call call{"exchange", site};
  return run_atomic(state(call), word, {detail::AtomicOp::Kind::exchange, value}, call);
}

HETERO_DETAIL_INLINE std::uint64_t Endpoint::compare_exchange(EffectiveAddress word, std::uint64_t expected,
                                                              std::uint64_t value, detail::Site site) {
  const detail::Call call{"compare_exchange", site};
  return run_atomic(state(call), word, {detail::AtomicOp::Kind::compare_exchange, value, expected}, call);
}

HETERO_DETAIL_INLINE void Endpoint::fence(detail::Site site) {
  detail::EndpointState& endpoint = state({"fence", site});
  endpoint.fence = endpoint.transfers->end();
}

HETERO_DETAIL_INLINE void Endpoint::quiet(detail::Site site) {
  const detail::Call call{"quiet", site};
  if (!state(call).transfers->end().reached()) {
    detail::refuse_wait_inside_work(call);
  }
  state_->fence = {};
  state_->transfers->synchronize(call);
}

HETERO_DETAIL_INLINE detail::EndpointState& Endpoint::state(const detail::Call& call) const {
  call.require(state_, "endpoint");
  state_->runtime.process.check(call);
  return *state_;
}

HETERO_DETAIL_ALWAYS_INLINE std::byte* Endpoint::direct(const EffectiveAddress& remote, const detail::Operand& local,
                                                        const detail::Call& call) const {
  const detail::EndpointState& endpoint = state(call);
  const detail::AreaOffset& at = detail::Access::state(remote);
  const detail::AddressSpace::Area* store = endpoint.domain->space.store_of(at);
  if (store == nullptr || endpoint.fence.timeline || endpoint.runtime.host ||
      local.bytes - 1 >= detail::ListState::small_bytes || !store->place.on_host() || at.offset > store->place.bytes ||
      local.bytes > store->place.bytes - at.offset) {
    return nullptr;
  }
  if (local.block != nullptr &&
      (local.block->kind == detail::MemoryKind::device || &local.block->pool->runtime() != &endpoint.runtime)) {
    return nullptr;
  }
  std::byte* there = store->place.data + at.offset;
  return detail::intersect(there, local.bytes, local.data, local.bytes) ? nullptr : there;
}

[[gnu::noinline]] HETERO_DETAIL_INLINE void Endpoint::run(const detail::RemoteRange& remote,
                                                          const detail::Operand& local, detail::Use use,
                                                          const detail::Call& call) {
  const detail::DomainState& domain = *state(call).domain;
  const detail::Plan plan = plan_transfer(domain.space, remote, domain.hold(local, call), use, call);
  state_->pass_fence(plan.transport(), call);
  plan.check_access(state_->runtime, call);
  if (detail::WorkScope::active() && (plan.host_only() || state_->inside_device())) {
    plan.run_here();
  } else {
    await_started(state_->copy_lists.start_described(plan, call));
  }
}

HETERO_DETAIL_INLINE Event Endpoint::post(const detail::RemoteRange& remote, const detail::Operand& local,
                                          detail::Use use, const WorkOptions& options, const detail::Call& call) {
  detail::EndpointState& endpoint = state(call);
  detail::Plan plan = plan_transfer(endpoint.domain->space, remote, endpoint.domain->hold(local, call), use, call);
  const detail::Point& after = detail::Access::state(options.after, call);
  const detail::Update& then = detail::Access::state(options.then, call);
  if (!endpoint.fence.probe && endpoint.fence.reached() && !endpoint.fence.failure()) {
    endpoint.fence = {};
  }
  const bool nothing_to_follow = !endpoint.fence.timeline && after.reached() && !after.failure();
  if (nothing_to_follow && !endpoint.runtime.host && detail::CopyLists::caller_does(plan)) {
    after.acknowledge();
    plan.run_here();
    then.settle({});
    return {};
  }
  const auto transfer = detail::make_ref<detail::Transfer>(endpoint, std::move(plan), after, then, call);
  transfer->number = endpoint.transfers->add(transfer);
  transfer->drive();
  return detail::Access::make<Event>(transfer->end());
}

}  // namespace hetero::dma
