// Opening a backend, and finding its drivers and devices.
#pragma once

#include <cstddef>
#include <hetero/core/driver.hpp>
#include <utility>
#include <vector>

namespace hetero {

/// A copyable handle to an open backend and its workers, safe from any thread. The workers end when the last Manager,
/// device, list and recording have gone. A call on a moved-from one, or in a forked child, throws `invalid_state`.
template <Backend B = Auto>
class Manager {
 public:
  /// The same type for every backend.
  using Options = ManagerOptions;

  // The constructors are hidden, as `Auto` orders its devices by the kernels of the binary that calls them.

  /// Opens the backend with its default options.
  [[gnu::visibility("hidden")]] Manager(detail::Site site = {}) : Manager{Options{}, site} {}

  /// Throws `no_device` if the backend finds none, `invalid_argument` for an option outside its range, and `system` if
  /// the workers or the trace cannot be started.
  [[gnu::visibility("hidden")]] explicit Manager(const Options& options, detail::Site site = {})
      : Manager{detail::Access{}, detail::open_manager(entry(), options, {"Manager", site})} {}

  /// False once it has been moved from.
  explicit operator bool() const noexcept { return !devices_.empty(); }

  /// At least 1.
  std::size_t device_count(detail::Site site = {}) const { return checked({"device_count", site}).devices_.size(); }

  /// Devices are numbered from 0, across all drivers. Throws `out_of_range` for any other number.
  Device<B> device(std::size_t index, detail::Site site = {}) const {
    return checked({"device", site}).devices_[{index, site}];
  }

  /// A range of all devices, whose `[]` throws `out_of_range`.
  detail::HandleRange<Device<B>> devices(detail::Site site = {}) const { return checked({"devices", site}).devices_; }
  /// The drivers, as a range with a checked `[]`.
  detail::HandleRange<Driver<B>> drivers(detail::Site site = {}) const { return checked({"drivers", site}).drivers_; }

  /// Waits for every list, and then rethrows the first failure. Inside queued work it throws `invalid_state` if it
  /// would have to wait.
  void synchronize(detail::Site site = {}) const {
    const detail::Call call{"synchronize", site};
    synchronize_all(first_device(call), call);
  }

 private:
  friend detail::Access;

  Manager(detail::Access /*tag*/, std::vector<detail::OpenDriver> opened);

  /// Copies the entry when compiling. At run time, the dynamic linker might give another binary's variable.
  static consteval detail::BackendEntry entry() noexcept { return detail::InternalsOf<B>::entry; }

  const detail::DeviceState& first_device(const detail::Call& call) const {
    if (devices_.empty()) {
      call.fail(Errc::invalid_state, "the Manager has been moved from");
    }
    return *detail::Access::state(*devices_.begin(), call);
  }

  const Manager& checked(const detail::Call& call) const {
    first_device(call);
    return *this;
  }

  detail::HandleRange<Driver<B>> drivers_;
  detail::HandleRange<Device<B>> devices_;
};

// Outside the class, so that `extern template` keeps it out of a program that links hetero::compiled.
template <Backend B>
Manager<B>::Manager(detail::Access /*tag*/, std::vector<detail::OpenDriver> opened) {
  std::vector<Driver<B>> drivers;
  std::vector<Device<B>> all;
  for (detail::OpenDriver& driver : opened) {
    std::vector<Device<B>> devices;
    devices.reserve(driver.devices.size());
    for (const auto& device : driver.devices) {
      devices.push_back(all.emplace_back(detail::Access::make<Device<B>>(device)));
    }
    drivers.push_back(detail::Access::make<Driver<B>>(std::move(driver.name), std::move(devices)));
  }
  drivers_ = {"drivers", std::move(drivers)};
  devices_ = {"device", std::move(all)};
}

}  // namespace hetero
