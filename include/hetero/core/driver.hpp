// The devices that share a driver.
#pragma once

#include <hetero/core/device.hpp>
#include <hetero/detail/core/handle_range.hpp>
#include <string>
#include <utility>
#include <vector>

namespace hetero {

/// A copyable handle, safe from any thread. A call on an empty one throws `invalid_state`.
template <Backend B = Auto>
class Driver {
 public:
  /// An empty handle.
  Driver() = default;

  /// False if default-constructed or moved from.
  explicit operator bool() const noexcept { return !devices_.empty(); }
  /// For people to read.
  const std::string& name(detail::Site site = {}) const { return checked({"name", site}).name_; }
  /// A range of its devices, whose `[]` throws `out_of_range`.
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

}  // namespace hetero
