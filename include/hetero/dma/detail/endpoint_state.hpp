// The state behind an Endpoint: its transfers in flight, and the order among them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/core/work_options.hpp>
#include <hetero/detail/list/activity_set.hpp>
#include <hetero/detail/list/counter_state.hpp>
#include <hetero/dma/detail/domain_state.hpp>
#include <memory>
#include <optional>
#include <utility>

namespace hetero::detail {

class EndpointState final : Immovable, private Closable {
 public:
  /// Cancels the transfers that wait for a counter, and waits for the rest.
  static void close(EndpointState* endpoint) noexcept {
    if (!endpoint->runtime_.process.forked()) {
      const std::shared_ptr<DeviceState> keeps_manager = endpoint->domain_->home;
      endpoint->runtime_.finish_or_defer(*endpoint, nullptr, true);
    }
  }

  explicit EndpointState(std::shared_ptr<DomainState> domain)
      : domain_{std::move(domain)},
        runtime_{domain_->runtime()},
        transfers_{make_ref<ActivitySet>(Ref{&runtime_})},
        copy_lists_{domain_->home} {}

  const Runtime& runtime() const noexcept { return runtime_; }

  /// The remote side of the common case, a small transfer to a store that can be done at once and is valid; else null.
  std::byte* direct(const AreaOffset& at, const Operand& local) const noexcept {
    const AddressSpace::Area* store = domain_->space.store_of(at);
    if (store == nullptr || fence_.timeline || runtime_.host || local.bytes - 1 >= ListState::small_bytes ||
        !store->place.on_host() || at.offset > store->place.bytes || local.bytes > store->place.bytes - at.offset) {
      return nullptr;
    }
    if (local.block != nullptr &&
        (local.block->kind == MemoryKind::device || &local.block->pool->runtime() != &runtime_)) {
      return nullptr;
    }
    std::byte* remote = store->place.data + at.offset;
    return intersect(remote, local.bytes, local.data, local.bytes) ? nullptr : remote;
  }

  [[gnu::noinline]] Plan plan(const RemoteRange& remote, const Operand& local, Use use, const Call& call) const {
    return plan_transfer(domain_->space, remote, domain_->hold(local, call), use, call);
  }

  void run(const Plan& plan, const Call& call) {
    if (!plan.host_only()) {
      refuse_wait_inside_work(call);
    }
    pass_fence(call);
    if (WorkScope::active()) {
      plan.check_access(runtime_, call);
      plan.run_here();
    } else {
      finish(copy_lists_.start(plan, call));
    }
  }

  Point post(Plan plan, const WorkOptions& options, const Call& call) {
    const Point& after = Access::state(options.after, call);
    const Update& then = Access::state(options.then, call);
    if (!fence_.probe && fence_.reached() && !fence_.failure()) {
      fence_ = {};
    }
    if (!runtime_.host && CopyLists::caller_does(plan) && !fence_.timeline && after.reached() && !after.failure()) {
      after.acknowledge();
      plan.run_here();
      then.settle({});
      return {};
    }
    const auto transfer = make_ref<Transfer>(*this, std::move(plan), after, then, call);
    transfer->number = transfers_->add(transfer);
    transfer->drive();
    return transfer->end();
  }

  std::uint64_t atomic(const dma::EffectiveAddress& address, const AtomicOp& op, const Call& call) {
    const Location word = domain_->word_at(Access::state(address), call);
    if (!word.on_host()) {
      refuse_wait_inside_work(call);
    }
    pass_fence(call);
    if (word.on_host()) {
      check_access(word, Use::write, runtime_, call);
      return op.apply(word.data);
    }
    const StartedAtomic started = domain_->start_atomic(word, op, call);
    finish(started.end);
    return *started.old;
  }

  void fence() noexcept { fence_ = transfers_->end(); }

  void quiet(const Call& call) {
    if (!transfers_->end().reached()) {
      refuse_wait_inside_work(call);
    }
    fence_ = {};
    transfers_->synchronize(call);
  }

 private:
  /// Waits for the fence, then for `after`, then for its bytes. So one that waits for a counter delays no other.
  class Transfer final : public Activity {
   public:
    Transfer(EndpointState& endpoint, Plan plan, Point after, Update then, const Call& call)
        : Activity{Ref{&endpoint.runtime_}, call},
          endpoint_{endpoint},
          transfers_{endpoint.transfers_},
          plan_{std::move(plan)},
          fence_{endpoint.fence_},
          after_{std::move(after)},
          then_{std::move(then)} {
      for (const Move& move : plan_.moves()) {
        if (move.to.transport == nullptr) {
          written_.take(*endpoint.domain_->home, move.to.data, move.to.bytes, move.to.block.get());
        }
      }
      if (const Probe& host = runtime().host) [[unlikely]] {
        const Agent agent = plan_.transport() != nullptr ? Agent::host : Agent::device;
        describe(host.post(plan_.accesses(), agent, fence_.edge(), after_.edge(), call));
      }
    }

    Position number = 0;

   private:
    std::optional<Point> proceed() override {
      switch (stage_++) {
        case 0:
          return fence_;
        case 1:
          return after_;
        case 2:
          if (plan_.transport() != nullptr) {
            fence_.acknowledge();  // the other process will learn of these, and its requests act as the host
            after_.acknowledge();
          }
          probe().begin();
          return endpoint_.copy_lists_.start_described(plan_, call());
        default:
          return std::nullopt;
      }
    }

    void complete(const Ref<Failure>& failure) noexcept override {
      written_.release();
      plan_ = {};
      fence_ = after_ = {};
      std::exchange(then_, {}).settle(failure, probe());
    }

    // The endpoint may be gone as soon as its set has heard.
    void after_completion() noexcept override { std::exchange(transfers_, {})->finish(number, failure_at(1)); }

    EndpointState& endpoint_;
    Ref<ActivitySet> transfers_;
    Plan plan_;
    Point fence_;
    Point after_;
    Update then_;
    PendingWrites::Hold written_;
    int stage_ = 0;
  };

  bool attempt_close(Clock::duration timeout) noexcept override {
    return transfers_->try_close(timeout) && (delete this, true);
  }

  /// Work that has started may touch the caller's memory, so only a wait for the fence has a `call` to give up with.
  static void finish(const Point& point, const Call* call = nullptr) {
    if (point.timeline) {
      call != nullptr ? await(point, never, *call) : point.timeline->wait(point.position);
      point.rethrow_failure();
    }
  }

  void pass_fence(const Call& call) {
    if (!fence_.reached()) {
      transfers_->catch_up();
    }
    finish(fence_, &call);
    fence_ = {};
  }

  const std::shared_ptr<DomainState> domain_;
  Runtime& runtime_;
  const Ref<ActivitySet> transfers_;
  CopyLists copy_lists_;
  Point fence_;
};

}  // namespace hetero::detail
