// The state behind an Endpoint: its transfers in flight, and the order among them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/core/activity.hpp>
#include <hetero/core/ledger.hpp>
#include <hetero/core/work_options.hpp>
#include <hetero/dma/domain_state.hpp>
#include <hetero/dma/lanes.hpp>
#include <hetero/dma/plan.hpp>
#include <memory>
#include <optional>
#include <utility>

namespace hetero::detail {

class EndpointState : Immovable {
 public:
  /// Cancels the transfers that wait for a counter, and waits for the rest.
  struct Close {
    void operator()(EndpointState* endpoint) const noexcept {
      if (!endpoint->runtime_.process.forked()) {
        const std::shared_ptr<DeviceState> outlasts_deferred_waits = endpoint->domain_->home;
        endpoint->runtime_.finish_or_defer([endpoint](Clock::duration patience) {
          return endpoint->ledger_->try_close(patience) && (delete endpoint, true);
        });
      }
    }
  };

  explicit EndpointState(std::shared_ptr<DomainState> domain)
      : domain_{std::move(domain)},
        runtime_{domain_->runtime()},
        ledger_{make_ref<Ledger>(Ref{&runtime_})},
        lanes_{domain_->home} {}

  const Runtime& runtime() const noexcept { return runtime_; }

  /// The far side of the common case, a small transfer to a store that can be done at once and is valid; else null.
  std::byte* direct(const AreaOffset& at, const Operand& near) const noexcept {
    const AddressSpace::Area* store = domain_->space.store_of(at);
    if (store == nullptr || fence_.timeline || runtime_.observer != nullptr || near.bytes - 1 >= Stream::small_bytes ||
        !store->place.on_host() || at.offset > store->place.bytes || near.bytes > store->place.bytes - at.offset) {
      return nullptr;
    }
    if (near.block != nullptr &&
        (near.block->kind == MemoryKind::device || &near.block->pool->runtime() != &runtime_)) {
      return nullptr;
    }
    std::byte* far = store->place.data + at.offset;
    return intersect(far, near.bytes, near.data, near.bytes) ? nullptr : far;
  }

  template <FarSide Far>
  [[gnu::noinline]] Plan plan(const Far& far, const Operand& near, Use use, const Call& call) const {
    return Planning{domain_->space, domain_->hold(near, call), use, call}.plan(far);
  }

  void run(const Plan& plan, const Call& call) {
    if (!plan.host_only()) {
      refuse_wait_inside_work(call);
    }
    pass_fence(call);
    if (WorkScope::active()) {
      plan.announce(runtime_, call);
      plan.run_here();
    } else {
      finish(lanes_.start(plan, call));
    }
  }

  Point post(Plan plan, const WorkOptions& options, const Call& call) {
    const Point& after = Access::state(options.after, call);
    const Update& then = Access::state(options.then, call);
    if (!fence_.note && fence_.reached() && !fence_.failure()) {
      fence_ = {};
    }
    if (runtime_.observer == nullptr && Lanes::caller_does(plan) && !fence_.timeline && after.reached() &&
        !after.failure()) {
      after.acknowledge();
      plan.run_here();
      then.settle({});
      return {};
    }
    const auto transfer = make_ref<Transfer>(*this, std::move(plan), after, then, call);
    transfer->number = ledger_->add(transfer);
    transfer->drive();
    return transfer->end();
  }

  std::uint64_t atomic(const AreaOffset& at, const AtomicOp& op, const Call& call) {
    const Place word = domain_->word_at(at, call);
    if (!word.on_host()) {
      refuse_wait_inside_work(call);
    }
    pass_fence(call);
    if (word.on_host()) {
      announce(word, Use::write, runtime_, call);
      return op.apply(word.data);
    }
    const StartedAtomic started = domain_->start_atomic(word, op, call);
    finish(started.end);
    return *started.old;
  }

  void fence() noexcept { fence_ = ledger_->end(); }

  void quiet(const Call& call) {
    if (!ledger_->end().reached()) {
      refuse_wait_inside_work(call);
    }
    fence_ = {};
    ledger_->synchronize(call);
  }

 private:
  /// Waits for the fence, then for `after`, then for its bytes. So one that waits for a counter delays no other.
  class Transfer final : public Activity {
   public:
    Transfer(EndpointState& endpoint, Plan plan, Point after, Update then, const Call& call)
        : Activity{Ref{&endpoint.runtime_}, call},
          endpoint_{endpoint},
          ledger_{endpoint.ledger_},
          plan_{std::move(plan)},
          fence_{endpoint.fence_},
          after_{std::move(after)},
          then_{std::move(then)} {
      if (Observer* observer = runtime().observer) [[unlikely]] {
        const Mover mover = plan_.transport() != nullptr ? Mover::host : Mover::device;
        describe(observer->posted(plan_.touches(), mover, {fence_.edge(runtime()), after_.edge(runtime())}, call));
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
          if (note()) [[unlikely]] {
            runtime().observer->began(*note());
          }
          return endpoint_.lanes_.start_described(plan_, call());
        default:
          return std::nullopt;
      }
    }

    void conclude(const Ref<Failure>& failure) noexcept override {
      plan_ = {};
      fence_ = after_ = {};
      std::exchange(then_, {}).settle(failure, runtime(), note().get());
    }

    // The endpoint may be gone as soon as the ledger has heard.
    void concluded() noexcept override { std::exchange(ledger_, {})->finish(number, failure_at(1)); }

    FailureHandler failure_handler() const override { return endpoint_.domain_->home->context->on_failure(); }

    EndpointState& endpoint_;
    Ref<Ledger> ledger_;
    Plan plan_;
    Point fence_;
    Point after_;
    Update then_;
    int stage_ = 0;
  };

  /// Work that has started may touch the caller's memory, so only a wait for the fence has a `call` to give up with.
  static void finish(const Point& point, const Call* call = nullptr) {
    if (point.timeline) {
      call != nullptr ? await(point, never, *call) : point.timeline->wait(point.position);
      point.rethrow_failure();
    }
  }

  void pass_fence(const Call& call) {
    if (!fence_.reached()) {
      ledger_->catch_up();
    }
    finish(fence_, &call);
    fence_ = {};
  }

  const std::shared_ptr<DomainState> domain_;
  Runtime& runtime_;
  const Ref<Ledger> ledger_;
  Lanes lanes_;
  Point fence_;
};

}  // namespace hetero::detail
