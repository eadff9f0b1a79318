// What stands here for another rank's memory, counter or connection.
#pragma once

#include <array>
#include <cstdint>
#include <hetero/mpi/detail/session.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace hetero::detail {

/// One request, and the first value of its answer.
inline StartedAtomic ask_for_value(Session& session, std::size_t rank, const Envelope& request, const Call& call) {
  const auto value = std::make_shared<std::uint64_t>();
  return {session.services.ask({.rank = rank, .call = call, .envelope = request, .value = value}), value};
}

class RemoteMemory final : public Transport {
 public:
  RemoteMemory(std::shared_ptr<Session> session, std::uint32_t domain) noexcept
      : session_{std::move(session)}, domain_{domain} {}

  /// The stores of this host's ranks.
  std::vector<std::shared_ptr<Segment>> stores;

  bool needs_caller() const noexcept override {
    return session_->fabric->link && !session_->operations->fully_threaded();
  }

  /// In a scatter some moves may lie within this process. Their requests are empty, and go to this rank.
  Point start(const Plan& plan, const Call& call) override {
    const auto promise = make_ref<Promise>(session_->runtime(), false, plan.moves().size());
    Messenger::Queue requests;
    for (const Move& move : plan.moves()) {
      RemoteRequest request{.rank = session_->fabric->rank,
                            .call = call,
                            .envelope = {Kind::nothing, domain_},
                            .promise = promise,
                            .move = move};
      if (const bool put = move.to.transport != nullptr; put || move.from.transport != nullptr) {
        request.rank = (put ? move.to : move.from).remote.area.process;
        request.envelope.kind = put ? Kind::put : Kind::get;
      }
      request.slot_count = move.shape.to.height * divide_up(move.shape.to.width, session_->services.data_bytes());
      requests.emplace(requests.size(), std::move(request));
    }
    session_->services.post(requests);
    return {promise, 1};
  }

  StartedAtomic start(const AreaOffset& word, const AtomicOp& op, const Call& call) override {
    const Envelope request{Kind::atomic, domain_, word, {static_cast<std::uint64_t>(op.kind), op.operand, op.expected}};
    return ask_for_value(*session_, word.area.process, request, call);
  }

 private:
  using Kind = Envelope::Kind;

  const std::shared_ptr<Session> session_;
  const std::uint32_t domain_;
};

/// What another rank has shared.
struct RemoteObject {
  std::shared_ptr<Session> session;
  std::size_t rank;
  std::uint64_t id;
};

/// Updates are sent in order, and not waited for unless thousands are on their way.
class RemoteCounter final : public CounterState, private RemoteObject {
 public:
  RemoteCounter(const RemoteObject& object, const Call& call)
      : CounterState{Ref{&object.session->runtime()}, 0, call.site}, RemoteObject{object}, call_{call} {}

  bool imported() const noexcept override { return true; }

  std::uint64_t value(const Call& call) const override {
    refuse_wait_inside_work(call);
    const StartedAtomic asked = ask_for_value(*session, rank, {Envelope::Kind::read, id}, call);
    await(asked.end, never, call);
    asked.end.rethrow_failure();
    return *asked.old;
  }

  void update(Change change, std::uint64_t operand, const Probe& author) noexcept override {
    author.seen();  // the order leaves the sight of its tools, so the host has to carry it
    session->services.keep_pace();
    session->services.tell(
        {rank, call_, {Envelope::Kind::update, id, {}, {static_cast<std::uint64_t>(change), operand}}});
  }

  void fail(const Ref<Failure>& failure) noexcept override {
    session->services.tell(
        {.rank = rank, .call = call_, .envelope = {Envelope::Kind::fail, id}, .error = failure->exception()});
  }

  Point when(const Condition& condition) override {
    const auto test = static_cast<std::uint64_t>(condition.test);
    return session->services.ask(
        {rank, call_, {Envelope::Kind::watch, id, {}, {test, condition.operand, condition.mask}}});
  }

 private:
  const Call call_;
};

class RemoteConnection final : public RemoteEnd, private RemoteObject {
 public:
  explicit RemoteConnection(const RemoteObject& object) noexcept : RemoteObject{object} {}

  Point deliver(const CompletionRecord& arrival, const dma::Extent& payload, const std::shared_ptr<bool>& refused,
                const Call& call) const override {
    const std::array<std::uint64_t, 4> values{static_cast<std::uint64_t>(arrival.type), arrival.bytes,
                                              arrival.immediate.value_or(0), payload.bytes};
    const Envelope request{Envelope::Kind::deliver, id, Access::state(payload.address), values};
    return session->services.ask({.rank = rank, .call = call, .envelope = request, .refused = refused});
  }
};

}  // namespace hetero::detail
