// The checked backend's observer: turns what core tells it into nodes and checks.
#pragma once

#include <cstdio>
#include <hetero/backends/checked/checked.hpp>
#include <hetero/backends/checked/detail/runner.hpp>
#include <map>
#include <mutex>
#include <optional>

namespace hetero::detail::checked {

class Checker final : public Observer {
 public:
  [[gnu::cold]] Checker(Checked::Options options, std::uint64_t seed, Runtime& runtime)
      : inspector{seed}, scheduler{inspector, runtime, options.deadlock_timeout}, options_{std::move(options)} {}

  Ref<ToolData> open_list(ToolData& /*host*/, ListState& state, std::size_t device, bool internal,
                          const Call& /*call*/) override {
    auto list = make_ref<List>();
    list->is_list = true;
    list->list_state = &state;
    list->device = device;
    list->internal = internal;
    const Lock lock = lock_as_program();
    list->place = inspector.lists.insert(inspector.lists.end(), list);
    return list;
  }

  Ref<ToolData> append(ToolData& subject, const Command& command, const Edge& awaited) override {
    List& list = static_cast<List&>(subject);
    const bool awaits_unknown = node_of(awaited) == nullptr && !awaited.reached;
    scheduler.appending(*list.list_state, command.kind == Kind::call || command.kind == Kind::signal || awaits_unknown);
    auto work = make_ref<Work>(command);
    work->chain = &list.chain;
    work->judged = work->judged && !list.internal;
    const Lock lock = lock_as_program();
    work->number = command.kind <= Kind::launch ? ++commands_ : 0;
    list.pending.push_back(work);
    if (list.last) {
      work->follow(*list.last);
    }
    follow(awaited, *work);
    inspector.admit(*work);
    return list.last = work;
  }

  Ref<ToolData> post(ToolData& /*host*/, std::span<const MemoryAccess> accesses, Agent agent, const Edge& first,
                     const Edge& second, const Call& call) override {
    auto work = make_ref<Work>(accesses, agent, call);
    const Lock lock = lock_as_program();
    follow(first, *work);
    follow(second, *work);
    inspector.admit(*work);
    return work;
  }

  Ref<ToolData> join(ToolData& earlier, const Edge& later) override {
    auto node = make_ref<Node>();
    const Lock lock{inspector.mutex};
    node->follow(static_cast<Node&>(earlier));
    follow(later, *node);
    inspector.advance(*node);
    return node;
  }

  Ref<ToolData> make_counter(ToolData& /*host*/) override { return make_ref<Node>(); }

  void begin(ToolData& subject) override {
    const Lock lock{inspector.mutex};
    if (!subject.is_list) {
      inspector.catch_up(static_cast<Work&>(subject));
      inspector.begin(static_cast<Work&>(subject));
      return;
    }
    current_ = &static_cast<List&>(subject);
    Work& first = *current_->pending.front();
    if (first.command->kind != Kind::wait) {
      inspector.catch_up(first);
      current_->clock = first.clock;
    }
    if (first.command->kind == Kind::call) {
      inspector.host.learn(first.clock);  // the function may tell other threads, in ways that cannot be seen
      inspector.memory.close_all();
    }
  }

  /// One item, so that the whole command runs on the device's thread.
  HostWork plan(const Command& command, Scratch scratch) {
    const Lock lock{inspector.mutex};
    if (gave_up.load()) {
      inspector.memory.open_for_good();  // the thread that gave up may not have come to that yet
      return cpu::plan(command, scratch);
    }
    scratch_ = scratch;
    planned_ = current_->pending.front().get();
    lost_device_ = planned_->number == options_.lose_device_at ? current_->device : lost_device_;
    refuse_if_lost(current_->device, planned_->call);
    const auto body = [](const void* context, std::size_t /*begin*/, std::size_t /*end*/) {
      Checker& self = *static_cast<Checker*>(const_cast<void*>(context));
      self.runner_.run(*self.planned_, self.scratch_, self);
    };
    return {{body, this, 1}};
  }

  void end(ToolData& subject, bool failed) override {
    const Lock lock{inspector.mutex};
    if (!subject.is_list) {
      inspector.retire(static_cast<Work&>(subject), failed);
      return;
    }
    List& list = static_cast<List&>(subject);
    inspector.retire(*list.pending.front(), failed);
    list.clock = list.pending.front()->clock;
    list.pending.pop_front();
  }

  void update(ToolData& subject, const Edge& author) override {
    Node& counter = static_cast<Node&>(subject);
    const Node* source = node_of(author);
    const Lock lock = source != nullptr ? Lock{inspector.mutex} : lock_as_program();
    counter.clock.learn(source != nullptr ? source->clock : inspector.host);
    inspector.force(counter);
  }

  void access(ToolData& /*host*/, std::span<const MemoryAccess> accesses, const Call& call) override {
    const Lock lock = lock_as_program();
    inspector.host_access(accesses, call);
  }

  void see(ToolData& subject, bool ends_wait) override {
    const Lock lock{inspector.mutex};
    const VectorClock& covered = &subject == this ? inspector.host : static_cast<Node&>(subject).clock;
    inspector.host.learn(covered);
    if (ends_wait) {
      inspector.findings.throw_covered(covered);
    }
  }

  void request(ToolData& /*host*/, std::size_t device, std::size_t bytes, const Call& call) override {
    const Lock lock{inspector.mutex};
    refuse_if_lost(device, call);
    if (++requests_ == options_.fail_allocation) {
      call.fail(Errc::out_of_memory, "allocation ", requests_, ", of ", bytes, " bytes, fails as fail_allocation asks");
    }
  }

  /// Pageable memory is in no block.
  void memory(ToolData& /*host*/, MemoryEvent event, Box memory, const Call& call) override {
    const Lock lock{inspector.mutex};
    Block* block = inspector.memory.find(memory.data);
    if (event == MemoryEvent::allocated || event == MemoryEvent::freed) {
      inspector.history.forget(Bytes::around(memory));
      inspector.seen.forget(Bytes::around(memory));
    }
    if (event == MemoryEvent::returned) {
      leaks_.erase(memory.data);
    } else if (block != nullptr && event == MemoryEvent::raw) {
      const std::string reason = concat("allocated ", block->size, " bytes, which were never freed");
      leaks_.insert_or_assign(memory.data, inspector.error(block->origin, reason));
    } else if (block != nullptr && event == MemoryEvent::allocated) {
      block->allocate(memory.width, call, ++allocations_);
    } else if (block != nullptr) {
      inspector.memory.close(*block);
      block->deallocate();
    }
  }

  void close(ToolData& subject) override {
    List& list = static_cast<List&>(subject);
    const Lock lock = lock_as_program();
    inspector.host.learn(list.clock);
    inspector.end_chain(list.chain);
    inspector.lists.erase(list.place);
  }

  [[gnu::cold]] void shut_down() noexcept override {
    scheduler.run_everything(true);
    Lock lock{inspector.mutex};
    const Findings uncaught = std::exchange(inspector.findings, {});
    const auto leaks = std::exchange(leaks_, {});
    const FailureHandler handler = std::exchange(options_.on_failure, nullptr);
    lock.unlock();
    uncaught.report(handler);
    for (auto leak = leaks.begin(); leak != leaks.end() && !gave_up.load(); ++leak) {
      report_uncaught(leak->second, handler);
    }
  }

  /// From here on, this is an ordinary device. Nothing says which commands the program could notice, so all run at
  /// once.
  [[gnu::cold]] void give_up() noexcept override {
    scheduler.run_everything(false);
    std::fputs("hetero: the checked backend checks nothing from here on, as memory is short\n", stderr);
    const Lock lock{inspector.mutex};
    inspector.memory.open_for_good();
  }

  Inspector inspector;
  SeededScheduler scheduler;

 private:
  using Kind = Command::Kind;
  using Lock = std::unique_lock<std::recursive_mutex>;

  [[gnu::cold]] ~Checker() override = default;

  /// For a call that the program makes. A kernel that calls the library has seen all that it is ordered after.
  Lock lock_as_program() {
    Lock lock{inspector.mutex};
    if (const Work* kernel = runner_.running()) {
      inspector.host.learn(kernel->clock);
    }
    return lock;
  }

  /// Null for the host, and for what is not on record.
  Node* node_of(const Edge& edge) const noexcept {
    ToolData* data = edge.probe.data_for(this);
    return data != this ? static_cast<Node*>(data) : nullptr;
  }

  /// What is not on record, and has not happened, keeps `node` waiting until that is forced.
  void follow(const Edge& awaited, Node& node) const {
    if (Node* before = node_of(awaited)) {
      node.follow(*before);
    } else if (!awaited.reached) {
      ++node.unplaced_before;
    }
  }

  void refuse_if_lost(std::size_t device, const Call& call) const {
    if (lost_device_ == device) {
      call.fail(Errc::device_lost, "device ", device, " was lost at command ", options_.lose_device_at,
                ", as lose_device_at asks");
    }
  }

  // The inspector's lock guards these.
  Checked::Options options_;
  std::uint64_t commands_ = 0;
  std::uint64_t requests_ = 0;
  std::size_t allocations_ = 0;
  std::optional<std::size_t> lost_device_;
  /// For each raw pointer that the program holds. The entry outlasts the block, which may go with its owner.
  std::map<const void*, Error> leaks_;
  List* current_ = nullptr;  // whose command was the last to start

  // The device's thread's own.
  Work* planned_ = nullptr;
  Scratch scratch_;  // of that command
  Runner runner_{inspector, scheduler};
};

}  // namespace hetero::detail::checked
