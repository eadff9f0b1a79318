// The state behind a Manager, with the backend erased: its threads, devices and open lists.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/access.hpp>
#include <hetero/detail/core/handles.hpp>
#include <hetero/detail/list/list_state.hpp>
#include <list>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace hetero::detail {

class ManagerState : Immovable, public std::enable_shared_from_this<ManagerState> {
 public:
  /// An open list, and how many commands it had at some moment.
  struct ListEnd {
    Ref<ListState> list;
    Position position;
  };

  /// In a forked child the state is leaked: its threads are gone, and its driver is the parent's.
  static std::shared_ptr<ManagerState> create(const ManagerOptions& options, const Call& call) {
    if (options.workers > Runtime::max_workers) {
      call.fail(Errc::invalid_argument, options.workers, " workers were asked for; the most is ", Runtime::max_workers);
    }
    std::shared_ptr<ManagerState> manager{new ManagerState{options, call}, [](ManagerState* ended) {
                                            if (!ended->runtime_->process.forked()) {
                                              delete ended;
                                            }
                                          }};
    manager->runtime_->start(call);
    return manager;
  }

  const Ref<Runtime>& runtime() const noexcept { return runtime_; }

  /// Only while the Manager is being made.
  std::shared_ptr<DeviceState> add_device(const std::shared_ptr<DevicePort>& port, const ManagerOptions& options) {
    DeviceProperties properties = port->properties();
    const bool limited = options.memory_limit != 0;
    const std::size_t capacity = limited ? std::min(options.memory_limit, properties.memory) : properties.memory;
    // A discrete GPU's memory is not the host's to miss, and is the slowest to get from a driver.
    const std::size_t own = port->format != CodeFormat::host && !port->integrated ? properties.memory : 0;
    const auto pool = [&](std::size_t bytes, std::size_t cache, bool exact) {
      const Pool::Limits limits{bytes, options.cache_limit.value_or(std::max(cache, 512 * mib)), exact};
      return make_ref<Pool>(runtime_, addresses_, port, limits);
    };
    devices_.push_back({.manager = this,
                        .index = devices_.size(),
                        .properties = std::move(properties),
                        .memory = pool(capacity, own / 2, limited),
                        .pinned = pool(physical_memory(), 0, false),
                        .writes = &writes_});
    return {shared_from_this(), &devices_.back()};
  }

  /// The block in use that `pointer` is in, if there is one.
  Ref<Allocation> block_of(const void* pointer) const noexcept { return addresses_->block_of(pointer); }

  /// `block` is of this Manager.
  DeviceState& owner_of(const Allocation& block) noexcept {
    // NOLINTNEXTLINE(modernize-use-ranges): that form is slower to compile
    return *std::find_if(devices_.begin(), devices_.end(), [&](const DeviceState& device) {
      return device.memory.get() == block.pool || device.pinned.get() == block.pool;
    });
  }

  void trim_all() const noexcept {
    for (const DeviceState& device : devices_) {
      device.memory->trim(0);
      device.pinned->trim(0);
      device.port().finish_frees();
    }
  }

  /// The tools are told in another way of the work that an `internal` list does for a layer.
  OwnedList open_list(DeviceState& device, const ListOptions& options, const Call& call, bool internal = false) {
    return open_list_on(device, device.port().open_engine(device, options, call), call, internal);
  }

  OwnedList open_list_on(DeviceState& device, std::unique_ptr<Engine> engine, const Call& call, bool internal = false) {
    const std::uint64_t bit = std::uint64_t{1} << (lists_opened_++ % 64);
    auto list = make_ref<ListState>(device, std::move(engine), bit);
    const auto membership = std::make_shared<Membership>(shared_from_this(), OpenList{list, &device});
    list->open({membership, &device}, runtime_->host.open_list(*list, device.index, internal, call));
    OwnedList opened{list.leak()};
    if (internal) {
      opened->skip_deferred_on_close();
    }
    if (runtime_->scheduler != nullptr) {
      runtime_->scheduler->add(*opened, internal);
    }
    return opened;
  }

  /// The lists of `device`, or of all devices if it is null, that have one of `user_bits`.
  std::vector<ListEnd> list_ends(const DeviceState* device, std::uint64_t user_bits = ~std::uint64_t{0}) {
    std::vector<ListEnd> ends;
    const std::lock_guard lock{lists_mutex_};
    for (const OpenList& open : lists_) {
      // A list without a command may still be opening on another thread.
      if (const Position end = open.list->appended();
          end != 0 && (device == nullptr || open.device == device) && (open.list->user_bit() & user_bits) != 0) {
        ends.push_back({open.list, end});
      }
    }
    return ends;
  }

  /// Waits for every list of `device`, or of all devices if it is null, and only then rethrows the first failure.
  /// A list with another failure stays failed, for the next call.
  void synchronize(const DeviceState* device, const Call& call) {
    const std::vector<ListEnd> ends = list_ends(device);
    for (const ListEnd& end : ends) {
      if (!end.list->reached(end.position)) {
        refuse_wait_inside_work(call);  // before any failure is taken
        end.list->want(end.position);
      }
    }
    Ref<Failure> first;
    for (const ListEnd& end : ends) {
      const Ref<Failure> failure = end.list->await_outcome(end.position, call);
      if (failure && (first ? failure.get() == first.get() : !end.list->was_thrown(end.position))) {
        first = failure;
        end.list->note_thrown(end.position);
      }
    }
    if (first) {
      first->rethrow();
    }
    runtime_->host.waited();
  }

 private:
  struct OpenList {
    Ref<ListState> list;
    const DeviceState* device;
  };

  /// Keeps a list on the books, and the Manager alive.
  class Membership : Immovable {
   public:
    Membership(std::shared_ptr<ManagerState> manager, OpenList list) : manager_{std::move(manager)} {
      const std::lock_guard lock{manager_->lists_mutex_};
      entry_ = manager_->lists_.insert(manager_->lists_.end(), std::move(list));
    }

    ~Membership() {
      const auto released_outside_lock = entry_->list;
      const std::lock_guard lock{manager_->lists_mutex_};
      manager_->lists_.erase(entry_);
    }

   private:
    std::shared_ptr<ManagerState> manager_;
    std::list<OpenList>::iterator entry_;
  };

  ManagerState(const ManagerOptions& options, const Call& call)
      : runtime_{make_ref<Runtime>(options.workers, options.on_failure, call)} {}

  ~ManagerState() {
    runtime_->host.shut_down();
    runtime_->stop();
    runtime_->failures.close();
    for (const DeviceState& device : devices_) {
      device.port().close();
      device.memory->close();
      device.pinned->close();
    }
  }

  const Ref<Runtime> runtime_;
  const Ref<AddressMap> addresses_ = make_ref<AddressMap>();
  PendingWrites writes_;
  std::list<DeviceState> devices_;
  std::atomic<std::uint64_t> lists_opened_{0};
  std::mutex lists_mutex_;
  std::list<OpenList> lists_;
};

}  // namespace hetero::detail
