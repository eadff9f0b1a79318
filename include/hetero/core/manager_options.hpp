// The options of every Manager, and of `dispatch`.
#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/core/error.hpp>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace hetero {
namespace detail::bases {

/// A device as its driver names it: by an ordinal, or by a handle.
struct NativeDevice {
  NativeDevice(int number) noexcept : ordinal{number} {}
  // Not any pointer, so that a pair of iterators is no list of two devices.
  template <class Opaque>
    requires std::is_class_v<Opaque>
  NativeDevice(Opaque* pointer) noexcept : handle{pointer} {}

  int ordinal = -1;
  void* handle = nullptr;
};

/// Can be given as a list, or as a vector of the driver's own type.
struct NativeDevices : std::vector<NativeDevice> {
  using std::vector<NativeDevice>::vector;

  template <std::convertible_to<NativeDevice> T>
  NativeDevices(const std::vector<T>& given) : std::vector<NativeDevice>(given.begin(), given.end()) {}
};

}  // namespace detail::bases

/// `Manager<B>::Options`, for every `B`. A backend ignores the options of other backends. A Manager throws
/// `invalid_argument` for a value out of range.
struct ManagerOptions {
  /// For `Manager<>` and `dispatch`. If empty, HETERO_BACKEND chooses; and if that is empty too, the machine does.
  std::string backend = {};
  /// From 1 to 1,024, for the backends that make up their devices. Each has its own pool; all share the workers.
  std::size_t devices = 1;
  /// Bytes of device and shared memory that each device may hold. 0 means all that the device has.
  std::size_t memory_limit = 0;
  /// Bytes of idle blocks that each pool may keep. By default 512 MiB, or half of a discrete GPU's own memory.
  std::optional<std::size_t> cache_limit = {};
  /// Host threads, up to 8,192. 0 means one for each core that the affinity mask and the cgroup quota allow.
  std::size_t workers = 0;
  /// Takes the failures that nobody saw. By default, each is one line on stderr.
  FailureHandler on_failure = nullptr;
  /// A file to write the timeline to. If empty, HETERO_TRACE may name one.
  std::string trace = {};
  /// The widest vectors that the CPU backend's kernels may use: 128, 256 or 512. It changes no result.
  std::size_t vector_bits = 512;

  // For the checked backend.

  /// Chooses the order of work. By default HETERO_SEED, or else 0.
  std::optional<std::uint64_t> seed = std::nullopt;
  /// Above 0. How long nothing may be able to run before an untimed wait gives up on other threads and processes.
  std::chrono::duration<double> deadlock_timeout = std::chrono::seconds{10};
  /// This allocation, counted from 1, throws `out_of_memory`. 0 means none.
  std::uint64_t fail_allocation = 0;
  /// The device is lost at this copy, fill or launch, counted from 1 as they are appended. 0 means never.
  std::uint64_t lose_device_at = 0;

  // For one GPU backend, which the Manager's type or `backend` must name.

  /// What `dlopen` is given. If empty, the driver's usual library.
  std::string loader = {};
  /// If set, the handle of the only driver to use, on a backend that has several.
  void* driver = nullptr;
  /// If set, a context of `driver` to use in place of a new one. It must outlive everything made from the Manager.
  void* context = nullptr;
  /// If not empty, the devices to use: their ordinals, or the handles of devices or sub-devices of `driver`.
  detail::bases::NativeDevices native_devices = {};
};

/// What `dispatch` takes.
using DispatchOptions = ManagerOptions;

}  // namespace hetero
