// The state behind a Connection.
#pragma once

#include <atomic>
#include <hetero/dpa/connection.hpp>
#include <hetero/dpa/detail/work_queue.hpp>
#include <memory>
#include <mutex>
#include <utility>

namespace hetero::detail {

struct ConnectionEnd {
  /// Posts `work` so that it also takes one of the other end's receives, whose completion is `arrival`.
  void post_with_arrival(Work work, const CompletionRecord& arrival) const {
    const Call call = work.call;
    work.arrival = arrival;
    if (!remote) {
      work.address_to(peer_inbox);
    } else if (work.payload.transport != nullptr) {
      call.fail(Errc::unsupported, "the ", work.payload.bytes, " bytes to send are in another process");
    } else {
      work.remote = remote;
      work.mapped_payload = Access::make<dma::Mapping>(home.domain, work.payload, Use::read, call);
    }
    post(std::move(work));
  }

  void post(Work work) const { queue.get(work.call).post(std::move(work)); }

  Location own(const dma::Extent& extent, Use use, const Call& call) const {
    return location_of(*home.domain, extent, use, call);
  }

  Work writing(const dma::Extent& to, const dma::Extent& from, dpa::Submit submit, const Call& call) const {
    return {.call = call, .submit = submit, .plan = plan_copy(*peer_domain, to, *home.domain, from, call)};
  }

  ContextBinding home;
  std::mutex connecting;
  std::atomic<bool> connected{false};  // publishes the next three
  std::shared_ptr<DomainState> peer_domain;
  Ref<Inbox> peer_inbox;
  std::shared_ptr<const RemoteEnd> remote;
  Handle<Inbox> inbox;
  /// Does here what an end in another process sends.
  Handle<WorkQueue> arrivals;
  Handle<WorkQueue> queue;
};

}  // namespace hetero::detail
