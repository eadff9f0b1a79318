// The checked backend's observer: turns what core tells it into nodes, and runs commands for the scheduler.
#pragma once


#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <gsl/util>
#include <hetero/backends/checked/detail/footprint.hpp>
#include <hetero/backends/checked/detail/inspector.hpp>
#include <hetero/backends/checked/detail/options.hpp>
#include <hetero/detail/os/fault_handler.hpp>
#include <hetero/backends/checked/detail/scheduler.hpp>
#include <hetero/backends/checked/detail/shuffle.hpp>
#include <hetero/detail/backend/command.hpp>
#include <hetero/detail/observe/probe.hpp>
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

class Checker final : public Conductor, private SchedulerClient, private FaultListener {
 public:
  Checker(const Options& options, std::uint64_t seed, std::shared_ptr<Memory> memory)
      : options_{options},
        seed_{seed},
        memory_{std::move(memory)},
        inspector_{*memory_, seed},
        scheduler_{*this, seed, options.deadlock_timeout} {
    FaultHandler::instance().add(*this);
  }

  Scheduler& attach(Runtime& runtime) override {
    scheduler_.start(runtime);
    return scheduler_;
  }

  Ref<ToolData> opened(std::size_t device, bool of_layer, const Call& /*call*/) override {
    auto list = make_ref<List>();
    list->device = device;
    list->chain = of_layer ? nullptr : std::make_shared<Epoch>();
    const Lock lock{*this};
    lists_.emplace(list->number = ++lists_opened_, list.get());
    return list;
  }

  Ref<ToolData> appended(ToolData& note, const Command& command, Edge awaited) noexcept override {
    List& list = static_cast<List&>(note);
    auto node = make_ref<Node>();
    node->call = command.call();
    node->chain = list.chain;
    node->copies = command.kind == Command::Kind::copy && list.chain;
    node->on_host = command.kind == Command::Kind::call;
    node->accesses = accesses_of(command);
    const Lock lock{*this};
    const bool on_device = command.kind <= Command::Kind::launch;
    list.pending.push_back({node, &command, on_device ? ++commands_ : 0});
    inspector_.kernels_with_unknown_writes += has_unknown_writes(command) ? 1U : 0U;
    if (list.last) {
      Graph::order(*list.last, *node);
    }
    follow(awaited, *node);
    inspector_.admit(*node);
    return list.last = node;
  }

  void starting(ToolData& note) noexcept override {
    const std::lock_guard lock{mutex_};
    current_ = &static_cast<List&>(note);
    const Pending& first = current_->pending.front();
    if (first.command->kind != Command::Kind::wait) {
      inspector_.catch_up(*first.node);
      current_->clock = first.node->clock;
    }
    if (first.command->kind == Command::Kind::call) {
      inspector_.host.learn(first.node->clock);  // it may tell other threads, in ways that cannot be seen
      memory_->close_all();
    }
  }

  void finished(ToolData& note, bool failed) noexcept override {
    List& list = static_cast<List&>(note);
    const std::lock_guard lock{mutex_};
    const Pending done = std::move(list.pending.front());
    list.pending.pop_front();
    inspector_.kernels_with_unknown_writes -= has_unknown_writes(*done.command) ? 1U : 0U;
    inspector_.retire(*done.node, failed);
    list.clock = done.node->clock;
  }

  void closed(ToolData& note) noexcept override {
    const List& list = static_cast<List&>(note);
    const Lock lock{*this};
    lists_.erase(list.number);
    inspector_.host.learn(list.clock);
    if (list.chain) {
      inspector_.end_chain(*list.chain);
    }
  }

  Ref<ToolData> posted(std::span<const MemoryAccess> accesses, Agent agent, const std::array<Edge, 2>& after,
                   const Call& call) override {
    auto node = make_ref<Node>();
    node->call = call;
    node->chain = std::make_shared<Epoch>();
    node->copies = true;
    node->on_host = agent == Agent::host;
    node->accesses.assign(accesses.begin(), accesses.end());
    const Lock lock{*this};
    follow(after[0], *node);
    follow(after[1], *node);
    inspector_.admit(*node);
    return node;
  }

  void began(ToolData& work) noexcept override {
    const std::lock_guard lock{mutex_};
    inspector_.catch_up(node_of(work));
    inspector_.begin(node_of(work));
  }

  void ended(ToolData& work, bool failed) noexcept override {
    const std::lock_guard lock{mutex_};
    inspector_.retire(node_of(work), failed);
    inspector_.end_chain(*std::exchange(node_of(work).chain, nullptr));
  }

  Ref<ToolData> joined(ToolData& earlier, ToolData& later) override {
    auto node = make_ref<Node>();
    const std::lock_guard lock{mutex_};
    Graph::order(node_of(earlier), *node);
    Graph::order(node_of(later), *node);
    inspector_.graph.update(*node);
    return node;
  }

  void accessing(std::span<const MemoryAccess> accesses, const Call& call) override {
    const Lock lock{*this};
    inspector_.host_access(accesses, call);
  }

  Ref<ToolData> relay() override { return make_ref<Node>(); }

  void updated(ToolData& counter, ToolData* author) noexcept override {
    const Lock lock{*this};
    node_of(counter).clock.learn(author != nullptr ? node_of(*author).clock : inspector_.host);
  }

  void met(ToolData& condition, ToolData& counter) noexcept override {
    const std::lock_guard lock{mutex_};
    node_of(condition).clock = node_of(counter).clock;
    inspector_.graph.force(node_of(condition));
  }

  void seen(ToolData& note) noexcept override {
    const std::lock_guard lock{mutex_};
    inspector_.host.learn(node_of(note).clock);
  }

  void waited(ToolData* note) override {
    const std::lock_guard lock{mutex_};
    const VectorClock& covered = note != nullptr ? node_of(*note).clock : inspector_.host;
    inspector_.host.learn(covered);
    if (std::optional<Error> finding = inspector_.findings.take(covered)) {
      throw std::move(*finding);
    }
  }

  void allocating(std::size_t device, std::size_t bytes, const Call& call) override {
    const std::lock_guard lock{mutex_};
    refuse_if_lost(device, call);
    if (++allocations_ == options_.fail_allocation) {
      call.fail(Errc::out_of_memory, "allocation ", allocations_, ", of ", bytes,
                " bytes, fails as fail_allocation asks");
    }
  }

  void allocated(const Allocation& block, const Call& call) noexcept override {
    memory_->hand_out(block, call);
    const std::lock_guard lock{mutex_};
    inspector_.forget(Bytes::at(block.data, block.bytes));
  }

  void freed(const Allocation& block) noexcept override {
    if (!pageable(&block)) {
      memory_->take_back(block);
    }
    const std::lock_guard lock{mutex_};
    inspector_.forget(Bytes::at(block.data, block.bytes));
  }

  void raw(const void* memory) noexcept override { memory_->set_raw(memory, true); }
  void returned(const void* memory) noexcept override { memory_->set_raw(memory, false); }

  void close() noexcept override {
    scheduler_.stop();
    std::unique_lock lock{mutex_};
    std::vector<Error> uncaught = inspector_.findings.take_all();
    for (const auto& [memory, raw] : memory_->raw_blocks()) {
      uncaught.push_back(
          inspector_.findings.error(raw.origin, concat("allocated ", raw.bytes, " bytes, which were never freed")));
    }
    const FailureHandler handler = std::exchange(options_.on_failure, nullptr);
    lock.unlock();
    if (report_uncaught(uncaught, handler)) {
      FaultHandler::instance().fail_at_exit();
    }
  }

 private:
  struct Pending {
    Ref<Node> node;
    const Command* command;
    std::uint64_t number;  // among copies, fills and launches
  };

  /// Its clock is that of the last command that has started.
  struct List final : Node {
    std::size_t device = 0;
    std::uint64_t number = 0;
    std::deque<Pending> pending;
    Ref<Node> last;
  };

  /// For a call that the program makes. A kernel that makes it has seen all that it is ordered after.
  struct Lock {
    explicit Lock(Checker& checker) : held{checker.mutex_} {
      if (checker.kernel_ != nullptr && checker.scheduler_.on_own_thread()) {
        checker.inspector_.host.learn(checker.kernel_->clock);
      }
    }

    std::lock_guard<std::mutex> held;
  };

  ~Checker() override { FaultHandler::instance().remove(*this); }

  static Node& node_of(ToolData& note) noexcept { return static_cast<Node&>(note); }

  static void follow(Edge awaited, Node& node) {
    if (awaited.note != nullptr) {
      Graph::order(node_of(*awaited.note), node);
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

  void run(const Loop& loop) override {
    std::unique_lock lock{mutex_};
    const Pending first = current_->pending.front();
    lost_device_ = first.number == options_.lose_device_at ? current_->device : lost_device_;
    refuse_if_lost(current_->device, first.node->call);
    inspector_.begin(*first.node);
    const Footprint footprint = footprint_of(*first.command);
    for (const MemoryAccess& argument : footprint.arguments) {
      if (argument.writes && argument.width != 0) {
        memory_->note_written(argument);
      }
    }
    memory_->open(footprint.arguments);
    kernel_ = first.node.get();
    lock.unlock();
    const auto inspect = gsl::finally([&] {
      lock.lock();
      kernel_ = nullptr;
      for (const MemoryAccess& argument : footprint.arguments) {
        inspector_.check_bounds(*first.node, argument.data);
      }
    });
    run_shuffled(loop, mix(seed_, first.number));
  }

  void pause() noexcept override { memory_->close_all(); }
  bool has_unplaced_work() const noexcept override { return inspector_.has_unplaced_work(); }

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

  bool handle_fault(const void* address) noexcept override {
    std::array<char, 2 * kib> message{};
    const bool by_device = scheduler_.on_own_thread();
    const Memory::Fault fault = memory_->explain(address, by_device, message);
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

  Options options_;
  const std::uint64_t seed_;
  const std::shared_ptr<Memory> memory_;

  mutable std::mutex mutex_;  // taken under counters' locks; it takes only the memory's
  Inspector inspector_;
  std::map<std::uint64_t, const List*> lists_;
  std::uint64_t lists_opened_ = 0;
  std::uint64_t commands_ = 0;
  std::uint64_t allocations_ = 0;
  std::optional<std::size_t> lost_device_;
  List* current_ = nullptr;       // whose command was the last to start
  const Node* kernel_ = nullptr;  // the command that is running

  Scheduler scheduler_;
};

}  // namespace hetero::detail::checked
