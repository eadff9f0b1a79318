// The calls of an Endpoint.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/dma/detail/endpoint_state.hpp>
#include <hetero/dma/endpoint.hpp>
#include <memory>
#include <utility>

namespace hetero::dma {

HETERO_DETAIL_INLINE Endpoint::Endpoint(std::shared_ptr<detail::DomainState> domain)
    : state_{new detail::EndpointState{std::move(domain)}, detail::EndpointState::close} {}

HETERO_DETAIL_INLINE std::uint64_t Endpoint::fetch_add(EffectiveAddress word, std::uint64_t amount, detail::Site site) {
  const detail::Call call{"fetch_add", site};
  return state(call).atomic(word, {detail::AtomicOp::Kind::fetch_add, amount}, call);
}

HETERO_DETAIL_INLINE std::uint64_t Endpoint::exchange(EffectiveAddress word, std::uint64_t value, detail::Site site) {
  const detail::Call call{"exchange", site};
  return state(call).atomic(word, {detail::AtomicOp::Kind::exchange, value}, call);
}

HETERO_DETAIL_INLINE std::uint64_t Endpoint::compare_exchange(EffectiveAddress word, std::uint64_t expected,
                                                              std::uint64_t value, detail::Site site) {
  const detail::Call call{"compare_exchange", site};
  return state(call).atomic(word, {detail::AtomicOp::Kind::compare_exchange, value, expected}, call);
}

HETERO_DETAIL_INLINE void Endpoint::fence(detail::Site site) { state({"fence", site}).fence(); }

HETERO_DETAIL_INLINE void Endpoint::quiet(detail::Site site) { state({"quiet", site}).quiet({"quiet", site}); }

HETERO_DETAIL_INLINE detail::EndpointState& Endpoint::state(const detail::Call& call) const {
  call.require(state_, "endpoint");
  state_->runtime().process.check(call);
  return *state_;
}

HETERO_DETAIL_ALWAYS_INLINE std::byte* Endpoint::direct(const EffectiveAddress& remote, const detail::Operand& local,
                                                        const detail::Call& call) const {
  return state(call).direct(detail::Access::state(remote), local);
}

HETERO_DETAIL_INLINE void Endpoint::run(const detail::RemoteRange& remote, const detail::Operand& local,
                                        detail::Use use, const detail::Call& call) {
  const detail::Plan plan = state(call).plan(remote, local, use, call);
  state_->run(plan, call);
}

HETERO_DETAIL_INLINE Event Endpoint::post(const detail::RemoteRange& remote, const detail::Operand& local,
                                          detail::Use use, const WorkOptions& options, const detail::Call& call) {
  detail::EndpointState& endpoint = state(call);
  return detail::Access::make<Event>(endpoint.post(endpoint.plan(remote, local, use, call), options, call));
}

}  // namespace hetero::dma
