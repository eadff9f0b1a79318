// One run of a launch on the device's thread, with the checks that look inside a kernel.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <gsl/util>
#include <hetero/backends/checked/detail/block.hpp>
#include <hetero/backends/checked/detail/fenced_spans.hpp>
#include <hetero/backends/checked/detail/memory.hpp>
#include <hetero/backends/checked/detail/races.hpp>
#include <hetero/backends/checked/detail/seeded_order.hpp>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace hetero::detail::checked {

class KernelRun final : host_code::Inspection, AtomicListener, Immovable {
 public:
  KernelRun(const LaunchCommand& command, const Memory& memory, std::uint64_t seed) noexcept
      : command_{command},
        launch_{DescribedLaunch::of(command)},
        memory_{memory},
        seed_{seed},
        outer_{of_this_thread()} {
    of_this_thread() = this;
  }
  ~KernelRun() { of_this_thread() = outer_; }

  /// Throws what the kernel does.
  void run(Scratch scratch) {
    const HostWork work = command_.plan(scratch, this);
    if (command_.items() > 1) {
      constexpr std::size_t most = 16 * mib;
      const std::size_t each = launch_.has_groups ? 64 * kib : 256;
      attempt([&] { start(items_, written(std::max(256 * kib, std::min(command_.items(), most / each) * each))); });
    }
    if (work.job) {
      fenced(FencedSpans::Fence::after, [&] {
        for (Loop loop; (loop = work.job->next()).count != 0;) {
          run_in_parts(loop, items_);
        }
      });
      check_margins();
    } else if (std::ranges::none_of(launch_.arguments, &KernelArgument::span)) {
      run_in_parts(work.loop, items_);
    } else {
      // It is the first item that reads before a span, if any does.
      const std::size_t split = work.loop.count > 1 ? 1 : 0;
      fenced(FencedSpans::Fence::after, [&] { run_in_parts(work.loop, items_, split); });
      fenced(FencedSpans::Fence::before, [&] { run_in_parts({work.loop.body, work.loop.context, split}, items_); });
    }
    report(items_, launch_.has_groups ? "two groups" : "two items");
  }

  /// For the fault handler.
  bool handle_fault(const Fault& fault) noexcept {
    const bool of_items = items_ && items_->handle_fault(fault);
    const bool of_step = step_ && step_->handle_fault(fault);
    return of_items || of_step || (spans_ && spans_->handle_fault(fault.address));
  }

  /// The first.
  std::optional<std::string> finding;
  /// Some check was left out.
  bool short_of_memory = false;

 private:
  static constexpr std::size_t parts = 8;
  /// Those of the first group are searched for races, up to this many.
  static constexpr std::size_t most_steps = 32;
  static constexpr std::size_t margin = 256;

  struct FreeLocal {
    void operator()(std::byte* memory) const noexcept { free_pages(memory, 0); }
  };

  template <std::invocable Check>
  void attempt(const Check& check) try {
    check();
  } catch (const std::bad_alloc&) {
    short_of_memory = true;
  }

  std::byte* data_of(std::size_t position) const noexcept {
    std::byte* copy = spans_ ? spans_->copy_of(position) : nullptr;
    return copy != nullptr ? copy : launch_.arguments[position].data;
  }

  /// The first `most` bytes of each argument in which a second write is a race.
  std::vector<Written> written(std::size_t most) const {
    std::vector<Written> memory;
    for (std::size_t position = 0; position < launch_.arguments.size(); ++position) {
      const KernelArgument& one = launch_.arguments[position];
      const auto shares = [&](const KernelArgument& other) {
        return (other.unchecked || other.combined) &&
               intersect(one.data, one.bytes, other.data, std::max<std::size_t>(other.bytes, 1));
      };
      if (one.writes && one.bytes != 0 && std::ranges::none_of(launch_.arguments, shares)) {
        memory.push_back({position, data_of(position), std::min(one.bytes, most), one.element, one.scalar, one.alone});
      }
    }
    return memory;
  }

  void start(std::optional<Races>& races, const std::vector<Written>& memory) const {
    if (!memory.empty()) {
      races.emplace(memory, command_.kernel_name() != nullptr);
    }
  }

  void report(const std::optional<Races>& races, const char* culprits) {
    attempt([&] {
      if (const auto place = races && !finding ? races->finding() : std::nullopt) {
        finding = concat("has ", culprits, " that write ", *place,
                         "; use a reducer or hetero's atomics, or pass it through unchecked");
      }
    });
  }

  void run_in_parts(const Loop& loop, std::optional<Races>& races, std::size_t first = 0) {
    const ShuffledLoop shuffled{loop, mix(seed_, ++loops_), first};
    for (std::size_t part = 0, count = std::min(races ? parts : 1, shuffled.runs()); part < count; ++part) {
      races ? races->run_part([&] { shuffled.run(part, count); }) : shuffled.run();
    }
  }

  template <std::invocable Items>
  void fenced(FencedSpans::Fence fence, const Items& items) {
    const auto put_back = gsl::finally([&] { spans_.reset(); });
    attempt([&] { spans_.emplace(command_, fence); });
    for (std::size_t position = 0; items_ && position < launch_.arguments.size(); ++position) {
      items_->relocate(position, data_of(position));
    }
    items();
    attempt([&] { finding = finding || !spans_ ? finding : spans_->finding(); });
  }

  void on_atomic(const void* address, std::size_t bytes) noexcept override {
    for (std::optional<Races>* races : {&items_, &step_}) {
      if (*races) {
        (*races)->on_atomic(address, bytes);
      }
    }
    if (!finding) {
      attempt([&] { check_not_pinned(address_of(address), bytes); });
    }
  }

  void check_not_pinned(std::uintptr_t address, std::size_t bytes) {
    for (std::size_t position = 0; position < launch_.arguments.size(); ++position) {
      const KernelArgument& one = launch_.arguments[position];
      if (const std::size_t offset = address - address_of(data_of(position)); offset < one.bytes) {
        if (one.combined) {
          return;  // a histogram works in any memory
        }
        address = address_of(one.data) + offset;  // the kernel may have been given a copy
        break;
      }
    }
    if (memory_.is_pinned(address)) {
      finding = concat("uses an atomic on ", memory_.describe({address, address + bytes}),
                       "; most GPUs have no atomics on host memory, so use a Buffer");
    }
  }

  void* begin_group(Index number, std::size_t local_bytes) override {
    check_margins();
    local_bytes_ = local_bytes;
    if (!local_) {
      // Whole pages, so that they can be watched.
      local_.reset(
          static_cast<std::byte*>(allocate_pages(round_up(local_bytes + (2 * margin), page_size()), page_size())));
      local_ ? void() : throw std::bad_alloc{};
    }
    steps_to_search_ = number == 0 ? most_steps : 0;
    return std::fill_n(local_.get(), local_bytes + (2 * margin), Block::poison) - margin - local_bytes;
  }

  void check_margins() {
    const auto intact = [](const std::byte* first) {
      return std::all_of(first, first + margin, [](std::byte one) { return one == Block::poison; });
    };
    if (local_ && !finding && !(intact(local_.get()) && intact(local_.get() + margin + local_bytes_))) {
      attempt([&] { finding = "wrote outside its local memory"; });
    }
  }

  void run_erased(Index count, Body body, const void* context) override {
    const std::pair items{body, context};
    const auto piece = [](const void* step, std::size_t begin, std::size_t end) {
      const auto& [one, its_context] = *static_cast<decltype(items)*>(step);
      for (std::size_t item = begin; item < end; ++item) {
        one(its_context, item);
      }
    };
    if (in_step_) {
      attempt([&] { finding = finding.value_or("starts a step inside another, which would hang a GPU"); });
      piece(&items, 0, count);
      return;
    }
    in_step_ = true;
    const auto leave = gsl::finally([&] {
      in_step_ = false;
      step_.reset();
    });
    if (count > 1 && steps_to_search_ != 0) {
      --steps_to_search_;
      attempt([&] {
        std::vector<Written> memory = written(64 * kib);
        memory.push_back({Written::local_memory, local_.get() + margin, local_bytes_, 1, 4, true});
        start(step_, memory);
      });
    }
    run_in_parts({piece, &items, count}, step_);
    report(step_, "two items of one step");
  }

  const LaunchCommand& command_;
  const DescribedLaunch& launch_;
  const Memory& memory_;
  const std::uint64_t seed_;
  AtomicListener* const outer_;
  std::uint64_t loops_ = 0;
  std::optional<FencedSpans> spans_;
  std::optional<Races> items_;
  std::optional<Races> step_;
  std::unique_ptr<std::byte, FreeLocal> local_;
  std::size_t local_bytes_ = 0;
  std::size_t steps_to_search_ = 0;
  bool in_step_ = false;
};

}  // namespace hetero::detail::checked
