// What this rank does for the others: transfers, atomics, counters and receives.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/shared_map.hpp>
#include <hetero/dma/detail/domain_state.hpp>
#include <hetero/dpa/detail/connection_end.hpp>
#include <hetero/mpi/detail/messenger.hpp>
#include <hetero/mpi/detail/pattern.hpp>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <utility>

namespace hetero::detail {

/// An event that the communicator's thread finishes, once it has heard of each of its parts.
class Promise final : public Timeline {
 public:
  /// `open_ended` says that it waits for the other program, not just for its thread.
  Promise(Runtime& runtime, bool open_ended, std::size_t parts = 1) noexcept
      : Timeline{runtime}, runtime_{&runtime}, open_ended_{open_ended}, parts_left_{parts} {}

  Point end() noexcept { return {Ref<Timeline>{this}, 1}; }
  bool waits_for_user() const noexcept override { return open_ended_; }

  void fulfil(const Ref<Failure>& failure) noexcept {
    first_failure_ = first_failure_ ? first_failure_ : failure;
    if (--parts_left_ == 0) {
      if (first_failure_) {
        fail_from(1, first_failure_);
      }
      advance(1);
    }
  }

 private:
  Ref<Runtime> runtime_;
  bool open_ended_;
  std::size_t parts_left_;
  Ref<Failure> first_failure_;
};

/// A request that may take long is answered at once, and its outcome follows as a `settle` request of our own.
class Services : Immovable {
 public:
  Services(Fabric& fabric, std::shared_ptr<DeviceState> device)
      : messenger{fabric, [this](auto&&... arguments) { return serve(arguments...); }},
        copy_lists{std::move(device)},
        fabric_{fabric},
        call_{fabric.call()} {}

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

  /// The counter lives as long as the communicator, as a peer may update it.
  std::uint64_t add(const Ref<CounterOwner>& counter) {
    const std::lock_guard lock{mutex_};
    return counters_.emplace(address_of(counter.get()), counter).first->first;
  }

  std::uint64_t add(const ConnectionEnd& end, const Call& call) {
    const std::lock_guard lock{mutex_};
    const Receiver receiver{Ref{&end.inbox.get(call)}, Ref{&end.arrivals.get(call)}, end.home.domain->space.serial()};
    return receivers_.emplace(address_of(receiver.inbox.get()), receiver).first->first;
  }

  std::shared_ptr<DomainState> find_domain(std::uint64_t serial) const {
    return lookup(domains_, serial).value_or(std::weak_ptr<DomainState>{}).lock();
  }

  std::shared_ptr<DomainState> domain(std::uint64_t serial, const Call& call) const {
    std::shared_ptr<DomainState> found = find_domain(serial);
    if (!found) {
      call.fail(Errc::invalid_state, "rank ", fabric_.rank(),
                " has no such domain in this communicator, or has destroyed it");
    }
    return found;
  }

  /// Sends `request`, whose outcome comes later. `refused` is set before then, if a receive was too short.
  Point ask(std::size_t rank, Envelope request, const Call& call, std::shared_ptr<bool> refused = {}) {
    const auto promise = make_ref<Promise>(fabric_.runtime(), true);
    request.promise = address_of(promise.get());
    // It holds the promise, so that no other can take its key meanwhile.
    const auto end = [this, promise](const Ref<Failure>& failure) {
      if (failure) {
        fulfil(address_of(promise.get()), failure, false);
      }
    };
    std::list<RequestBatch> batch;
    batch.push_back({.rank = rank, .call = call, .request = request, .end = end});
    {
      const std::lock_guard lock{mutex_};
      awaited_.emplace(request.promise, Awaited{rank, call, promise, std::move(refused)});
    }
    messenger.post(batch);
    return promise->end();
  }

  /// Whether some wait here may depend on another rank's being alive.
  bool depends_on_peers() const noexcept {
    const std::lock_guard lock{mutex_};
    return !counters_.empty() || !receivers_.empty() || !awaited_.empty();
  }

  /// On the communicator's thread. Returns whether anything moved.
  bool step() noexcept {
    if (watch_fired_.exchange(false)) {
      watches_.remove_if([&](Watch& watch) {
        if (!watch.point.reached()) {
          return false;
        }
        watch.point.timeline->unsubscribe(watch);
        watch.point.acknowledge();  // the asker's next request acts as the host
        settle(watch.rank, watch.promise, watch.point.failure(), false);
        return true;
      });
    }
    return messenger.step();
  }

  /// Fails what waits for a rank that has left; with `failure`, all that waits for any rank.
  void fail_waits(const Ref<Failure>& failure) noexcept {
    for_each_unlocked(awaited_, mutex_, [&](const auto& entry) {
      if (const auto& [key, awaited] = entry; failure || messenger.has_left(awaited.rank)) {
        fulfil(key, failure ? failure : fabric_.failure_from(WireError::peer_left(awaited.rank), awaited.call), false);
      }
    });
  }

  /// After a failure no peer will update the shared counters, or send to the shared connections, any more.
  void abort_if_failed() noexcept {
    const Ref<Failure> failure = fabric_.failure();
    if (!failure || std::exchange(aborted_, true)) {
      return;
    }
    fail_waits(failure);
    for_each_unlocked(counters_, mutex_, [&](const auto& entry) { entry.second->counter().fail(failure); });
    for_each_unlocked(receivers_, mutex_, [&](const auto& entry) {
      if (const Ref<CompletionState>& completions = entry.second.inbox->completions) {
        completions->abort(failure, false);
      }
    });
  }

  Messenger messenger;
  CopyLists copy_lists;

 private:
  using Kind = Envelope::Kind;

  struct Awaited {
    std::size_t rank;
    Call call;
    Ref<Promise> promise;
    std::shared_ptr<bool> refused;
  };

  struct Receiver {
    Ref<Inbox> inbox;
    Ref<WorkQueue> arrivals;
    std::uint64_t domain;
  };

  struct Watch final : Continuation {
    Watch(Services& owner, Point awaited, std::size_t asker, std::uint64_t promised) noexcept
        : services{&owner}, point{std::move(awaited)}, rank{asker}, promise{promised} {}

    void fire() noexcept override {
      services->watch_fired_.store(true);
      services->fabric_.wake();
    }

    Services* services;
    Point point;
    std::size_t rank;
    std::uint64_t promise;
  };

  template <class Value>
  std::optional<Value> lookup(const std::map<std::uint64_t, Value>& map, std::uint64_t key) const {
    const std::lock_guard lock{mutex_};
    const auto entry = map.find(key);
    return entry != map.end() ? std::optional{entry->second} : std::nullopt;
  }

  template <class Value>
  Value shared(const std::map<std::uint64_t, Value>& map, std::uint64_t key) const {
    std::optional<Value> found = lookup(map, key);
    if (!found) {
      call_.fail(Errc::invalid_argument, "nothing was shared as ", Hex{key});
    }
    return std::move(*found);
  }

  void fulfil(std::uint64_t key, const Ref<Failure>& failure, bool refused) noexcept {
    std::unique_lock lock{mutex_};
    const auto entry = awaited_.extract(key);
    lock.unlock();
    if (entry) {
      if (entry.mapped().refused) {
        *entry.mapped().refused = refused;
      }
      entry.mapped().promise->fulfil(failure);
    }
  }

  void settle(std::size_t rank, std::uint64_t promise, const Ref<Failure>& failure, bool refused) noexcept {
    messenger.tell(rank, call_, {.kind = Kind::settle, .values = {refused ? 1U : 0U}, .promise = promise},
                   failure ? failure->report() : nullptr);
  }

  std::size_t serve(std::size_t rank, const Envelope& request, Data in, Envelope& answer, Data out) {
    const auto& values = request.values;
    const auto counter = [&]() -> CounterState& { return shared(counters_, request.object)->counter(); };
    switch (request.kind) {
      case Kind::put:
        move(request, in, Use::write);
        break;
      case Kind::get:
        move(request, out.first(values[0]), Use::read);
        return values[0];
      case Kind::atomic:
        answer.values[0] = atomic(request);
        break;
      case Kind::read:
        answer.values[0] = counter().poll(call_);
        break;
      case Kind::update:
        counter().update(static_cast<Change>(values[0]), values[1]);
        break;
      case Kind::fail:
        counter().fail(fabric_.failure_from(read_error(in), call_));
        break;
      case Kind::watch:
        watch(rank, request.promise, counter().when({static_cast<Condition::Test>(values[0]), values[1], values[2]}));
        break;
      case Kind::deliver:
        deliver(rank, request);
        break;
      case Kind::settle:
        if (const std::optional<Awaited> awaited = lookup(awaited_, request.promise)) {
          fulfil(request.promise, in.empty() ? Ref<Failure>{} : fabric_.failure_from(read_error(in), awaited->call),
                 values[0] != 0);
        }
        break;
      default:
        break;
    }
    return 0;
  }

  /// A rank may have imported its own mapping, which must not lead back here once that has gone.
  Location own(Location place) const {
    if (place.transport != nullptr) {
      call_.fail(Errc::out_of_range, "offset ", place.remote.offset, " is in a mapping that has been unmapped");
    }
    return place;
  }

  void move(const Envelope& request, Data data, Use use) {
    const std::shared_ptr<DomainState> owner = domain(request.object, call_);
    std::unique_lock mapping_stays{owner->remote_access};
    const Location here = own(owner->space.resolve(request.at, data.size(), use, call_));
    if (here.on_device()) {
      mapping_stays.unlock();
    }
    check_access(here, use, fabric_.runtime(), call_);
    const Location slot{data.data(), data.size()};
    move_now(copy_lists, use == Use::write ? here : slot, use == Use::write ? slot : here, call_);
  }

  std::uint64_t atomic(const Envelope& request) {
    const std::shared_ptr<DomainState> owner = domain(request.object, call_);
    const AtomicOp op{static_cast<AtomicOp::Kind>(request.values[0]), request.values[1], request.values[2]};
    std::unique_lock mapping_stays{owner->remote_access};
    const StartedAtomic started = owner->start_atomic(own(owner->word_at(request.at, call_)), op, call_);
    mapping_stays.unlock();
    await_own(started.end);
    return *started.old;
  }

  void watch(std::size_t rank, std::uint64_t promise, Point point) {
    if (!point.timeline) {
      settle(rank, promise, {}, false);
    } else if (Watch& entry = watches_.emplace_back(*this, std::move(point), rank, promise);
               !entry.point.timeline->subscribe(entry, entry.point.position)) {
      entry.fire();
    }
  }

  /// The payload stays with the sender, and is fetched once a receive is there for it.
  void deliver(std::size_t rank, const Envelope& request) {
    const Receiver receiver = shared(receivers_, request.object);
    Transport* transport = domain(receiver.domain, call_)->transport.get();
    const auto& [type, bytes, immediate, payload_bytes] = request.values;
    try {
      Work work{call_};
      work.payload = {.bytes = payload_bytes, .transport = transport, .remote = request.at};
      work.arrival.type = static_cast<dpa::CompletionType>(type);
      work.arrival.bytes = bytes;
      work.on_end = [this, rank, promise = request.promise](const Ref<Failure>& failure, bool refused) {
        settle(rank, promise, failure, refused);
      };
      if (work.arrival.type != dpa::CompletionType::receive_send) {
        work.arrival.immediate = static_cast<std::uint32_t>(immediate);
      }
      work.address_to(receiver.inbox);
      receiver.arrivals->post(std::move(work));
    } catch (const std::bad_alloc&) {
      throw;
    } catch (...) {
      call_.fail(Errc::peer_lost, "the other end, with the user data ", receiver.inbox->id,
                 ", has been destroyed or has failed");
    }
  }

  Fabric& fabric_;
  const Call call_;
  // Only the communicator's thread uses these two.
  bool aborted_ = false;
  std::list<Watch> watches_;
  std::atomic<bool> watch_fired_{false};

  mutable std::mutex mutex_;
  std::map<std::uint64_t, std::weak_ptr<DomainState>> domains_;
  std::map<std::uint64_t, Ref<CounterOwner>> counters_;
  std::map<std::uint64_t, Receiver> receivers_;
  std::map<std::uint64_t, Awaited> awaited_;
};

}  // namespace hetero::detail
