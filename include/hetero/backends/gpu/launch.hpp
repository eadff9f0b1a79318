// A launch that a GPU has checked and packed.
#pragma once

#include <hetero/detail/backend/kernel_error.hpp>
#include <hetero/detail/backend/launch.hpp>
#include <hetero/kernel/detail/report.hpp>

namespace hetero::detail::gpu {

class Stream;

struct Launch : PreparedLaunch {
  /// `command` is a launch on a GPU's list.
  static const Launch& of(const Command& command) noexcept {
    return static_cast<const Launch&>(*command.as<LaunchCommand>().prepared);
  }

  /// How a report names the launch.
  Word tag() const noexcept { return address_of(this) + 1; }
  static const Launch& tagged(Word tag) noexcept { return *std::bit_cast<const Launch*>(tag - 1); }

  /// `report` is null unless the kernel prints, or it or an earlier one may fail.
  virtual void append_to(Stream& stream, Scratch scratch, Report* report, const Call& call) const = 0;

  /// The failure that `report` has.
  Error error(const ReportHeading& report) const {
    const Call call{"launch", site};
    const FailureSite& at = failures[std::min<std::size_t>(report.failed, failures.size()) - 1];
    return at.thrown ? call.error(Errc::assertion, concat("the kernel ", at.text, " at ", at.file, ":", at.line))
                     : error_of({at.text, at.file, at.line, report.index, report.size}, call);
  }

  std::source_location site;
  std::span<const FailureSite> failures;
  bool prints = false;
  /// Whether it does nothing if its report has a failure.
  bool skippable = false;
};

}  // namespace hetero::detail::gpu
