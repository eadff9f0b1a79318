// A launch that a GPU has checked and packed.
#pragma once

#include <hetero/detail/backend/launch.hpp>
#include <hetero/kernel/detail/report.hpp>

namespace hetero::detail::gpu {

class Stream;

struct Launch : PreparedLaunch {
  /// `command` is a launch on a GPU's list.
  static const Launch& of(const Command& command) noexcept {
    return static_cast<const Launch&>(*command.as<LaunchCommand>().prepared);
  }

  /// `report` is null unless the kernel `reports`.
  virtual void append_to(Stream& stream, Scratch scratch, Report* report, const Call& call) const = 0;

  /// Whether the kernel may print or fail, and so needs a `Report` in device memory.
  bool reports = false;
  std::span<const FailureSite> failures;
};

}  // namespace hetero::detail::gpu
