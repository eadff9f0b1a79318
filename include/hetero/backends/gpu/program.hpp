// A module that a driver has built for one device, and what it says of its kernels.
#pragma once

#include <cstddef>
#include <hetero/backends/gpu/arguments.hpp>
#include <hetero/detail/memory/device_state.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace hetero::detail::gpu {

struct Signature {
  std::string name;
  std::vector<Parameter> parameters = {};
  /// Zeros unless the module's own text fixes the size of a group.
  Sides required_group = {};
};

/// It keeps the driver's objects alive but not the Manager's threads, so a command may drop the last reference.
struct Program : Immovable {
  explicit Program(const DeviceState& owner) noexcept : memory{owner.memory}, index{owner.index} {}

  /// Null if no kernel has that name. A kernel's definition comes after its declarations, so the last entry counts.
  const Signature* find(std::string_view name) const noexcept {
    const Signature* found = nullptr;
    for (const Signature& kernel : kernels) {
      found = kernel.name == name ? &kernel : found;
    }
    return found;
  }

  [[noreturn]] void fail_unknown(std::string_view name, const Call& call) const {
    std::string names;
    for (const Signature& kernel : kernels) {
      names += concat(names.empty() ? "; it has " : ", ", kernel.name);
    }
    call.fail(Errc::invalid_argument, "the module has no kernel \"", name, "\"", names);
  }

  /// The device's pool, which owns the device.
  const Ref<Pool> memory;
  const std::size_t index;
  std::vector<Signature> kernels;
  std::string build_log;
};

}  // namespace hetero::detail::gpu
