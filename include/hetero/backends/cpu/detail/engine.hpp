// What runs one CommandList on the host.
#pragma once

#include <hetero/backends/cpu/detail/fill.hpp>
#include <hetero/detail/list/parallel_loop.hpp>
#include <hetero/detail/list/sink.hpp>
#include <hetero/detail/observe/probe.hpp>

namespace hetero::detail::cpu {

/// How the host runs a copy, a fill or a launch.
inline HostWork plan(const Command& command, Scratch scratch) {
  switch (command.kind) {
    case Command::Kind::copy:
      return {plan_copy(command.as<CopyCommand>())};
    case Command::Kind::fill:
      return {plan_fill(command.as<FillCommand>())};
    default:
      return command.as<LaunchCommand>().plan(scratch, nullptr);
  }
}

static_assert(unit_for(Sink::small_bytes) >= Sink::small_bytes, "a command that skips the queue opens no loop");

/// Runs each command as one loop or several. A loop of one item runs at once, and any other is shared among threads.
class HostEngine : public Engine {
 public:
  explicit HostEngine(std::size_t threads) noexcept : threads_{threads} {}

  Submission submit(const Command& command, const ListResources& list) final {
    if (!loop_open_) {
      return run(work_for(command, list.scratch), list);
    }
    loop_open_ = false;
    HostWork rest{.job = std::move(job_)};
    const std::exception_ptr exception = list.loop.take_exception();
    return exception ? Submission{.exception = exception} : run(std::move(rest), list);
  }

 private:
  /// An exception is an error of the device.
  virtual HostWork work_for(const Command& command, Scratch scratch) { return plan(command, scratch); }

  Submission run(HostWork work, const ListResources& list) noexcept try {
    for (Loop& loop = work.loop; loop.count <= 1;) {
      if (loop.count == 0 && !work.job) {
        return {};
      }
      const TimeSpent spent{list.probe};
      if (loop.count == 1) {
        loop.run(0, 1);
      }
      loop = work.job ? work.job->next() : Loop{};
      if (loop.count == 0) {
        return {};
      }
    }
    job_ = std::move(work.job);
    loop_open_ = true;
    list.loop.open(work.loop, threads_);
    return {.loop_opened = true};
  } catch (...) {
    return {.exception = std::current_exception()};
  }

  const std::size_t threads_;
  bool loop_open_ = false;
  std::unique_ptr<Job> job_;  // of the command whose loop is open
};

}  // namespace hetero::detail::cpu
