// The state behind a Connection.
#pragma once

#include <hetero/dpa/connection.hpp>
#include <hetero/dpa/detail/work_queue.hpp>

namespace hetero::detail {

/// The other end of a connection, in another process.
class RemoteEnd : Immovable {
 public:
  virtual ~RemoteEnd() = default;

  /// Reached once that end has fetched `payload` into a receive, and been given `arrival`. `refused` is set before
  /// then if the receive was too short.
  virtual Point deliver(const CompletionRecord& arrival, const dma::Extent& payload,
                        const std::shared_ptr<bool>& refused, const Call& call) const = 0;
};

struct ConnectionEnd {
  /// Posts `work` so that it also takes one of the other end's receives, which gets `payload` and reports `arrival`.
  void send(Work work, const dma::Extent& payload, const CompletionRecord& arrival) const {
    work.arrival = arrival;
    work.payload = location_of(*home.domain, payload, Use::read, work.call);
    if (!remote) {
      work.address_to(peer_inbox);
    } else if (work.payload.transport != nullptr) {
      work.call.fail(Errc::unsupported, "the ", payload.bytes, " bytes to send are in another process");
    } else {
      // The other process fetches the bytes through a mapping of their own, as the user's may go first.
      auto mapped = Access::make<dma::Mapping>(home.domain, work.payload, Use::read, work.call);
      work.forward = [to = remote, mapped = std::move(mapped)](Work& self) {
        self.refused_remotely = std::make_shared<bool>();
        return to->deliver(self.arrival, {mapped.address(), mapped.size_bytes()}, self.refused_remotely, self.call);
      };
    }
    post(std::move(work));
  }

  void post(Work work) const { queue.get(work.call).post(std::move(work)); }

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
