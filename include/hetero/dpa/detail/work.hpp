// One posted operation, checked at the call.
#pragma once

#include <functional>
#include <hetero/dma/detail/domain_state.hpp>
#include <hetero/dpa/detail/inbox.hpp>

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

/// An operation has some of these parts, and its queue does them in the order of the members.
struct Work {
  /// Starts something, and returns the point at which that has ended.
  using Action = std::function<Point(Work& work)>;

  bool has(dpa::Submit flag) const noexcept { return (submit | flag) == submit; }
  bool is_message() const noexcept { return arrival.type == dpa::CompletionType::message; }
  bool needs_receive() const noexcept { return inbox && !is_message(); }

  /// A posted wait does not, so nothing is lost with it.
  bool changes_something() const noexcept { return plan.bytes() != 0 || inbox || forward || fetch_add || signal.owner; }

  /// It will take one of the receives of `receiver`.
  void address_to(const Ref<Inbox>& receiver) noexcept {
    inbox = receiver;
    arrival.user_data = receiver->id;
  }

  Call call;
  dpa::Submit submit = dpa::Submit::flush;
  Point wait = {};
  /// Sets `plan` to store the old value.
  Action fetch_add = {};
  /// Taking a receive sets `plan` to copy `payload` into it.
  Location payload = {};
  Plan plan = {};
  /// Stands for the receive and the arrival, where the other end is in another process.
  Action forward = {};
  Update signal = {};
  /// The inbox's completion queue is given `arrival`.
  Ref<Inbox> inbox = {};
  CompletionRecord arrival = {};
  /// Hears of the end, in place of a completion queue.
  std::function<void(const Ref<Failure>& failure, bool refused)> on_end = {};

  // The queue sets these.
  bool receive_taken = false;
  /// The receive was too short, which fails this operation alone.
  Ref<Failure> refusal = {};
  /// Set by the time that `forward` has ended, if its failure is a refusal.
  std::shared_ptr<bool> refused_remotely = {};
};

inline Work copying(const DomainState& to_domain, const dma::Extent& to, const DomainState& from_domain,
                    const dma::Extent& from, dpa::Submit submit, const Call& call) {
  const Location source = location_of(from_domain, from, Use::read, call);
  const Location destination = location_of(to_domain, to, Use::write, call);
  return {.call = call, .submit = submit, .plan = plan_copy(destination, source, call)};
}

}  // namespace hetero::detail
