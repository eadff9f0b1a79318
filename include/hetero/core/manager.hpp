// Opening a backend, and finding its drivers and devices.
#pragma once

#include <cstddef>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/access.hpp>
#include <hetero/detail/backend/contract.hpp>
#include <hetero/detail/core/manager_state.hpp>
#include <hetero/core/device.hpp>
#include <hetero/detail/observe/probe.hpp>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace hetero {
namespace detail {

/// A shared, fixed sequence with checked indices. Its elements live as long as the handle that gave it.
template <class T>
class HandleRange {
 public:
  HandleRange() = default;
  HandleRange(const char* what, std::vector<T> items)
      : what_{what}, items_{std::make_shared<const std::vector<T>>(std::move(items))} {}

  std::size_t size() const noexcept { return items_ ? items_->size() : 0; }
  bool empty() const noexcept { return size() == 0; }
  const T* begin() const noexcept { return items_ ? items_->data() : nullptr; }
  const T* end() const noexcept { return begin() + size(); }

  /// An operator cannot have a defaulted parameter, so the index carries the call site.
  struct Location {
    Location(std::size_t at, Site where = {}) noexcept : index{at}, site{where} {}
    std::size_t index;
    Site site;
  };

  const T& operator[](const Location& place) const {
    if (place.index >= size()) {
      Call{what_, place.site}.fail(Errc::out_of_range, "there is no index ", place.index, " among ", size());
    }
    return begin()[place.index];
  }

 private:
  const char* what_ = "";
  std::shared_ptr<const std::vector<T>> items_;
};

}  // namespace detail

/// A copyable handle: the devices that share a driver.
template <Backend B>
class Driver {
 public:
  Driver() = default;

  explicit operator bool() const noexcept { return !devices_.empty(); }
  const std::string& name(detail::Site site = {}) const { return checked({"name", site}).name_; }
  detail::HandleRange<Device<B>> devices(detail::Site site = {}) const { return checked({"devices", site}).devices_; }

 private:
  friend detail::Access;
  Driver(std::string name, std::vector<Device<B>> devices)
      : name_{std::move(name)}, devices_{"devices", std::move(devices)} {}

  const Driver& checked(const detail::Call& call) const {
    call.require(!devices_.empty(), "driver");
    return *this;
  }

  std::string name_;
  detail::HandleRange<Device<B>> devices_;
};

/// A copyable handle to an open backend and its workers, safe from any thread.
template <Backend B>
class Manager {
 public:
  using Options = typename B::Options;

  Manager(detail::Site site = {}) : Manager{Options{}, site} {}

  explicit Manager(const Options& options, detail::Site site = {}) {
    const detail::Call call{"Manager", site};
    const auto context =
        detail::ManagerState::create({options.memory_limit, options.cache_limit, options.workers, options.on_failure}, call);
    std::vector<Driver<B>> drivers;
    std::vector<Device<B>> all;
    auto ports = detail::InternalsOf<B>::open(options, context->runtime()->workers.count(), call);
    detail::observe(*context->runtime(), ports.front().conductor, options.trace, call);
    for (auto& driver : ports) {
      std::vector<Device<B>> devices;
      devices.reserve(driver.devices.size());
      for (const auto& port : driver.devices) {
        devices.push_back(all.emplace_back(detail::Access::make<Device<B>>(context->add_device(port))));
      }
      drivers.push_back(detail::Access::make<Driver<B>>(std::move(driver.name), std::move(devices)));
    }
    drivers_ = {"drivers", std::move(drivers)};
    devices_ = {"device", std::move(all)};
  }

  /// False once it has been moved from.
  explicit operator bool() const noexcept { return !devices_.empty(); }

  std::size_t device_count(detail::Site site = {}) const { return checked({"device_count", site}).devices_.size(); }

  /// Devices are numbered from 0, across all drivers.
  Device<B> device(std::size_t index, detail::Site site = {}) const {
    return checked({"device", site}).devices_[{index, site}];
  }

  detail::HandleRange<Device<B>> devices(detail::Site site = {}) const { return checked({"devices", site}).devices_; }
  detail::HandleRange<Driver<B>> drivers(detail::Site site = {}) const { return checked({"drivers", site}).drivers_; }

  /// Synchronizes every list, and then rethrows the first failure.
  void synchronize(detail::Site site = {}) const {
    const detail::Call call{"synchronize", site};
    context(call).synchronize(nullptr, call);
  }

 private:
  detail::ManagerState& context(const detail::Call& call) const {
    if (devices_.empty()) {
      call.fail(Errc::invalid_state, "the Manager has been moved from");
    }
    return *detail::Access::state(*devices_.begin(), call)->manager;
  }

  const Manager& checked(const detail::Call& call) const {
    context(call);
    return *this;
  }

  detail::HandleRange<Driver<B>> drivers_;
  detail::HandleRange<Device<B>> devices_;
};

}  // namespace hetero
