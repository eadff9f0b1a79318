// What stands here for another rank's memory, counter or connection.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <hetero/mpi/detail/session.hpp>
#include <list>
#include <memory>
#include <utility>
#include <vector>

namespace hetero::detail {

/// One request, and the first value of its answer.
inline StartedAtomic ask_for_value(Session& session, std::size_t rank, const Envelope& request, const Call& call) {
  const auto promise = make_ref<Promise>(session.runtime(), false);
  const auto value = std::make_shared<std::uint64_t>();
  session.services.messenger.post(
      {.rank = rank,
       .call = call,
       .request = request,
       .read = [value](std::size_t /*index*/, const Envelope& answer, Data /*data*/) { *value = answer.values[0]; },
       .end = [promise](const Ref<Failure>& failure) { promise->fulfil(failure); }});
  return {promise->end(), value};
}

class RemoteMemory final : public Transport {
 public:
  RemoteMemory(std::shared_ptr<Session> session, std::uint32_t domain) noexcept
      : session_{std::move(session)}, domain_{domain} {}

  /// The stores of this host's ranks.
  std::vector<std::shared_ptr<Segment>> stores;

  Point start(const Plan& plan, const Call& call) override {
    const auto promise = make_ref<Promise>(session_->runtime(), false, plan.moves().size());
    std::list<RequestBatch> batches;
    for (const Move& move : plan.moves()) {
      batches.push_back(batch_for(move, call));
      batches.back().end = [promise](const Ref<Failure>& failure) { promise->fulfil(failure); };
    }
    session_->services.messenger.post(batches);
    return promise->end();
  }

  StartedAtomic start(const AreaOffset& word, const AtomicOp& op, const Call& call) override {
    const Envelope request{Kind::atomic, domain_, word, {static_cast<std::uint64_t>(op.kind), op.operand, op.expected}};
    return ask_for_value(*session_, word.area.process, request, call);
  }

 private:
  using Kind = Envelope::Kind;

  /// A request for each part of a row. In a scatter some moves may lie within this process; those are done as their
  /// requests, which are empty and go to this rank, are written.
  RequestBatch batch_for(const Move& move, const Call& call) const {
    CopyLists& copy_lists = session_->services.copy_lists;
    const std::size_t most = session_->services.messenger.data_bytes();
    const std::size_t parts = divide_up(move.shape.to.width, most);
    const auto piece = [=](const Location& place, const Box& box, std::size_t index) {
      const std::size_t x = index % parts * most;
      return place.part(index / parts * box.row_pitch + x, std::min(most, box.width - x));
    };
    const bool put = move.to.transport != nullptr;
    const bool get = move.from.transport != nullptr;
    const auto write = [=, &copy_lists](std::size_t index, Envelope& request, Data room) {
      const Location to = piece(move.to, move.shape.to, index);
      const Location from = piece(move.from, move.shape.from, index);
      request.at = (put ? to : from).remote;
      request.values = {to.bytes};
      if (!get) {
        move_now(copy_lists, put ? Location{room.data(), to.bytes} : to, from, call);
      }
      return put ? to.bytes : 0;
    };
    const auto read = [=, &copy_lists](std::size_t index, const Envelope& /*answer*/, Data data) {
      if (get) {
        move_now(copy_lists, piece(move.to, move.shape.to, index), {data.data(), data.size()}, call);
      }
    };
    const std::size_t rank = put || get ? (put ? move.to : move.from).remote.area.process : session_->fabric->rank();
    const Kind kind = put ? Kind::put : get ? Kind::get : Kind::nothing;
    return {rank, call, {kind, domain_}, move.shape.to.height * parts, write, read};
  }

  const std::shared_ptr<Session> session_;
  const std::uint32_t domain_;
};

/// What another rank has shared.
struct RemoteObject {
  std::shared_ptr<Session> session;
  std::size_t rank;
  std::uint64_t id;
};

/// Updates are sent in order, and not waited for.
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
    session->services.messenger.tell(rank, call_,
                                     {Envelope::Kind::update, id, {}, {static_cast<std::uint64_t>(change), operand}});
  }

  void fail(const Ref<Failure>& failure) noexcept override {
    session->services.messenger.tell(rank, call_, {Envelope::Kind::fail, id}, failure->exception());
  }

  Point when(const Condition& condition) override {
    const auto test = static_cast<std::uint64_t>(condition.test);
    return session->services.ask(rank, {Envelope::Kind::watch, id, {}, {test, condition.operand, condition.mask}},
                                 call_);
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
    return session->services.ask(rank, {Envelope::Kind::deliver, id, Access::state(payload.address), values}, call,
                                 refused);
  }
};

}  // namespace hetero::detail
