// Lets a list go on past kernels that may fail. One that does sets a flag on the device, which makes the later ones do
// nothing. The host learns of it at the next marker.
#pragma once

#include <cstddef>
#include <cstring>
#include <hetero/backends/gpu/reports.hpp>

namespace hetero::detail::gpu {

/// One thread at a time uses it, and polls its markers. It must not outlive its device.
class FailureWatch : Immovable {
 public:
  explicit FailureWatch(const Device& device) noexcept : device_{device} {}

  /// Whether a kernel may have failed without the host knowing yet.
  bool pending() const noexcept { return unchecked_ || read_ != checks_; }
  /// Whether `arm` may be called.
  bool has_room() const noexcept { return checks_ - read_ < most_checks; }
  /// Null until `arm` is first called.
  Report* report() const noexcept { return memory_ ? memory_->on_device() : nullptr; }

  /// Before a kernel that may fail.
  void arm(Stream& stream, const Call& call) {
    if (!memory_) {
      memory_ = std::make_unique<ReportMemory>(device_, Report::heading, (most_checks + 1) * Report::heading, call);
      std::memset(slot(0), 0, (most_checks + 1) * Report::heading);
    }
    if (stale_) {
      stream.copy(CopyShape::contiguous(report(), slot(most_checks), Report::heading), call);
    }
    stale_ = false;
    unchecked_ = true;
  }

  /// The stream's marker. While `pending`, it follows a copy of the report, and no other list can wait for it on the
  /// device, which would not skip that list's commands.
  Ref<Marker> mark(Stream& stream, bool timed, const Call& call) {
    if (!pending()) {
      return stream.mark(timed, call);
    }
    const Ref<Check> check = make_ref<Check>(*this);
    if (unchecked_) {
      stream.copy(CopyShape::contiguous(slot((checks_ + 1) % most_checks), report(), Report::heading), call);
      unchecked_ = false;
      ++checks_;
    }
    check->number = checks_;
    check->inner = stream.mark(timed, call);
    return check;
  }

  /// All that the device has been given has failed, whatever it reports.
  void forget() noexcept {
    read_ = checks_;
    unchecked_ = false;
    stale_ = true;
  }

 private:
  /// So many markers may follow kernels that may fail, before a list has to wait for the first.
  static constexpr std::size_t most_checks = 1024;

  struct Check final : Marker {
    explicit Check(FailureWatch& owner) noexcept : watch{owner} {}

    bool reached() override {
      const bool passed = inner->reached();
      if (passed && number > watch.read_) {
        watch.read(*this);
      }
      return passed;
    }

    void settle() noexcept override { inner->settle(); }
    Tick time() override { return inner->time(); }

    FailureWatch& watch;
    Ref<Marker> inner;
    std::size_t number = 0;
  };

  std::byte* slot(std::size_t index) const noexcept { return memory_->on_host() + (index * Report::heading); }

  /// The launch that failed is still alive, as it comes after the last marker that was reached.
  void read(Check& check) {
    read_ = check.number;
    if (const auto& found = *reinterpret_cast<const ReportHeading*>(slot(read_ % most_checks)); found.failed != 0) {
      forget();
      const Launch& launch = Launch::tagged(found.launch);
      check.failure = std::make_exception_ptr(launch.error(found));
      check.failure_site = launch.site;
    }
  }

  const Device& device_;
  std::unique_ptr<ReportMemory> memory_;  // the last slot on the host holds zeros
  bool stale_ = true;                     // the device's report is not known to be clear
  bool unchecked_ = false;                // a kernel that may fail comes after the last copy
  std::size_t checks_ = 0;                // the copies of the report that the stream has been given
  std::size_t read_ = 0;                  // and those that the host has seen
};

}  // namespace hetero::detail::gpu
