// The kernels, lists and queues of the L0Manager interface.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/compat/detail/driver_calls.hpp>
#include <type_traits>
#include <utility>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): the names are those that existing code calls
namespace l0 {

/// How many groups a launch has along each side.
struct GroupCount {
  std::uint32_t groupCountX;
  std::uint32_t groupCountY;
  std::uint32_t groupCountZ;
};

/// A kernel with its group size. Safe from any thread.
class L0Kernel {
 public:
  /// Usually made by `L0Module::create_kernel`.
  explicit L0Kernel(hetero::level_zero::Kernel kernel) noexcept : kernel_{std::move(kernel)} {}

  /// It stays ours. Each launch sets its arguments and its group size.
  ze_kernel_handle_t handle() const { return hetero::level_zero::native(kernel_); }

 private:
  friend class L0CommandList;
  hetero::level_zero::Kernel kernel_;
};

/// Runs the lists of one device. Safe from any thread.
class L0CommandQueue {
 public:
  /// Usually `L0Device::command_queue` gives one. Throws the driver's error, as a `hetero::Error`.
  explicit L0CommandQueue(const hetero::Device<hetero::LevelZero>& device, hetero::detail::Site site = {})
      : queue_{device, {"command_queue", site}} {}

  /// It stays ours.
  ze_command_queue_handle_t handle() const noexcept { return queue_.handle.get(); }

 private:
  friend class L0CommandList;
  friend class L0Manager;
  hetero::detail::compat::DriverQueue queue_;
};

/// Its commands run in order, when it is submitted, and their memory must last until then. One thread at a time uses a
/// list. After a submission has failed, appending throws `invalid_state` until one succeeds.
class L0CommandList {
  using Site = hetero::detail::Site;
  using Addresses = std::vector<hetero::detail::compat::ArgumentAddress>;

 public:
  /// Usually made by `L0Device::create_command_list`. Throws the driver's error, as a `hetero::Error`.
  explicit L0CommandList(const hetero::Device<hetero::LevelZero>& device, Site site = {})
      : list_{device, {"create_command_list", site}} {}

  /// It stays ours. What is appended through it follows the earlier commands.
  ze_command_list_handle_t handle() const noexcept { return list_.handle(); }

  /// 0 bytes do nothing. Throws `invalid_argument` for null or memory that the device cannot reach, and `overlap`.
  void copy(void* destination, const void* source, std::size_t bytes, Site site = {}) {
    hetero::detail::compat::translating_errors([&] { list_.copy(destination, source, bytes, {"copy", site}); });
  }

  /// Each argument is the address of a value, which is read now. Throws `size_mismatch` if the kernel takes another
  /// number of them, and `invalid_argument` if one does not suit its parameter.
  template <class... Args>
    requires((std::is_void_v<Args> || std::is_trivially_copyable_v<Args>) && ...)
  void launch(L0Kernel& kernel, const GroupCount& groups, Args*... args) {
    append_launch(&kernel, groups, {args...}, {});
  }

  /// The same, but each element is an argument's value. A null kernel is `invalid_argument`.
  void launch(L0Kernel* kernel, std::vector<std::int8_t*>& arguments, const GroupCount& groups, Site site = {}) {
    Addresses addresses;
    for (std::int8_t* const& value : arguments) {
      addresses.push_back({{hetero::detail::gpu::ValueKind::other, sizeof value, static_cast<const void*>(&value)}});
    }
    append_launch(kernel, groups, addresses, site);
  }

  /// Returns when the commands have finished. The list is then empty, and can be used again. Throws `invalid_argument`
  /// for another device's queue, and the driver's error.
  void submit(L0CommandQueue& queue, Site site = {}) {
    hetero::detail::compat::translating_errors([&] { list_.submit(queue.queue_, {"submit", site}); });
  }

 private:
  void append_launch(const L0Kernel* kernel, const GroupCount& groups, const Addresses& addresses, Site site) {
    const hetero::Index3 count{groups.groupCountX, groups.groupCountY, groups.groupCountZ};
    hetero::detail::compat::translating_errors(
        [&] { list_.launch(kernel != nullptr ? &kernel->kernel_ : nullptr, count, addresses, {"launch", site}); });
  }

  hetero::detail::compat::DriverList list_;
};

}  // namespace l0
// NOLINTEND(readability-identifier-naming)
