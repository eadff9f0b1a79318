// What the templates of core ask of the Manager's state, which they need not know.
#pragma once

#include <cstddef>
#include <hetero/detail/backend/contract.hpp>
#include <memory>
#include <string>
#include <vector>

namespace hetero::detail {

/// The options that every backend has.
struct Settings {
  std::size_t memory_limit;
  std::size_t cache_limit;
  std::size_t workers;
  FailureHandler on_failure;
  std::string trace;
};

struct OpenDriver {
  std::string name;
  std::vector<std::shared_ptr<DeviceState>> devices;
};

/// A backend's `open`, with the type of its options erased.
using OpenBackend = std::vector<DriverPort> (*)(const void* options, Runtime& runtime, const Call& call);

std::vector<OpenDriver> open_manager(Settings settings, OpenBackend open, const void* options, const Call& call);

/// Synchronizes every list of the Manager that `device` belongs to.
void synchronize_all(const DeviceState& device, const Call& call);

/// Refuses an empty handle, and one that a forked child has inherited.
const std::shared_ptr<DeviceState>& usable(const std::shared_ptr<DeviceState>& device, const Call& call);

/// Checks the request, and waits for the frees that will come by themselves before it gives up.
OwnedBlock allocate(const DeviceState& device, BlockRequest request, const Call& call);

/// Stands for the memory that users allocate on `device` by other means.
Allocation& foreign_block(const DeviceState& device) noexcept;

}  // namespace hetero::detail
