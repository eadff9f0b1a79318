// What stands here for another rank's memory, counter or connection.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <hetero/dma/detail/plan.hpp>
#include <hetero/dma/detail/transport.hpp>
#include <hetero/dpa/detail/work.hpp>
#include <hetero/mpi/detail/session.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace hetero::detail {

/// One request, and the first value of its answer.
inline StartedAtomic ask_for_value(Session& session, std::size_t rank, const Envelope& request, const Call& call) {
  const auto promise = make_ref<Promise>(session.fabric.runtime(), false);
  const auto value = std::make_shared<std::uint64_t>();
  session.services.messenger.post(
      {.rank = rank,
       .call = call,
       .write = [request](std::size_t /*index*/, Envelope& envelope,
                          Data /*room*/) { return envelope = request, std::size_t{0}; },
       .read = [value](std::size_t /*index*/, const Envelope& answer, Data /*data*/) { *value = answer.values[0]; },
       .end = [promise](const Ref<Failure>& failure) { promise->fulfil(failure); }});
  return {promise->end(), value};
}

class RemoteMemory final : public Transport {
 public:
  RemoteMemory(std::shared_ptr<Session> session, std::uint32_t domain) noexcept
      : session_{std::move(session)}, domain_{domain} {}

  const Session& session() const noexcept { return *session_; }

  /// The stores of this host's ranks.
  std::vector<std::shared_ptr<Segment>> stores;

  Point start(const Plan& plan, const Call& call) override {
    const auto countdown =
        std::make_shared<Countdown>(Countdown{plan.moves().size(), make_ref<Promise>(session_->fabric.runtime(), false)});
    for (const Move& move : plan.moves()) {
      RequestBatch batch = batch_for(move, call);
      batch.end = [countdown](const Ref<Failure>& failure) {
        countdown->failure = countdown->failure ? countdown->failure : failure;
        if (--countdown->moves_left == 0) {
          countdown->promise->fulfil(countdown->failure);
        }
      };
      session_->services.messenger.post(std::move(batch));
    }
    return countdown->promise->end();
  }

  StartedAtomic start(const AreaOffset& word, const AtomicOp& op, const Call& call) override {
    const Envelope request{
        Envelope::Kind::atomic, domain_, word, {static_cast<std::uint64_t>(op.kind), op.operand, op.expected}};
    return ask_for_value(*session_, word.area.process, request, call);
  }

 private:
  struct Countdown {
    std::size_t moves_left;
    Ref<Promise> promise;
    Ref<Failure> failure = {};
  };

  /// A request for each part of a row. In a scatter some moves may lie within this process; those are done as their
  /// requests, which are empty and go to this rank, are written.
  RequestBatch batch_for(const Move& move, const Call& call) const {
    CopyLists& copy_lists = session_->services.copy_lists;
    const std::size_t most = session_->services.messenger.data_bytes();
    const std::size_t parts = divide_up(move.width, most);
    const auto piece = [=](const Location& place, std::size_t pitch, std::size_t index) {
      const std::size_t x = index % parts * most;
      return place.part(index / parts * pitch + x, std::min(most, move.width - x));
    };
    const bool put = move.to.transport != nullptr;
    const bool get = move.from.transport != nullptr;
    const std::size_t rank = put   ? move.to.remote.area.process
                             : get ? move.from.remote.area.process
                                   : session_->fabric.rank();
    const auto write = [=, &copy_lists, domain = domain_](std::size_t index, Envelope& request, Data room) {
      const Location to = piece(move.to, move.to_pitch, index);
      const Location from = piece(move.from, move.from_pitch, index);
      request = {put   ? Envelope::Kind::put
                 : get ? Envelope::Kind::get
                       : Envelope::Kind::nothing,
                 domain,
                 (put ? to : from).remote,
                 {to.bytes}};
      if (!get) {
        move_now(copy_lists, put ? Location{room.data(), to.bytes} : to, from, call);
      }
      return put ? to.bytes : 0;
    };
    const auto read = [=, &copy_lists](std::size_t index, const Envelope& /*answer*/, Data data) {
      if (get) {
        move_now(copy_lists, piece(move.to, move.to_pitch, index), {data.data(), data.size()}, call);
      }
    };
    return {.rank = rank, .call = call, .requests = move.rows * parts, .write = write, .read = read};
  }

  const std::shared_ptr<Session> session_;
  const std::uint32_t domain_;
};

/// Updates are sent in order, and not waited for.
class RemoteCounter final : public CounterState {
 public:
  RemoteCounter(std::shared_ptr<Session> session, std::size_t rank, std::uint64_t id, const Call& call)
      : CounterState{Ref{&session->fabric.runtime()}, 0, call.site},
        session_{std::move(session)},
        rank_{rank},
        id_{id},
        call_{call} {}

  std::uint64_t value(const Call& call) const override {
    refuse_wait_inside_work(call);
    const StartedAtomic asked = ask_for_value(*session_, rank_, {Envelope::Kind::read, id_}, call);
    await(asked.end, never, call);
    asked.end.rethrow_failure();
    return *asked.old;
  }

  void update(Change change, std::uint64_t operand, ToolData* author) noexcept override {
    if (author != nullptr) {
      runtime().observer->seen(*author);  // the order leaves its sight, so the host has to carry it
    }
    tell([=, id = id_](std::size_t /*index*/, Envelope& request, Data /*room*/) {
      request = {.kind = Envelope::Kind::update, .object = id, .values = {static_cast<std::uint64_t>(change), operand}};
      return std::size_t{0};
    });
  }

  void fail(const Ref<Failure>& failure) noexcept override {
    tell([error = WireError::of(failure->exception()), id = id_](std::size_t /*index*/, Envelope& request, Data room) {
      request = {Envelope::Kind::fail, id};
      return write_error(room, error);
    });
  }

  Point when(const Condition& condition) override {
    return session_->services.ask(
        {rank_, call_, make_ref<Promise>(runtime(), true)},
        {.kind = Envelope::Kind::watch,
         .object = id_,
         .values = {static_cast<std::uint64_t>(condition.test), condition.operand, condition.mask}});
  }

 private:
  void tell(decltype(RequestBatch::write) write) const {
    session_->services.messenger.post({.rank = rank_, .call = call_, .write = std::move(write)});
  }

  const std::shared_ptr<Session> session_;
  const std::size_t rank_;
  const std::uint64_t id_;
  const Call call_;
};

class RemoteConnection final : public RemoteEnd {
 public:
  RemoteConnection(std::shared_ptr<Session> session, std::size_t rank, std::uint64_t id) noexcept
      : session_{std::move(session)}, rank_{rank}, id_{id} {}

  Point deliver(const CompletionRecord& arrival, const dma::Extent& payload, const std::shared_ptr<bool>& refused,
                const Call& call) const override {
    const Envelope request{
        Envelope::Kind::deliver,
        id_,
        Access::state(payload.address),
        {static_cast<std::uint64_t>(arrival.type), arrival.bytes, arrival.immediate.value_or(0), payload.bytes}};
    return session_->services.ask({rank_, call, make_ref<Promise>(session_->fabric.runtime(), true), refused}, request);
  }

 private:
  const std::shared_ptr<Session> session_;
  const std::size_t rank_;
  const std::uint64_t id_;
};

}  // namespace hetero::detail
