// Runs a copy, a fill or a launch on the device's thread, and judges the memory faults of the device and the host.
#pragma once

#include <cstdlib>
#include <gsl/util>
#include <hetero/backends/checked/detail/kernel_run.hpp>
#include <hetero/backends/checked/detail/scheduler.hpp>
#include <hetero/backends/cpu/detail/engine.hpp>
#include <hetero/detail/os/fault_handler.hpp>
#include <optional>

namespace hetero::detail::checked {

class Runner final : FaultListener, Immovable {
 public:
  Runner(Inspector& inspector, const SeededScheduler& scheduler) noexcept
      : inspector_{inspector}, scheduler_{scheduler} {
    FaultHandler::instance().add(*this);
  }
  ~Runner() { FaultHandler::instance().remove(*this); }

  /// The command that the calling thread is running; null if there is none.
  const Work* running() const noexcept { return scheduler_.on_own_thread() ? running_ : nullptr; }

  /// On the device's thread. Throws what a kernel does.
  void run(Work& work, Scratch scratch, Observer& observer) {
    const Command& command = *work.command;
    observer.unless_memory_is_short([&] {
      const std::lock_guard lock{inspector_.mutex};
      inspector_.begin(work);
      inspector_.memory.open(scratch.data());
    });
    running_ = &work;
    const auto finish = gsl::finally([&] {
      running_ = nullptr;
      kernel_.reset();
    });
    if (command.kind == Command::Kind::launch) {
      kernel_.emplace(work, inspector_, observer, local_memory_).run(scratch);
    } else {
      ShuffledLoop{cpu::plan(command, {}).loop, mix(inspector_.seed, work.number)}.run(0, 1);
    }
  }

 private:
  /// A kernel may use any live buffer, even one that is not among its arguments.
  [[gnu::cold]] bool handle_fault(const Fault& fault) noexcept override {
    const bool by_device = scheduler_.on_own_thread();
    if (by_device && kernel_ && kernel_->handle_fault(fault)) {
      return true;
    }
    const std::lock_guard lock{inspector_.mutex};
    Block* block = inspector_.memory.find(fault.address);
    if (block == nullptr) {
      return false;
    }
    if (block->on_device() && block->linked && (block->host_users != 0 || inspector_.memory.is_open_for_good())) {
      block->open();  // a kernel's watch has closed what the host may touch
      return true;
    }
    // Another thread may have opened everything since the fault.
    if (!inspector_.memory.is_open_for_good() && (!by_device || !block->in_use || block->linked)) {
      explain_and_abort(*block, address_of(fault.address), by_device);
    }
    inspector_.memory.open(*block);
    return true;
  }

  [[noreturn]] void explain_and_abort(const Block& block, std::uintptr_t address, bool by_device) const noexcept {
    print_in_handler("hetero: %s touched byte %jd of the %s%s of %zu bytes made at %s:%u, ",
                     by_device ? "a kernel" : "the host", block.offset_of(address), block.in_use ? "" : "freed ",
                     block.origin.name, block.size, block.origin.site.file_name(), block.origin.site.line());
    if (const Block::Writers* writer = block.writers_of({address, address + 1})) {
      print_in_handler("while the %s at %s:%u, which writes bytes [%jd, %jd), is pending", writer->call.name,
                       writer->call.site.file_name(), writer->call.site.line(), block.offset_of(writer->bytes.first),
                       block.offset_of(writer->bytes.end));
    } else {
      print_in_handler("which %s", block.on_device() ? "is device memory" : "was being written");
    }
    print_in_handler(" (seed %ju)\n", std::uintmax_t{inspector_.seed});
    if (const Work* work = running()) {
      print_in_handler("hetero: that kernel was launched at %s:%u\n", work->call.site.file_name(),
                       work->call.site.line());
    }
    std::abort();
  }

  [[gnu::cold]] void report_at_exit() noexcept override {
    const std::lock_guard lock{inspector_.mutex};
    std::exchange(inspector_.findings, {}).report(nullptr);
  }

  Inspector& inspector_;
  const SeededScheduler& scheduler_;
  // These are the device's thread's own.
  const Work* running_ = nullptr;
  std::optional<Block> local_memory_;
  std::optional<KernelRun> kernel_;
};

}  // namespace hetero::detail::checked
