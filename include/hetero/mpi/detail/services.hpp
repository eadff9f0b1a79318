// What this rank does for the others: transfers, atomics, counters and receives.
#pragma once

#include <atomic>
#include <cstdint>
#include <hetero/detail/base/shared_map.hpp>
#include <hetero/dma/detail/domain_state.hpp>
#include <hetero/dpa/detail/connection_end.hpp>
#include <hetero/mpi/detail/messenger.hpp>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

namespace hetero::detail {

/// A counter, or the receiving side of a connection, that other ranks may use for as long as the communicator lives.
struct SharedObject {
  Ref<CounterOwner> counter = {};
  Ref<Inbox> inbox = {};
  Ref<WorkQueue> arrivals = {};
  /// Of the connection.
  std::uint64_t domain = 0;
};

class Services final : public Messenger {
 public:
  explicit Services(Fabric& ranks) : Messenger{ranks} {}

  ~Services() {
    for (Watch& watch : watches_) {
      watch.point.timeline->unsubscribe(watch);
    }
  }

  void add(const std::shared_ptr<DomainState>& domain) {
    const std::lock_guard lock{mutex_};
    std::erase_if(domains_, [](const auto& entry) { return entry.second.expired(); });
    domains_[domain->space.serial()] = domain;
  }

  /// Returns the number by which requests name it.
  std::uint64_t add(const SharedObject& object) {
    const std::lock_guard lock{mutex_};
    const std::uint64_t id = object.counter ? address_of(object.counter.get()) : address_of(object.inbox.get());
    return shared_.emplace(id, object).first->first;
  }

  std::shared_ptr<DomainState> find_domain(std::uint64_t serial) const {
    const std::lock_guard lock{mutex_};
    const auto entry = domains_.find(serial);
    return entry != domains_.end() ? entry->second.lock() : nullptr;
  }

  std::shared_ptr<DomainState> domain(std::uint64_t serial, const Call& call) const {
    std::shared_ptr<DomainState> found = find_domain(serial);
    if (!found) {
      call.fail(Errc::invalid_state, "rank ", fabric.rank,
                " has no such domain in this communicator, or has destroyed it");
    }
    return found;
  }

  /// Whether some wait here may depend on another rank's being alive.
  bool depends_on_peers() const noexcept {
    const std::lock_guard lock{mutex_};
    return has_requests() || !shared_.empty();
  }

  /// On the communicator's thread. Settles the watches whose condition has been met.
  void report_watches() noexcept {
    while (any_fired_.load()) {
      std::unique_lock lock{fired_lock_};
      Watch& watch = *static_cast<Watch*>(fired_.front());
      fired_.erase(watch);
      any_fired_.store(!fired_.empty());
      lock.unlock();
      watch.point.timeline->unsubscribe(watch);
      watch.point.acknowledge();  // the asker's next request acts as the host
      settle(watch.rank, watch.request, watch.point.failure(), false);
      watches_.erase(watch.place);
    }
  }

  /// On the communicator's thread. After a failure no peer will update the shared counters, or send to the shared
  /// connections, any more.
  void abort_if_failed() noexcept {
    if (const Ref<Failure> failure = fabric.failure(); failure && !std::exchange(aborted_, true)) {
      for_each_unlocked(shared_, mutex_, [&](const auto& entry) {
        if (const SharedObject& object = entry.second; object.counter) {
          object.counter->counter().fail(failure);
        } else if (object.inbox->completions) {
          object.inbox->completions->abort(failure, false);
        }
      });
    }
  }

 private:
  struct Watch final : Continuation, ListNode {
    Watch(Services& owner, Point awaited, std::size_t asker, std::uint64_t id) noexcept
        : services{&owner}, point{std::move(awaited)}, rank{asker}, request{id} {}

    void fire() noexcept override {
      std::unique_lock lock{services->fired_lock_};
      services->fired_.push_back(*this);
      services->any_fired_.store(true);
      lock.unlock();
      services->fabric.wake();
    }

    Services* services;
    Point point;
    std::size_t rank;
    std::uint64_t request;
    std::list<Watch>::iterator place;
  };

  /// Entries never go, so the result lasts.
  const SharedObject& shared(const Envelope& request) const {
    const std::lock_guard lock{mutex_};
    const auto entry = shared_.find(request.object);
    if (entry == shared_.end() || !entry->second.counter != (request.kind == Kind::deliver)) {
      fabric.call.fail(Errc::invalid_argument, "nothing was shared as ", Hex{request.object});
    }
    return entry->second;
  }

  void settle(std::size_t rank, std::uint64_t request, const Ref<Failure>& failure, bool refused) noexcept {
    tell({.rank = rank,
          .call = fabric.call,
          .envelope = {Kind::settle, request, {}, {refused ? 1U : 0U}},
          .error = failure ? failure->report() : nullptr});
  }

  std::size_t serve(std::size_t rank, const Envelope& request, Data in, Envelope& answer, Data out) override {
    const auto& values = request.values;
    const auto counter = [&]() -> CounterState& { return shared(request).counter->counter(); };
    switch (request.kind) {
      case Kind::put:
        transfer(request, in, Use::write);
        break;
      case Kind::get:
        transfer(request, out.first(values[0]), Use::read);
        return values[0];
      case Kind::atomic:
        answer.values[0] = atomic(request);
        break;
      case Kind::read:
        answer.values[0] = counter().poll(fabric.call);
        break;
      case Kind::update:
        counter().update(static_cast<Change>(values[0]), values[1]);
        break;
      case Kind::fail:
        counter().fail(fabric.failure_from(read_error(in), fabric.call));
        break;
      case Kind::watch:
        watch(rank, request.id, counter().when({static_cast<Condition::Test>(values[0]), values[1], values[2]}));
        break;
      case Kind::deliver:
        deliver(rank, request);
        break;
      case Kind::settle:
        take_settlement(rank, request, in);
        break;
      default:
        break;
    }
    return 0;
  }

  /// A rank may have imported its own mapping, which must not lead back here once that has gone.
  Location own(Location place) const {
    if (place.transport != nullptr) {
      fabric.call.fail(Errc::out_of_range, "offset ", place.remote.offset, " is in a mapping that has been unmapped");
    }
    return place;
  }

  void transfer(const Envelope& request, Data data, Use use) {
    const std::shared_ptr<DomainState> owner = domain(request.object, fabric.call);
    std::unique_lock mapping_stays{owner->remote_access};
    const Location here = own(owner->space.resolve(request.at, data.size(), use, fabric.call));
    if (here.on_device()) {
      mapping_stays.unlock();
    }
    check_access(here, use, fabric.runtime(), fabric.call);
    const Location slot{data.data(), data.size()};
    fabric.device->copy(use == Use::write ? here : slot, use == Use::write ? slot : here, fabric.call);
  }

  std::uint64_t atomic(const Envelope& request) {
    const std::shared_ptr<DomainState> owner = domain(request.object, fabric.call);
    const AtomicOp op{static_cast<AtomicOp::Kind>(request.values[0]), request.values[1], request.values[2]};
    std::unique_lock mapping_stays{owner->remote_access};
    const StartedAtomic started = owner->start_atomic(own(owner->word_at(request.at, fabric.call)), op, fabric.call);
    mapping_stays.unlock();
    await_own(started.end);
    return *started.old;
  }

  void watch(std::size_t rank, std::uint64_t request, Point point) {
    if (!point.timeline) {
      settle(rank, request, {}, false);
      return;
    }
    const auto entry = watches_.emplace(watches_.end(), *this, std::move(point), rank, request);
    entry->place = entry;
    if (!entry->point.timeline->subscribe(*entry, entry->point.position)) {
      entry->fire();
    }
  }

  /// The payload stays with the sender, and is fetched once a receive is there for it.
  void deliver(std::size_t rank, const Envelope& request) {
    const SharedObject& receiver = shared(request);
    const auto& [type, bytes, immediate, payload_bytes] = request.values;
    Work work{fabric.call};
    work.payload = {.bytes = payload_bytes,
                    .transport = domain(receiver.domain, fabric.call)->transport.get(),
                    .remote = request.at};
    work.arrival.type = static_cast<dpa::CompletionType>(type);
    work.arrival.bytes = bytes;
    work.on_end = [this, rank, id = request.id](const Ref<Failure>& failure, bool refused) {
      settle(rank, id, failure, refused);
    };
    if (work.arrival.type != dpa::CompletionType::receive_send) {
      work.arrival.immediate = static_cast<std::uint32_t>(immediate);
    }
    try {
      work.address_to(receiver.inbox);
      receiver.arrivals->post(std::move(work));
    } catch (const std::bad_alloc&) {
      throw;
    } catch (...) {
      fabric.call.fail(Errc::peer_lost, "the other end, with the user data ", receiver.inbox->id,
                       ", has been destroyed or has failed");
    }
  }

  // Only the communicator's thread uses these two.
  bool aborted_ = false;
  std::list<Watch> watches_;

  SpinLock fired_lock_;  // guards the next, and changes to the one after
  IntrusiveList<ListNode> fired_;
  std::atomic<bool> any_fired_{false};

  mutable std::mutex mutex_;  // guards the rest
  std::map<std::uint64_t, std::weak_ptr<DomainState>> domains_;
  std::map<std::uint64_t, SharedObject> shared_;
};

}  // namespace hetero::detail
