// The transfers that an endpoint has in flight.
#pragma once

#include <hetero/detail/list/activity_set.hpp>
#include <hetero/detail/list/counter_state.hpp>
#include <hetero/dma/detail/domain_state.hpp>
#include <optional>

namespace hetero::detail {

/// The state behind an Endpoint: its transfers in flight, and the order among them.
struct EndpointState final : Closable {
  explicit EndpointState(std::shared_ptr<DomainState> owner) : domain{std::move(owner)} {}

  /// Cancels the transfers that wait for a counter, waits for the rest, and deletes `endpoint`.
  static void close(EndpointState* endpoint) noexcept {
    if (!endpoint->runtime.process.forked()) {
      const std::shared_ptr<DeviceState> keeps_manager = endpoint->domain->home;
      endpoint->runtime.finish_or_defer(*endpoint, nullptr, true);
    }
  }

  bool attempt_close(Clock::duration timeout) noexcept override {
    const bool closed = transfers->try_close(timeout);
    if (closed) {
      delete this;
    }
    return closed;
  }

  /// Whether the caller is a kernel of the checked backend, whose device can do nothing else meanwhile.
  bool inside_device() const noexcept { return runtime.scheduler != nullptr && runtime.scheduler->on_own_thread(); }

  /// Comes before a blocking call, which goes through `transport` unless that is null.
  void pass_fence(const Transport* transport, const Call& call) {
    if (transport != nullptr && (transport->needs_caller() || inside_device())) {
      refuse_wait_inside_work(call);
    }
    if (!fence.reached()) {
      transfers->catch_up();
    }
    await(fence, never, call);
    fence.rethrow_failure();
    fence = {};
  }

  const std::shared_ptr<DomainState> domain;
  Runtime& runtime = domain->runtime();
  const Ref<ActivitySet> transfers = make_ref<ActivitySet>(Ref{&runtime});
  CopyLists copy_lists{domain->home};
  Point fence;
};

/// Waits for the fence, then for `after`, then for its bytes. So one that waits for a counter delays no other.
class Transfer final : public Activity {
 public:
  Transfer(EndpointState& endpoint, Plan plan, Point after, Update then, const Call& call)
      : Activity{Ref{&endpoint.runtime}, call},
        copy_lists_{&endpoint.copy_lists},
        transfers_{endpoint.transfers},
        plan_{std::move(plan)},
        fence_{endpoint.fence},
        after_{std::move(after)},
        then_{std::move(then)} {
    for (const Move& move : plan_.moves()) {
      if (move.to.transport == nullptr) {
        written_.take(*endpoint.domain->home, move.to.data, move.to.bytes, move.to.block.get());
      }
    }
    if (const Probe& host = runtime().host) [[unlikely]] {
      const Agent agent = plan_.transport() != nullptr ? Agent::host : Agent::device;
      describe(host.post(plan_.accesses(), agent, fence_.edge(), after_.edge(), call));
    }
  }

  /// In its endpoint's `transfers`.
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
        return copy_lists_->start_described(plan_, call());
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

  CopyLists* copy_lists_;
  Ref<ActivitySet> transfers_;
  Plan plan_;
  Point fence_;
  Point after_;
  Update then_;
  PendingWrites::Hold written_;
  int stage_ = 0;
};

}  // namespace hetero::detail
