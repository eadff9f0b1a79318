// One-sided transfers: the other side takes no part.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/wide.hpp>
#include <hetero/detail/base/access.hpp>
#include <hetero/core/event.hpp>
#include <hetero/detail/memory/view.hpp>
#include <hetero/core/work_options.hpp>
#include <hetero/dma/address.hpp>
#include <hetero/dma/detail/endpoint_state.hpp>
#include <memory>
#include <type_traits>
#include <utility>

namespace hetero::dma {

/// Move-only, for one thread at a time. Its transfers are unordered, except by `fence`, `quiet` and their events.
/// Destroying it cancels those that still wait for a counter, and waits for the rest.
///
/// The far side of a transfer is an `EffectiveAddress`, a `Strided`, or a contiguous range of `Extent`s, which is read
/// at the call. The near side is any range that a list can copy, and gives the size.
class Endpoint {
 public:
  Endpoint() = default;

  explicit operator bool() const noexcept { return state_ != nullptr; }

  /// Returns when the bytes are there.
  template <detail::RemoteSide Remote, detail::Memory Local>
  void put(const Remote& destination, const Local& source, detail::Site site = {}) {
    const detail::Call call{"put", site};
    run(destination, detail::Operand{detail::view_of<const Local&>(source, call)}, detail::Use::write, call);
  }

  template <detail::Memory Local, detail::RemoteSide Remote>
  void get(Local&& destination, const Remote& source, detail::Site site = {}) {
    const detail::Call call{"get", site};
    run(source, detail::writable<Local>(destination, call), detail::Use::read, call);
  }

  /// The source must not change until the event has finished.
  template <detail::RemoteSide Remote, detail::Memory Local>
  Event iput(const Remote& destination, Local&& source, const WorkOptions& options = {}, detail::Site site = {}) {
    const detail::Call call{"iput", site};
    return post(destination, detail::Operand{detail::view_of<Local>(source, call)}, detail::Use::write, options, call);
  }

  template <detail::Memory Local, detail::RemoteSide Remote>
  Event iget(Local&& destination, const Remote& source, const WorkOptions& options = {}, detail::Site site = {}) {
    const detail::Call call{"iget", site};
    return post(source, detail::writable<Local>(destination, call), detail::Use::read, options, call);
  }

  /// The three atomics block, need an address aligned to 8, and return the old value.
  std::uint64_t fetch_add(EffectiveAddress word, std::uint64_t amount, detail::Site site = {}) {
    return atomic(word, {Atomic::fetch_add, amount}, {"fetch_add", site});
  }

  std::uint64_t exchange(EffectiveAddress word, std::uint64_t value, detail::Site site = {}) {
    return atomic(word, {Atomic::exchange, value}, {"exchange", site});
  }

  std::uint64_t compare_exchange(EffectiveAddress word, std::uint64_t expected, std::uint64_t value,
                                 detail::Site site = {}) {
    return atomic(word, {Atomic::compare_exchange, value, expected}, {"compare_exchange", site});
  }

  /// Later transfers and atomics start after the earlier ones have finished, and fail if one has. Does not wait.
  void fence(detail::Site site = {}) { state({"fence", site}).fence(); }

  /// Waits for every transfer so far, and rethrows the first failure since the last `quiet`.
  void quiet(detail::Site site = {}) {
    const detail::Call call{"quiet", site};
    state(call).quiet(call);
  }

 private:
  friend detail::Access;
  using Atomic = detail::AtomicOp::Kind;

  explicit Endpoint(std::shared_ptr<detail::DomainState> domain)
      : state_{new detail::EndpointState{std::move(domain)}} {}

  detail::EndpointState& state(const detail::Call& call) const {
    call.require(state_, "endpoint");
    state_->runtime().process.check(call);
    return *state_;
  }

  template <detail::RemoteSide Remote>
  [[gnu::always_inline]] void run(const Remote& remote, const detail::Operand& local, detail::Use use,
                                  const detail::Call& call) {
    detail::EndpointState& endpoint = state(call);
    if constexpr (std::is_same_v<Remote, EffectiveAddress>) {
      if (std::byte* there = endpoint.direct(detail::Access::state(remote), local)) {
        detail::copy_bytes(use == detail::Use::write ? there : local.data, use == detail::Use::write ? local.data : there,
                           local.bytes);
        return;
      }
    }
    endpoint.run(endpoint.plan(remote, local, use, call), call);
  }

  template <detail::RemoteSide Remote>
  Event post(const Remote& remote, const detail::Operand& local, detail::Use use, const WorkOptions& options,
             const detail::Call& call) {
    detail::EndpointState& endpoint = state(call);
    return detail::Access::make<Event>(endpoint.post(endpoint.plan(remote, local, use, call), options, call));
  }

  std::uint64_t atomic(EffectiveAddress word, const detail::AtomicOp& op, const detail::Call& call) {
    return state(call).atomic(detail::Access::state(word), op, call);
  }

  std::unique_ptr<detail::EndpointState, detail::EndpointState::Close> state_;
};

}  // namespace hetero::dma
