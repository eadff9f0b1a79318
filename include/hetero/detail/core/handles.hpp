// What the templates of core ask of the Manager's state, which they need not know.
#pragma once

#include <hetero/detail/backend/contract.hpp>
#include <memory>
#include <string>
#include <vector>

namespace hetero::detail {

struct OpenDriver {
  std::string_view backend;
  std::string name;
  std::vector<std::shared_ptr<DeviceState>> devices;
};

/// Starts a Manager's threads, and opens `entry`.
std::vector<OpenDriver> open_manager(BackendEntry entry, const ManagerOptions& options, const Call& call);

/// Whether `given` is the backend's name, in any letter case.
bool is_name_of(const BackendEntry& entry, std::string_view given) noexcept;

/// Synchronizes every list of the Manager that `device` belongs to.
void synchronize_all(const DeviceState& device, const Call& call);

/// Refuses an empty handle, and one that a forked child has inherited.
const std::shared_ptr<DeviceState>& usable(const std::shared_ptr<DeviceState>& device, const Call& call);

/// Checks the request, and waits for the frees that will come by themselves before it gives up.
OwnedBlock allocate(const DeviceState& device, BlockRequest request, const Call& call);

/// Stands for the memory that users allocate on `device` by other means.
Allocation& foreign_block(const DeviceState& device) noexcept;

}  // namespace hetero::detail
