// Runs a kernel while the host waits, and passes on what it reports.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <hetero/backends/gpu/print.hpp>
#include <hetero/backends/gpu/stream.hpp>
#include <hetero/kernel/detail/report.hpp>
#include <memory>
#include <string>

namespace hetero::detail::gpu {

/// Room for a report on a device, and for copies of it on the host. It must not outlive the device.
class ReportMemory : Immovable {
 public:
  ReportMemory(const Device& device, std::size_t on_device, std::size_t on_host, const Call& call)
      : device_{device},
        on_host_{device.allocate_staging(on_host, call)},
        on_device_{device.allocate_unaligned(MemoryKind::device, on_device, call)} {
    if (on_device_ == nullptr) {
      call.fail(Errc::out_of_memory, "the device has no room for the ", on_device, " bytes of a kernel's report");
    }
  }

  ~ReportMemory() { device_.release(on_device_, MemoryKind::device); }

  std::byte* on_host() const noexcept { return on_host_.get(); }
  Report* on_device() const noexcept { return reinterpret_cast<Report*>(on_device_); }

 private:
  const Device& device_;
  std::shared_ptr<std::byte[]> on_host_;
  std::byte* on_device_;
};

/// Waits for the kernel, writes its text to stdout, and throws its failure.
/// `memory` has room for a whole report on each side.
inline void launch_and_report(const Launch& command, Scratch scratch, Stream& stream, const ReportMemory& memory,
                              const Call& call) {
  constexpr std::size_t heading = Report::heading;
  Report& report = *reinterpret_cast<Report*>(memory.on_host());
  std::memset(memory.on_host(), 0, heading);
  stream.copy(CopyShape::contiguous(memory.on_device(), &report, heading), call);
  command.append_to(stream, scratch, memory.on_device(), call);
  stream.copy(CopyShape::contiguous(&report, memory.on_device(), heading), call);
  stream.drain(call);
  if (const std::size_t used = std::min<std::size_t>(report.used, Report::capacity); used != 0) {
    stream.copy(CopyShape::contiguous(report.records, memory.on_device()->records, used), call);
    stream.drain(call);
    const std::string text = Printer::format({report.records, used});
    std::fwrite(text.data(), 1, text.size(), stdout);
  }
  if (report.dropped != 0) {
    std::fprintf(stderr, "hetero: %u calls of printf in the kernel %s were dropped, as a launch has room for 1 MiB\n",
                 report.dropped, command.name);
  }
  if (report.failed != 0) {
    throw command.error(report);
  }
}

}  // namespace hetero::detail::gpu
