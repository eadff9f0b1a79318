// One posted operation, checked at the call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <hetero/dma/detail/domain_state.hpp>
#include <hetero/dpa/detail/inbox.hpp>
#include <hetero/dpa/queue_options.hpp>
#include <memory>
#include <optional>
#include <utility>

namespace hetero::detail {

/// A default extent stands for no bytes.
inline Location location_of(const DomainState& domain, const dma::Extent& extent, Use use, const Call& call) {
  if (extent.bytes == 0 && extent.address == dma::EffectiveAddress{}) {
    return {};
  }
  return domain.space.resolve(Access::state(extent.address), extent.bytes, use, call);
}

inline Plan plan_copy(const Location& to, const Location& from, const Call& call) {
  if (to.bytes != from.bytes) {
    call.fail(Errc::size_mismatch, "the destination has ", to.bytes, " bytes and the source ", from.bytes);
  }
  if (to.transport != nullptr && from.transport != nullptr) {
    call.fail(Errc::unsupported, "both sides of the copy of ", to.bytes, " bytes are in other processes");
  }
  if (to.transport == from.transport) {
    refuse_overlap(to.data, from.data, to.bytes, call);
  }
  return {to, from};
}

inline Plan plan_copy(const DomainState& to_domain, const dma::Extent& to, const DomainState& from_domain,
                      const dma::Extent& from, const Call& call) {
  return plan_copy(location_of(to_domain, to, Use::write, call), location_of(from_domain, from, Use::read, call), call);
}

/// A fetch-add on `word`, whose old value goes to `result`.
struct Addition {
  Point start(const Call& call) {
    started = domain->start_atomic(word, {AtomicOp::Kind::fetch_add, amount}, call);
    return started.end;
  }

  Plan plan_result() const { return {result, {reinterpret_cast<std::byte*>(started.old.get()), result.bytes}}; }

  std::shared_ptr<DomainState> domain;
  Location word;
  Location result;
  std::uint64_t amount;
  StartedAtomic started = {};
};

/// The other end of a connection, in another process.
class RemoteEnd : Immovable {
 public:
  virtual ~RemoteEnd() = default;

  /// Reached once that end has fetched `payload` into a receive, and been given `arrival`. `refused` is set before
  /// then if the receive was too short.
  virtual Point deliver(const CompletionRecord& arrival, const dma::Extent& payload,
                        const std::shared_ptr<bool>& refused, const Call& call) const = 0;
};

/// The parts that it has are done in the order of the members.
struct Work {
  bool has(dpa::Submit flag) const noexcept {
    return (static_cast<unsigned>(submit) & static_cast<unsigned>(flag)) != 0;
  }

  /// A posted wait does not, so nothing is lost with it.
  bool changes_something() const noexcept { return plan.bytes() != 0 || inbox || remote || addition || signal.owner; }

  void address_to(const Ref<Inbox>& receiver) noexcept {
    needs_receive = true;
    inbox = receiver;
    arrival.user_data = receiver->id;
  }

  /// Returns false if no receive is posted yet.
  bool claim_receive(Wakeable& sender, const ContextState& context) {
    inbox->count_filling(true);
    filling = true;
    const std::optional<Location> buffer = inbox->take_receive(sender, call);
    receive_taken = buffer.has_value();
    if (!buffer) {
      release_receive();
    } else if (payload.bytes > buffer->bytes) {
      refusal = context.failures().make(call, Errc::size_mismatch, payload.bytes, " bytes do not fit in a receive of ",
                                        buffer->bytes);
    } else if (payload.bytes != 0) {
      plan = plan_copy(buffer->part(0, payload.bytes), payload, call);
    }
    return receive_taken;
  }

  void release_receive() noexcept {
    if (std::exchange(filling, false)) {
      inbox->count_filling(false);
    }
  }

  Call call;
  dpa::Submit submit = dpa::Submit::flush;
  Point wait = {};
  /// It takes one of the inbox's receives, and `payload` goes into that.
  bool needs_receive = false;
  Location payload = {};
  Plan plan = {};
  std::unique_ptr<Addition> addition = {};
  /// Stands for the claim and the delivery, where the other end is in another process and fetches `mapped_payload`.
  std::shared_ptr<const RemoteEnd> remote = {};
  dma::Mapping mapped_payload = {};
  Update signal = {};
  /// The inbox's completion queue is given `arrival`.
  Ref<Inbox> inbox = {};
  CompletionRecord arrival = {};

  /// Hears of the end, in place of a completion queue.
  std::function<void(const Ref<Failure>& failure, bool refused)> on_end = {};

  std::shared_ptr<bool> refused_remotely = {};
  bool receive_taken = false;
  bool filling = false;
  /// Fails this operation alone.
  Ref<Failure> refusal = {};
};

}  // namespace hetero::detail
