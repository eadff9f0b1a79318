// The driver's handles behind our objects. They stay ours: do not destroy them.
// Each call throws `invalid_state` for an empty object, and is for the threads that may use that object.
#pragma once

#include <hetero/backends/level_zero/module.hpp>
#include <hetero/core/command_list.hpp>

namespace hetero::level_zero {

/// What `native(device)` gives. The handles stay the library's.
struct NativeDevice {
  ze_driver_handle_t driver;
  ze_context_handle_t context;
  ze_device_handle_t device;
};

/// All of a Manager's devices on one driver share the context.
NativeDevice native(const Device<LevelZero>& device, detail::Site site = {});

/// An immediate list. Append to it only between `synchronize` and the next use of `list`, and wait for what you append.
/// `CommandList::native` needs neither.
ze_command_list_handle_t native(const CommandList<LevelZero>& list, detail::Site site = {});

/// Valid while the module, or a kernel of it, lives.
ze_module_handle_t native(const Module& module, detail::Site site = {});

/// Each launch sets its arguments and group size. Use it only while no launch of it is queued.
ze_kernel_handle_t native(const Kernel& kernel, detail::Site site = {});

}  // namespace hetero::level_zero
