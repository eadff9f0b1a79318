// One run of a launch on the device's thread, with the checks that look inside a kernel.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <gsl/util>
#include <hetero/backends/checked/detail/fenced_span.hpp>
#include <hetero/backends/checked/detail/inspector.hpp>
#include <hetero/backends/checked/detail/races.hpp>
#include <hetero/backends/checked/detail/seeded_order.hpp>
#include <hetero/backends/checked/detail/view_races.hpp>
#include <hetero/backends/checked/detail/watch.hpp>
#include <list>
#include <optional>
#include <vector>

namespace hetero::detail::checked {

/// A check that lacks memory makes the observer give up, and the kernel goes on.
class KernelRun final : host_code::Inspection, AccessListener {
 public:
  /// `local_block` holds the local memory of one group after another, and is kept from launch to launch.
  KernelRun(const Work& work, Inspector& inspector, Observer& observer, std::optional<Block>& local_block) noexcept
      : work_{work}, inspector_{inspector}, observer_{observer}, local_block_{local_block} {}

  /// Throws what the kernel does.
  void run(Scratch scratch) {
    AccessListener* const outer = std::exchange(of_this_thread(), static_cast<AccessListener*>(this));
    const auto finish = gsl::finally([&] {
      of_this_thread() = outer;
      spans_.clear();
      observer_.unless_memory_is_short([&] { end_watches(); });
      watches_.clear();
      observer_.unless_memory_is_short([&] { check_red_zones(); });
    });
    observer_.unless_memory_is_short([&] { prepare(); });
    const HostWork planned = command_.plan(scratch, this);
    fence_spans(Fence::after);
    if (planned.job) {
      for (Loop loop; (loop = planned.job->next()).count != 0;) {
        run_in_parts(loop, of_items_);
      }
    } else if (spans_.empty() || planned.loop.count <= 1) {
      run_in_parts(planned.loop, of_items_);
    } else {
      // It is the first item that reads before a span, if any does.
      run_in_parts(planned.loop, of_items_, 1);
      unfence_spans();
      fence_spans(Fence::before);
      run_in_parts({planned.loop.body, planned.loop.context, 1, 1, planned.loop.unflushed}, of_items_);
    }
    unfence_spans();
    report_races(of_items_, launch_.has_groups ? "two groups" : "two items");
  }

  /// For the fault handler. Returns whether the fault came from a check, and the kernel can go on.
  bool handle_fault(const Fault& fault) noexcept {
    const auto searches = [&](RaceSearch& search) { return search.handle_fault(fault); };
    return std::ranges::count_if(of_items_, searches) + std::ranges::count_if(of_step_, searches) != 0 ||
           std::ranges::any_of(watches_, [&](Watch& watch) { return watch.handle_fault(fault); }) ||
           std::ranges::any_of(spans_, [&](FencedSpan& span) { return span.handle_fault(fault.address); });
  }

 private:
  struct Searches : std::list<RaceSearch> {
    /// Empty while there is no search.
    std::optional<ViewRaces> of_views;
  };

  static constexpr std::size_t most_parts = 8;
  /// How many of the first group's steps are searched for races.
  static constexpr std::size_t most_steps = 32;

  /// Takes an empty `reason` for none.
  [[gnu::noinline]] void report(std::string_view reason) {
    const std::lock_guard lock{inspector_.mutex};
    inspector_.report(work_, reason);
  }

  /// Opens the arguments that are not among the work's accesses too, and starts the search for races between items.
  void prepare() {
    for (const KernelArgument& one : launch_.arguments) {
      const std::lock_guard lock{inspector_.mutex};
      inspector_.memory.open(one.data);
      inspector_.memory.note_written(std::array{MemoryAccess{{one.data, one.bytes}, one.writes && one.unchecked}});
    }
    for (const std::byte* pointee : launch_.pointees) {
      const std::lock_guard lock{inspector_.mutex};
      if (Block* block = inspector_.memory.find(pointee); block != nullptr && block->host_users == 0) {
        inspector_.memory.open(*block);
        if (may_fault()) {
          watches_.emplace_back(*block);
        }
      }
    }
    arguments_.assign(launch_.arguments.begin(), launch_.arguments.end());
    if (command_.items() > 1) {
      const std::size_t each = launch_.has_groups ? 64 * kib : 256;
      search_arguments(of_items_, std::max(256 * kib, std::min(command_.items(), 16 * mib / each) * each));
    }
  }

  /// Whether two arguments share a byte. An argument of unknown extent has one.
  static bool overlap(const KernelArgument& one, const KernelArgument& other) noexcept {
    return one.bytes != 0 && intersect(one.data, one.bytes, other.data, std::max<std::size_t>(other.bytes, 1));
  }

  /// Starts a search of the first `most` bytes of each argument in which a second write is a race.
  void search_arguments(Searches& searches, std::size_t most) {
    searches.of_views.emplace();
    for (std::size_t position = 0; position < arguments_.size(); ++position) {
      const KernelArgument& one = launch_.arguments[position];
      const auto shares = [&](const KernelArgument& other) {
        return (other.unchecked || other.combined) && overlap(one, other);
      };
      if (one.writes && one.bytes != 0 && std::ranges::none_of(launch_.arguments, shares)) {
        searches.emplace_back(arguments_[position], position, most, command_.kernel_name() != nullptr);
      }
    }
  }

  void run_in_parts(const Loop& loop, Searches& searches, std::size_t first = 0) {
    const auto protect = [&](Protection protection) {
      std::ranges::for_each(searches, [&](const RaceSearch& search) { search.protect_suspects(protection); });
    };
    const ShuffledLoop shuffled{loop, mix(mix(inspector_.seed, work_.number), ++loops_), first};
    const std::size_t parts = std::min(searches.of_views ? most_parts : 1, shuffled.runs());
    for (std::size_t part = 0; part < parts; ++part) {
      const auto end_part = gsl::finally([&] {
        protect(Protection::read_write);
        std::ranges::for_each(searches, &RaceSearch::end_part);
        tell(searches, &ViewRaces::end_part);
      });
      protect(Protection::read_only);
      shuffled.run(part, parts);
    }
  }

  void tell(Searches& searches, const std::invocable<ViewRaces&> auto& news) noexcept {
    if (searches.of_views) {
      observer_.unless_memory_is_short([&] { std::invoke(news, *searches.of_views); });
    }
  }

  void report_races(Searches& searches, const char* culprits) {
    for (const RaceSearch& search : searches) {
      observer_.unless_memory_is_short([&] { report(search.finding(culprits)); });
    }
    tell(searches, [&](ViewRaces& races) {
      const std::uintptr_t place = address_of(races.finding());
      const auto shared = [&](const KernelArgument& one) {
        return one.unchecked && place - address_of(one.data) < one.bytes;
      };
      if (const std::lock_guard lock{inspector_.mutex}; place != 0 && std::ranges::none_of(launch_.arguments, shared)) {
        report(concat("has ", culprits, " that write ", inspector_.memory.describe({place, place + 1}),
                      " through a view; use a reducer or hetero's atomics"));
      }
    });
  }

  void fence_spans(Fence fence) {
    for (std::size_t position = 0; position < arguments_.size(); ++position) {
      const KernelArgument& one = launch_.arguments[position];
      // The kernel must still see its writes to one argument through another.
      const auto aliases = [&](const KernelArgument& other) {
        return &other != &one && (one.writes || other.writes) && overlap(one, other);
      };
      if (one.span && !one.unchecked && std::ranges::none_of(launch_.arguments, aliases)) {
        observer_.unless_memory_is_short([&] { spans_.emplace_back(command_, position, arguments_[position], fence); });
      }
    }
  }

  void unfence_spans() {
    for (; !spans_.empty(); spans_.pop_front()) {
      observer_.unless_memory_is_short([&] { report(spans_.front().finding()); });
    }
  }

  void end_watches() {
    const std::lock_guard lock{inspector_.mutex};
    for (const Watch& watch : watches_) {
      inspector_.note_seen(work_, watch.accesses());
    }
  }

  void check_red_zones() {
    const std::lock_guard lock{inspector_.mutex};
    if (local_.data != nullptr && local_block_ && !local_block_->repair_red_zones().empty()) {
      report("wrote outside its local memory");
    }
    const auto check = [&](const std::byte* data) {
      if (Block* block = inspector_.memory.find(data); block != nullptr && block->in_use) {
        inspector_.memory.open(*block);
        if (const Bytes damage = block->repair_red_zones(); !damage.empty()) {
          report(concat("wrote outside its buffer: ", inspector_.memory.describe(damage)));
        }
      }
    };
    std::ranges::for_each(launch_.arguments, check, &KernelArgument::data);
    std::ranges::for_each(launch_.pointees, check);
  }

  void on_atomic(const void* address, std::size_t bytes) noexcept override {
    for (Searches* searches : {&of_items_, &of_step_}) {
      std::ranges::for_each(*searches, [&](RaceSearch& search) { search.on_atomic(address, bytes); });
      tell(*searches, [&](ViewRaces& races) { races.on_atomic(static_cast<const std::byte*>(address), bytes); });
    }
    std::ranges::for_each(watches_, [&](Watch& watch) { watch.on_atomic(address); });
    observer_.unless_memory_is_short([&] { check_not_pinned(address_of(address), bytes); });
  }

  void on_element(const void* address, std::size_t bytes, std::size_t unit) noexcept override {
    for (Searches* searches : {&of_items_, &of_step_}) {
      tell(*searches, [&](ViewRaces& races) { races.on_element(static_cast<const std::byte*>(address), bytes, unit); });
    }
  }

  void on_outside(std::size_t dimension, Index index, Index extent) noexcept override {
    observer_.unless_memory_is_short([&] {
      report(concat("uses index ", static_cast<std::ptrdiff_t>(index), " in dimension ", dimension,
                    " of a view, whose extent there is ", extent));
    });
  }

  void check_not_pinned(std::uintptr_t address, std::size_t bytes) {
    for (std::size_t position = 0; position < arguments_.size(); ++position) {
      const KernelArgument& one = arguments_[position];
      if (const std::size_t offset = address - address_of(one.data); offset < one.bytes) {
        if (one.combined) {
          return;  // a histogram works in any memory
        }
        address = address_of(launch_.arguments[position].data) + offset;  // the kernel may have been given a copy
        break;
      }
    }
    const std::lock_guard lock{inspector_.mutex};
    const Block* block = inspector_.memory.find(address);
    if (block != nullptr && block->kind == MemoryKind::pinned && work_.operation && !work_.operation->reported) {
      report(concat("uses an atomic on ", inspector_.memory.describe({address, address + bytes}),
                    "; most GPUs have no atomics on host memory, so use a Buffer"));
    }
  }

  void* begin_group(Index number, std::size_t local_bytes) override {
    if ((!local_block_ || local_block_->capacity < local_bytes) &&
        local_block_.emplace(MemoryKind::shared, local_bytes, page_size()).data == nullptr) {
      local_block_.reset();
      throw std::bad_alloc{};
    }
    if (local_.data == nullptr) {
      local_ = {.data = local_block_->data, .bytes = local_bytes, .alone = true, .scalar = 4};
      local_block_->allocate(local_bytes, work_.call, 0);
    }
    steps_to_search_ = number == 0 ? most_steps : 0;
    return std::memset(local_.data, Block::poison, local_bytes);
  }

  void run_erased(Index count, Body body, const void* context) override {
    const std::pair items{body, context};
    const auto piece = [](const void* step, std::size_t begin, std::size_t end) {
      const auto& [one, its_context] = *static_cast<decltype(items)*>(step);
      for (std::size_t item = begin; item < end; ++item) {
        one(its_context, item);
      }
    };
    if (std::exchange(in_step_, true)) {
      observer_.unless_memory_is_short([&] { report("starts a step inside another, which would hang a GPU"); });
      piece(&items, 0, count);
      return;
    }
    const auto leave = gsl::finally([&] {
      in_step_ = false;
      of_step_ = {};
    });
    if (count > 1 && steps_to_search_ != 0) {
      --steps_to_search_;
      observer_.unless_memory_is_short([&] {
        search_arguments(of_step_, 64 * kib);
        of_step_.emplace_back(local_, RaceSearch::local_memory, local_.bytes, command_.kernel_name() != nullptr);
      });
    }
    run_in_parts({piece, &items, count}, of_step_);
    report_races(of_step_, "two items of one step");
  }

  const Work& work_;
  const LaunchCommand& command_ = work_.command->as<LaunchCommand>();
  const DescribedLaunch& launch_ = DescribedLaunch::of(command_);
  Inspector& inspector_;
  Observer& observer_;
  std::optional<Block>& local_block_;
  std::vector<KernelArgument> arguments_;  // as the kernel has them now: a fenced span is at its copy
  std::list<FencedSpan> spans_;
  std::list<Watch> watches_;
  Searches of_items_;
  Searches of_step_;
  KernelArgument local_;
  std::uint64_t loops_ = 0;
  std::size_t steps_to_search_ = 0;
  bool in_step_ = false;
};

}  // namespace hetero::detail::checked
