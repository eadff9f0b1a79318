// Runs a kernel that may print or fail, and passes on what it reports.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <hetero/backends/gpu/print.hpp>
#include <hetero/backends/gpu/stream.hpp>
#include <hetero/detail/backend/kernel_error.hpp>
#include <hetero/kernel/detail/report.hpp>
#include <memory>
#include <string>

namespace hetero::detail::gpu {

/// One thread at a time uses it. It must not outlive its device.
class Reports : Immovable {
 public:
  Reports(const Device& device, const Call& call)
      : device_{const_cast<Device&>(device)},
        on_host_{device.allocate_staging(sizeof(Report), call)},
        on_device_{device.allocate_unaligned(MemoryKind::device, sizeof(Report), call)} {
    if (on_device_ == nullptr) {
      call.fail(Errc::out_of_memory, "the device has no room for the ", sizeof(Report), " bytes of a kernel's report");
    }
  }

  ~Reports() { device_.free(on_device_, MemoryKind::device, sizeof(Report), 1); }

  /// Waits for the kernel, writes its text to stdout, and throws its failure.
  void launch(const Launch& command, Scratch scratch, Stream& stream, const Call& call) const {
    constexpr std::size_t heading = offsetof(Report, records);
    Report& report = *reinterpret_cast<Report*>(on_host_.get());
    std::memset(on_host_.get(), 0, heading);
    stream.copy(CopyShape::contiguous(on_device_, &report, heading), call);
    command.append_to(stream, scratch, reinterpret_cast<Report*>(on_device_), call);
    stream.copy(CopyShape::contiguous(&report, on_device_, heading), call);
    stream.drain(call);
    if (const std::size_t used = std::min<std::size_t>(report.used, Report::capacity); used != 0) {
      stream.copy(CopyShape::contiguous(report.records, on_device_ + heading, used), call);
      stream.drain(call);
      const std::string text = Printer::format({report.records, used});
      std::fwrite(text.data(), 1, text.size(), stdout);
    }
    if (report.dropped != 0) {
      std::fprintf(stderr, "hetero: %u calls of printf in the kernel %s were dropped, as a launch has room for 1 MiB\n",
                   report.dropped, command.name);
    }
    if (report.failed != 0) {
      const FailureSite& site = command.failures[std::min<std::size_t>(report.failed, command.failures.size()) - 1];
      throw site.thrown
          ? call.error(Errc::assertion, concat("the kernel ", site.text, " at ", site.file, ":", site.line))
          : error_of({site.text, site.file, site.line, report.bin, report.bins}, call);
    }
  }

 private:
  Device& device_;
  std::shared_ptr<std::byte[]> on_host_;
  std::byte* on_device_;
};

}  // namespace hetero::detail::gpu
