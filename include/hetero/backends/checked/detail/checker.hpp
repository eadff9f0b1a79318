// The checked backend's observer: turns what core tells it into nodes, and runs its commands.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <gsl/util>
#include <hetero/backends/checked/checked.hpp>
#include <hetero/backends/checked/detail/footprint.hpp>
#include <hetero/backends/checked/detail/inspector.hpp>
#include <hetero/backends/checked/detail/kernel_run.hpp>
#include <hetero/backends/checked/detail/scheduler.hpp>
#include <hetero/backends/cpu/cpu.hpp>
#include <hetero/backends/cpu/detail/engine.hpp>
#include <hetero/detail/os/fault_handler.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace hetero::detail::checked {

/// Locks, outermost first: a counter's or the fault handler's, the checker's, the memory's. The scheduler's is never
/// held with the last two.
class Checker final : public Observer, private SchedulerClient, private FaultListener {
 public:
  Checker(Checked::Options options, std::uint64_t seed, Runtime& runtime)
      : options_{std::move(options)}, seed_{seed}, scheduler_{*this, runtime, seed, options_.deadlock_timeout} {
    FaultHandler::instance().add(*this);
  }

  Memory& blocks() noexcept { return memory_; }

  /// Starts the device's thread, which closing the host ends.
  Scheduler& start() {
    scheduler_.start();
    return scheduler_;
  }

  Ref<ToolData> open_list(ToolData& /*host*/, ListState& state, std::size_t device, bool internal,
                          const Call& /*call*/) override {
    auto list = make_ref<List>();
    list->is_list = true;
    list->state = &state;
    list->device = device;
    list->chain = internal ? nullptr : std::make_shared<Epoch>();

    const ProgramLock lock{*this};
    lists_.emplace(list->number = ++lists_opened_, list.get());
    return list;
  }

  Ref<ToolData> append(ToolData& subject, const Command& command, const Edge& awaited) override {
    List& list = static_cast<List&>(subject);
    const bool awaits_unknown = node_of(awaited) == nullptr && !awaited.reached;
    scheduler_.appending(*list.state, command.kind == Kind::call || command.kind == Kind::signal || awaits_unknown);
    auto node = make_ref<Node>();
    node->call = command.call();
    node->chain = list.chain;
    node->copies = command.kind == Kind::copy && list.chain;
    node->on_host = command.kind == Kind::call;
    node->accesses = accesses_of(command);
    const ProgramLock lock{*this};
    list.pending.push_back({node, &command, command.kind <= Kind::launch ? ++commands_ : 0});
    inspector_.kernels_with_unknown_writes += has_unknown_writes(command) ? 1U : 0U;
    if (list.last) {
      Graph::order(*list.last, *node);
    }
    follow(awaited, *node);
    inspector_.admit(*node);
    return list.last = node;
  }

  Ref<ToolData> post(ToolData& /*host*/, std::span<const MemoryAccess> accesses, Agent agent, const Edge& first,
                     const Edge& second, const Call& call) override {
    auto node = make_ref<Node>();
    node->call = call;
    node->chain = std::make_shared<Epoch>();
    node->copies = true;
    node->on_host = agent == Agent::host;
    node->accesses.assign(accesses.begin(), accesses.end());
    const ProgramLock lock{*this};
    follow(first, *node);
    follow(second, *node);
    inspector_.admit(*node);
    return node;
  }

  Ref<ToolData> join(ToolData& earlier, const Edge& later) override {
    auto node = make_ref<Node>();
    const std::lock_guard lock{mutex_};
    Graph::order(static_cast<Node&>(earlier), *node);
    follow(later, *node);
    inspector_.graph.update(*node);
    return node;
  }

  Ref<ToolData> make_counter(ToolData& /*host*/) override { return make_ref<Node>(); }

  void begin(ToolData& subject) override {
    const std::lock_guard lock{mutex_};
    if (!subject.is_list) {
      inspector_.catch_up(static_cast<Node&>(subject));
      inspector_.begin(static_cast<Node&>(subject));
      return;
    }
    current_ = &static_cast<List&>(subject);
    const Pending& first = current_->pending.front();
    if (first.command->kind != Kind::wait) {
      inspector_.catch_up(*first.node);
      current_->clock = first.node->clock;
    }
    if (first.command->kind == Kind::call) {
      inspector_.host.learn(first.node->clock);  // it may tell other threads, in ways that cannot be seen
      memory_.close_all();
    }
  }

  /// One item, so that the whole command runs on the device's thread.
  HostWork plan(const Command& command, Scratch scratch) {
    if (gave_up.load()) {
      memory_.open_for_good();  // the thread that gave up may not have come to that yet
      return cpu::plan(command, scratch);
    }
    const std::lock_guard lock{mutex_};
    scratch_ = scratch;
    const Pending& first = current_->pending.front();
    lost_device_ = first.number == options_.lose_device_at ? current_->device : lost_device_;
    refuse_if_lost(current_->device, first.node->call);
    const auto body = [](const void* self, std::size_t /*begin*/, std::size_t /*end*/) {
      static_cast<Checker*>(const_cast<void*>(self))->run();
    };
    return {{body, this, 1}};
  }

  void end(ToolData& subject, bool failed) override {
    const std::lock_guard lock{mutex_};
    if (!subject.is_list) {
      Node& work = static_cast<Node&>(subject);
      inspector_.retire(work, failed);
      inspector_.end_chain(work);
      return;
    }
    List& list = static_cast<List&>(subject);
    const Pending done = std::move(list.pending.front());
    list.pending.pop_front();
    inspector_.kernels_with_unknown_writes -= has_unknown_writes(*done.command) ? 1U : 0U;
    inspector_.retire(*done.node, failed);
    list.clock = done.node->clock;
  }

  void update(ToolData& subject, const Edge& author) override {
    Node& counter = static_cast<Node&>(subject);
    const Node* source = node_of(author);
    const std::lock_guard lock{mutex_};
    counter.clock.learn(source != nullptr ? source->clock : callers_clock());
    inspector_.graph.force(counter);
  }

  void access(ToolData& /*host*/, std::span<const MemoryAccess> accesses, const Call& call) override {
    const ProgramLock lock{*this};
    inspector_.host_access(accesses, call);
  }

  void see(ToolData& subject, bool ends_wait) override {
    const std::lock_guard lock{mutex_};
    const VectorClock& covered = &subject == this ? inspector_.host : static_cast<Node&>(subject).clock;
    inspector_.host.learn(covered);
    if (std::optional<Error> finding = ends_wait ? inspector_.findings.take(covered) : std::nullopt) {
      throw std::move(*finding);
    }
  }

  void request(ToolData& /*host*/, std::size_t device, std::size_t bytes, const Call& call) override {
    const std::lock_guard lock{mutex_};
    refuse_if_lost(device, call);
    if (++allocations_ == options_.fail_allocation) {
      call.fail(Errc::out_of_memory, "allocation ", allocations_, ", of ", bytes,
                " bytes, fails as fail_allocation asks");
    }
  }

  void memory(ToolData& /*host*/, MemoryEvent event, Box block, const Call& call) override {
    memory_.record(event, block, call);
    if (event == MemoryEvent::allocated || event == MemoryEvent::freed) {
      const std::lock_guard lock{mutex_};
      inspector_.forget(Bytes::around(block));
    }
  }

  void close(ToolData& subject) override {
    List& list = static_cast<List&>(subject);

    const ProgramLock lock{*this};
    lists_.erase(list.number);
    inspector_.host.learn(list.clock);
    inspector_.end_chain(list);
  }

  void shut_down() noexcept override {
    scheduler_.stop();
    std::unique_lock lock{mutex_};
    std::vector<Error> uncaught;
    try {
      uncaught = inspector_.findings.take_all();
      for (const auto& [address, raw] : gave_up.load() ? decltype(memory_.raw_blocks()){} : memory_.raw_blocks()) {
        uncaught.push_back(
            inspector_.findings.error(raw.origin, concat("allocated ", raw.bytes, " bytes, which were never freed")));
      }
    } catch (const std::bad_alloc&) {
      give_up();
    }
    const FailureHandler handler = std::exchange(options_.on_failure, nullptr);
    lock.unlock();
    if (report_uncaught(uncaught, handler)) {
      FaultHandler::instance().fail_at_exit();
    }
  }

  /// From here on, it is an ordinary device.
  void give_up() noexcept override {
    memory_.open_for_good();
    scheduler_.run_everything();
    std::fputs("hetero: the checked backend checks nothing from here on, as memory is short\n", stderr);
  }

 private:
  using Kind = Command::Kind;

  struct Pending {
    Ref<Node> node;
    const Command* command;
    std::uint64_t number;  // among copies, fills and launches
  };

  /// Its clock is that of the last command that has started.
  struct List final : Node {
    const ListState* state = nullptr;  // until it is closed
    std::size_t device = 0;
    std::uint64_t number = 0;
    std::deque<Pending> pending;
    Ref<Node> last;
  };

  /// For a call that the program makes.
  struct ProgramLock {
    explicit ProgramLock(Checker& checker) : held{checker.mutex_} { checker.callers_clock(); }

    std::lock_guard<std::mutex> held;
  };

  ~Checker() override { FaultHandler::instance().remove(*this); }

  /// The host's, brought up to date: a kernel that calls the library has seen all that it is ordered after.
  const VectorClock& callers_clock() {
    if (kernel_ != nullptr && scheduler_.on_own_thread()) {
      inspector_.host.learn(kernel_->clock);
    }
    return inspector_.host;
  }

  /// Null for the host, and for what is not on record.
  Node* node_of(const Edge& edge) const noexcept {
    ToolData* data = edge.probe.data_for(this);
    return data != this ? static_cast<Node*>(data) : nullptr;
  }

  void follow(const Edge& awaited, Node& node) const {
    if (Node* before = node_of(awaited)) {
      Graph::order(*before, node);
    } else if (!awaited.reached) {
      Graph::hold(node);
    }
  }

  void refuse_if_lost(std::size_t device, const Call& call) const {
    if (lost_device_ == device) {
      call.fail(Errc::device_lost, "device ", device, " was lost at command ", options_.lose_device_at,
                ", as lose_device_at asks");
    }
  }

  /// Carries out the copy, fill or launch that has begun.
  void run() {
    std::unique_lock lock{mutex_};
    const Pending first = current_->pending.front();
    unless_memory_is_short([&] {
      inspector_.begin(*first.node);
      for (const KernelArgument& one : arguments_of(*first.command)) {
        memory_.note_written(
            std::array{MemoryAccess{{one.data, one.bytes}, one.writes && one.unchecked && one.bytes != 0}});
      }
    });
    memory_.open_scratch(scratch_.data());
    kernel_ = first.node.get();
    lock.unlock();
    if (first.command->kind != Kind::launch) {
      ShuffledLoop{cpu::plan(*first.command, {}).loop, mix(seed_, first.number)}.run();
      lock.lock();
      kernel_ = nullptr;
      return;
    }
    KernelRun& run = run_.emplace(first.command->as<LaunchCommand>(), memory_, mix(seed_, first.number));
    const auto inspect = gsl::finally([&] {
      lock.lock();
      kernel_ = nullptr;
      unless_memory_is_short([&] {
        inspector_.report(*first.node, run.finding);
        inspector_.check_bounds(*first.node);
        run.short_of_memory ? throw std::bad_alloc{} : void();
      });
      run_.reset();
    });
    run.run(scratch_);
  }

  void pause() noexcept override { memory_.close_all(); }
  bool has_unplaced_work() const noexcept override { return !gave_up.load() && inspector_.has_unplaced_work(); }

  std::string held_lists() const override {
    constexpr std::size_t most = 8;
    std::set<std::string> places;
    const std::lock_guard lock{mutex_};
    for (const auto& [number, list] : lists_) {
      if (!list->pending.empty() && places.size() < most) {
        places.insert(site_of(list->pending.front().node->call));
      }
    }
    std::string text;
    for (const std::string& place : places) {
      text += concat("; a list is held by ", place);
    }
    return text;
  }

  bool handle_fault(const Fault& access) noexcept override {
    std::array<char, 2 * kib> message{};
    const bool by_device = scheduler_.on_own_thread();
    if (by_device && run_ && run_->handle_fault(access)) {
      return true;
    }
    const Memory::Fault fault = memory_.explain(access.address, by_device, message);
    if (fault == Memory::Fault::forbidden) {
      // Not fprintf, which may allocate.
      std::array<char, 4 * kib> line{};
      std::snprintf(line.data(), line.size(), "hetero: %s (seed %ju)\n", message.data(), std::uintmax_t{seed_});
      print_in_handler(line.data());
      if (by_device && kernel_ != nullptr) {  // only this thread changes it
        std::snprintf(line.data(), line.size(), "hetero: that kernel was launched at %s:%u\n",
                      kernel_->call.site.file_name(), kernel_->call.site.line());
        print_in_handler(line.data());
      }
      std::abort();
    }
    return fault == Memory::Fault::handled;
  }

  bool report_at_exit() noexcept override {
    const std::lock_guard lock{mutex_};
    return report_uncaught(inspector_.findings.take_all(), nullptr);
  }

  Checked::Options options_;
  const std::uint64_t seed_;
  Memory memory_;

  mutable std::mutex mutex_;  // guards what follows, but the scheduler
  Inspector inspector_{memory_, seed_};
  std::map<std::uint64_t, const List*> lists_;
  std::uint64_t lists_opened_ = 0;
  std::uint64_t commands_ = 0;
  std::uint64_t allocations_ = 0;
  std::optional<std::size_t> lost_device_;
  List* current_ = nullptr;       // whose command was the last to start
  const Node* kernel_ = nullptr;  // the command that is running
  Scratch scratch_;               // of that command

  std::optional<KernelRun> run_;  // the device's thread's own
  SeededScheduler scheduler_;
};

}  // namespace hetero::detail::checked
