// The kernels, lists and queues of the L0Manager interface.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/compat/exception.hpp>
#include <hetero/backends/level_zero/detail/stream.hpp>
#include <hetero/backends/level_zero/native.hpp>
#include <memory>
#include <mutex>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace hetero::detail::compat {

/// Keeps a device's driver alive, for the objects that are destroyed through it.
struct DeviceRef {
  explicit DeviceRef(Device<LevelZero> of)
      : device{std::move(of)}, hardware{&ze::Device::of(*Access::state(device, Call{}))} {}

  Device<LevelZero> device;
  const ze::Device* hardware;
};

}  // namespace hetero::detail::compat

namespace l0 {

// NOLINTBEGIN(readability-identifier-naming): the names are those that existing code uses
struct GroupCount {
  std::uint32_t groupCountX;
  std::uint32_t groupCountY;
  std::uint32_t groupCountZ;
};
// NOLINTEND(readability-identifier-naming)

class L0Kernel {
 public:
  explicit L0Kernel(hetero::level_zero::Kernel kernel) noexcept : kernel_{std::move(kernel)} {}

  ze_kernel_handle_t handle() const { return hetero::level_zero::native(kernel_); }

 private:
  friend class L0CommandList;
  hetero::level_zero::Kernel kernel_;
};

/// Safe from any thread.
class L0CommandQueue {
 public:
  explicit L0CommandQueue(const hetero::Device<hetero::LevelZero>& device, hetero::detail::Site site = {})
      : on_{device} {
    const auto desc = hetero::detail::ze::queue_desc(on_.hardware->compute_group);
    const auto& api = on_.hardware->api();
    queue_ = create(api, api.zeCommandQueueCreate, api.zeCommandQueueDestroy, {"command_queue", site},
                    on_.hardware->driver->context, on_.hardware->handle, &desc);
  }

  ze_command_queue_handle_t handle() const noexcept { return queue_.get(); }

 private:
  friend class L0CommandList;
  friend class L0Manager;

  /// Runs `list`, unless it is null, and waits for all of the queue's work.
  void run(ze_command_list_handle_t list, const hetero::detail::Call& call) {
    const std::lock_guard lock{mutex_};
    if (list != nullptr) {
      on_.hardware->api().zeCommandQueueExecuteCommandLists(call, handle(), 1, &list, nullptr);
    }
    on_.hardware->api().zeCommandQueueSynchronize(call, handle(), UINT64_MAX);
  }

  hetero::detail::compat::DeviceRef on_;
  hetero::detail::ze::Owned<ze_command_queue_handle_t> queue_;
  std::mutex mutex_;
};

/// Its commands run in order, when it is submitted. One thread at a time uses a list.
class L0CommandList {
  using Site = hetero::detail::Site;
  using Call = hetero::detail::Call;
  using Argument = hetero::detail::ze::Argument;

 public:
  explicit L0CommandList(const hetero::Device<hetero::LevelZero>& device, Site site = {})
      : on_{device},
        stream_{hetero::detail::ze::Stream::regular(*on_.hardware, on_.hardware->compute_group,
                                                {"create_command_list", site})} {}

  ze_command_list_handle_t handle() const noexcept { return stream_.handle(); }

  void copy(void* destination, const void* source, std::size_t bytes, Site site = {}) {
    if (bytes == 0) {
      return;
    }
    hetero::detail::compat::translating_errors([&] {
      const Call call{"copy", site};
      check_reach(destination, call);
      check_reach(source, call);
      if (hetero::detail::intersect(destination, bytes, source, bytes)) {
        call.fail(hetero::Errc::overlap, "the two ranges of ", bytes, " bytes overlap");
      }
      append(call, [&] {
        stream_.copy(
            {.to = static_cast<std::byte*>(destination), .from = static_cast<const std::byte*>(source), .width = bytes},
            call);
      });
    });
  }

  /// Each argument is the address of a value, which is read now.
  template <class... Args>
    requires((std::is_void_v<Args> || std::is_trivially_copyable_v<Args>) && ...)
  void launch(L0Kernel& kernel, const GroupCount& groups, Args*... args) {
    launch_with(&kernel, groups, {"launch", std::source_location::current()}, sizeof...(Args),
                [&](std::size_t index, [[maybe_unused]] const auto& parameter) {
                  const std::array<Argument, sizeof...(Args)> all{describe(args, parameter)...};
                  return all.at(index);
                });
  }

  /// Each element is an argument's value.
  void launch(L0Kernel* kernel, std::vector<std::int8_t*>& arguments, const GroupCount& groups, Site site = {}) {
    launch_with(kernel, groups, {"launch", site}, arguments.size(), [&](std::size_t index, const auto& /*parameter*/) {
      return Argument{hetero::detail::ze::ValueKind::other, sizeof(void*), static_cast<const void*>(&arguments[index])};
    });
  }

  /// Returns when the commands have finished. The list is then empty, and can be used again.
  void submit(L0CommandQueue& queue, Site site = {}) {
    hetero::detail::compat::translating_errors([&] {
      const Call call{"submit", site};
      if (queue.on_.hardware != on_.hardware) {
        call.fail(hetero::Errc::invalid_argument, "the queue belongs to another device than the list");
      }
      if (!std::exchange(closed_, true)) {
        on_.hardware->api().zeCommandListClose(call, handle());
      }
      queue.run(handle(), call);
      on_.hardware->api().zeCommandListReset(call, handle());
      closed_ = false;
      kernels_.clear();
    });
  }

 private:
  /// A void pointer says nothing of its value, which is taken to be what the kernel wants.
  template <class T>
  static Argument describe(T* address, const hetero::detail::ze::Parameter& parameter) noexcept {
    if constexpr (!std::is_void_v<T>) {
      if (address != nullptr) {
        return hetero::detail::ze::argument_for(*address);
      }
    }
    return {parameter.kind, parameter.bytes, static_cast<const void*>(address)};
  }

  /// The barrier comes after the command, so that what the user appends through `handle` follows it too.
  template <std::invocable Command>
  void append(const Call& call, const Command& command) {
    if (closed_) {
      call.fail(hetero::Errc::invalid_state, "the list's submission failed; it can only be submitted again");
    }
    command();
    stream_.fence(call);
  }

  void check_reach(const void* memory, const Call& call) const {
    if (memory == nullptr || !on_.hardware->reaches(on_.hardware->driver->place_of(memory, call).device)) {
      call.fail(hetero::Errc::invalid_argument, "the address ", hetero::detail::Hex{hetero::detail::address_of(memory)},
                " is null, or on a device that the list's cannot reach; use copyDeviceToDevice");
    }
  }

  template <std::invocable<std::size_t, const hetero::detail::ze::Parameter&> ArgumentAt>
  void launch_with(const L0Kernel* kernel, const GroupCount& groups, const Call& call, std::size_t count,
                   const ArgumentAt& argument_at) {
    hetero::detail::compat::translating_errors([&] {
      if (kernel == nullptr) {
        call.fail(hetero::Errc::invalid_argument, "the kernel is null");
      }
      const auto& entry = *hetero::detail::Access::state(kernel->kernel_, call)->entry;
      std::vector<Argument> arguments;
      for (std::size_t index = 0; index < count; ++index) {
        const auto parameters = entry.parameters();
        arguments.push_back(
            argument_at(index, index < parameters.size() ? parameters[index] : hetero::detail::ze::Parameter{}));
      }
      entry.check_launch(*on_.hardware, {arguments}, 0, call);
      const auto [x, y, z] = entry.group_size();
      const hetero::Index3 range{hetero::Index{x} * groups.groupCountX, hetero::Index{y} * groups.groupCountY,
                                 hetero::Index{z} * groups.groupCountZ};
      if (range.x != 0 && range.y != 0 && range.z != 0) {
        kernels_.push_back(kernel->kernel_);
        append(call, [&] { entry.append(stream_, entry.grid_for(range, call), {arguments}, call); });
      }
    });
  }

  hetero::detail::compat::DeviceRef on_;
  std::vector<hetero::level_zero::Kernel> kernels_;  // that the list refers to
  hetero::detail::ze::Stream stream_;
  bool closed_ = false;  // stays set if a submission fails, which can then be repeated
};

}  // namespace l0
