// The state behind an Endpoint: its transfers in flight, and the order among them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/detail/list/activity.hpp>
#include <hetero/detail/list/activity_set.hpp>
#include <hetero/core/work_options.hpp>
#include <hetero/dma/detail/domain_state.hpp>
#include <hetero/dma/detail/copy_lists.hpp>
#include <hetero/dma/detail/plan.hpp>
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
        const std::shared_ptr<DeviceState> keeps_manager = endpoint->domain_->home;
        endpoint->runtime_.finish_or_defer([endpoint](Clock::duration timeout) {
          return endpoint->transfers_->try_close(timeout) && (delete endpoint, true);
        });
      }
    }
  };

  explicit EndpointState(std::shared_ptr<DomainState> domain)
      : domain_{std::move(domain)},
        runtime_{domain_->runtime()},
        transfers_{make_ref<ActivitySet>(Ref{&runtime_})},
        copy_lists_{domain_->home} {}

  const Runtime& runtime() const noexcept { return runtime_; }

  /// The far side of the common case, a small transfer to a store that can be done at once and is valid; else null.
  std::byte* direct(const AreaOffset& at, const Operand& local) const noexcept {
    const AddressSpace::Area* store = domain_->space.store_of(at);
    if (store == nullptr || fence_.timeline || runtime_.observer != nullptr || local.bytes - 1 >= ListState::small_bytes ||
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

  template <RemoteSide Remote>
  [[gnu::noinline]] Plan plan(const Remote& remote, const Operand& local, Use use, const Call& call) const {
    return PlanBuilder{domain_->space, domain_->hold(local, call), use, call}.plan(remote);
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
    if (!fence_.note && fence_.reached() && !fence_.failure()) {
      fence_ = {};
    }
    if (runtime_.observer == nullptr && CopyLists::caller_does(plan) && !fence_.timeline && after.reached() &&
        !after.failure()) {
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

  std::uint64_t atomic(const AreaOffset& at, const AtomicOp& op, const Call& call) {
    const Location word = domain_->word_at(at, call);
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
      if (Observer* observer = runtime().observer) [[unlikely]] {
        const Agent agent = plan_.transport() != nullptr ? Agent::host : Agent::device;
        describe(observer->posted(plan_.accesses(), agent, {fence_.edge(runtime()), after_.edge(runtime())}, call));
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
          return endpoint_.copy_lists_.start_described(plan_, call());
        default:
          return std::nullopt;
      }
    }

    void complete(const Ref<Failure>& failure) noexcept override {
      plan_ = {};
      fence_ = after_ = {};
      std::exchange(then_, {}).settle(failure, runtime(), note().get());
    }

    // The endpoint may be gone as soon as the ledger has heard.
    void after_completion() noexcept override { std::exchange(transfers_, {})->finish(number, failure_at(1)); }

    FailureHandler failure_handler() const override { return endpoint_.domain_->home->manager->on_failure(); }

    EndpointState& endpoint_;
    Ref<ActivitySet> transfers_;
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
