// The plain structs that describe a device and go with its calls.
#pragma once

#include <cstddef>
#include <string>

namespace hetero {

/// `other` is any other accelerator that a driver lists.
enum class DeviceType { cpu, gpu, other };

/// What `device.properties()` gives. It never changes.
struct DeviceProperties {
  std::string name = {};
  DeviceType type = DeviceType::other;
  /// Workers on the CPU; execution units on a GPU.
  std::size_t compute_units = 0;
  /// In bytes, before `memory_limit` is applied.
  std::size_t memory = 0;
  std::size_t max_allocation = 0;
  bool fp64 = false;
};

/// In bytes.
struct MemoryStats {
  /// Asked for by buffers that live, or that a command or recording keeps alive.
  std::size_t in_use = 0;
  /// Taken from the device: `in_use`, rounding, and idle blocks.
  std::size_t reserved = 0;
  /// The highest `in_use` so far.
  std::size_t peak = 0;
  /// The most that can be reserved.
  std::size_t capacity = 0;

  /// Compares every figure.
  friend bool operator==(const MemoryStats&, const MemoryStats&) = default;
};

/// For the constructor of any kind of buffer.
struct BufferOptions {
  /// A power of two up to 1 GiB. A buffer is always aligned for its elements, and to 64 bytes.
  std::size_t alignment = 64;
};

/// For `create_command_list`.
struct ListOptions {
  /// Prefers the device's copy engine, where it has one.
  bool copy_engine = false;
};

}  // namespace hetero
