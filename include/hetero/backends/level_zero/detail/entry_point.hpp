// A driver's kernel.
#pragma once

#include <cstdint>
#include <cstring>
#include <hetero/backends/gpu/entry_point.hpp>
#include <hetero/backends/level_zero/detail/program.hpp>
#include <hetero/backends/level_zero/detail/stream.hpp>
#include <memory>
#include <mutex>
#include <numeric>

namespace hetero::detail::ze {

class EntryPoint final : public gpu::EntryPoint {
 public:
  /// `kernel` is one of the program's. A `wanted_group` of zeros leaves the size to the kernel, or else to the driver.
  EntryPoint(const std::shared_ptr<const Program>& program, const gpu::Signature& kernel, const Index3& wanted_group,
             bool indirect_access, const Call& call)
      : gpu::EntryPoint{program->memory, program->index, kernel.name, kernel.parameters}, program_{program} {
    const ze_kernel_desc_t desc{ZE_STRUCTURE_TYPE_KERNEL_DESC, nullptr, 0, kernel.name.c_str()};
    handle_ = create(api_, api_.zeKernelCreate, api_.zeKernelDestroy, call, program->handle.get(), &desc);
    if (indirect_access) {
      api_.zeKernelSetIndirectAccess(call, handle(),
                                     ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST | ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE |
                                         ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED);
    }
    const ze_kernel_properties_t facts = properties(call);
    configure(facts.localMemSize, {facts.requiredGroupSizeX, facts.requiredGroupSizeY, facts.requiredGroupSizeZ},
              wanted_group, call);
    if (const auto [x, y, z] = group_size(); x != 0) {  // for those who launch through the native handle
      api_.zeKernelSetGroupSize(call, handle(), x, y, z);
    }
  }

  ze_kernel_handle_t handle() const noexcept { return handle_.get(); }

  ze_kernel_properties_t properties(const Call& call) const {
    auto facts = blank<ze_kernel_properties_t>(ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES);
    api_.zeKernelGetProperties(call, handle(), &facts);
    return facts;
  }

  /// The driver keeps arguments and group size in the kernel until the append, so all three are under one lock.
  void append(gpu::Stream& stream, const gpu::Grid& grid, const gpu::Arguments& arguments,
              const Call& call) const override {
    ze_command_list_handle_t list = static_cast<Stream&>(stream).next(call);
    const ze_group_count_t groups{grid.groups[0], grid.groups[1], grid.groups[2]};
    const std::lock_guard lock{mutex_};
    api_.zeKernelSetGroupSize(call, handle(), grid.group_size[0], grid.group_size[1], grid.group_size[2]);
    for (std::uint32_t index = 0; index < arguments.size(); ++index) {
      // Intel's older drivers look for a null pointer among their allocations, unless it is given as no value at all.
      const auto& [kind, bytes, value] = arguments[index];
      const bool null = parameters()[index].kind == ValueKind::pointer && std::memcmp(value, &no_address, bytes) == 0;
      api_.zeKernelSetArgumentValue(call, handle(), index, bytes, null ? nullptr : value);
    }
    api_.zeCommandListAppendLaunchKernel(call, list, handle(), &groups, nullptr, 0, nullptr);
  }

 private:
  static constexpr std::uintptr_t no_address = 0;

  gpu::Sides suggest_group_size(const Index3& range, const Call& call) const override {
    // The driver takes 32-bit sides, so a longer one is replaced by its greatest common divisor with a round number.
    const auto side = [](Index items) {
      return static_cast<std::uint32_t>(items <= UINT32_MAX ? items
                                                            : std::gcd(items, Index{256} * 9 * 5 * 7 * 11 * 13));
    };
    gpu::Sides size{};
    api_.zeKernelSuggestGroupSize(call, handle(), side(range.x), side(range.y), side(range.z), size.data(), &size[1],
                                  &size[2]);
    return size;
  }

  const std::shared_ptr<const Program> program_;
  const Api& api_ = program_->device.api();
  Owned<ze_kernel_handle_t> handle_;
  mutable std::mutex mutex_;
};

}  // namespace hetero::detail::ze
