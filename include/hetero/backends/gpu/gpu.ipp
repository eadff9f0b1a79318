// The bodies of backends/gpu that are not templates.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <hetero/backends/gpu/engine.hpp>
#include <hetero/backends/gpu/entry_point.hpp>
#include <hetero/backends/gpu/kernel_handle.hpp>
#include <hetero/backends/gpu/launch.hpp>
#include <hetero/backends/gpu/passes.hpp>
#include <hetero/detail/base/linkage.hpp>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace hetero::detail::gpu {

HETERO_DETAIL_INLINE std::unique_ptr<Engine> Device::open_engine(const ListOptions& options, const Call& call) {
  return std::make_unique<GpuEngine>(*this, open_stream(options.copy_engine, call), call);
}

inline std::string describe(const ParameterLayout& layout) {
  constexpr std::array kinds{"a value", "a signed integer", "an unsigned integer", "a floating-point number"};
  return concat(layout.sized     ? "a span of "
                : layout.pointer ? "a pointer to "
                                 : "",
                kinds.at(static_cast<std::size_t>(layout.kind)), " of ", layout.bytes, " bytes, aligned to ",
                layout.alignment, ",");
}

inline void check_layouts(const EmbeddedModule& module, std::span<const std::uint64_t> layouts, const char* name,
                          const Call& call) {
  constexpr const char* remedy = " for the device; give both compilers the same definitions";
  if (module.parameters != layouts.size()) {
    call.fail(Errc::invalid_argument, name, " has ", layouts.size(), " parameters for the host, but ",
              module.parameters, remedy);
  }
  for (std::size_t index = 0; index < layouts.size(); ++index) {
    const auto host = ParameterLayout::decode(layouts[index]);
    if (const auto device = ParameterLayout::decode(module.layouts[index]); !host.agrees_with(device)) {
      call.fail(Errc::invalid_argument, "argument ", index, " of ", name, " is ", describe(host), " for the host, but ",
                describe(device), remedy);
    }
  }
}

HETERO_DETAIL_INLINE const EmbeddedModule& find_module(std::span<const EmbeddedModule* const> modules,
                                                       CodeFormat format, std::string_view key,
                                                       std::span<const std::uint64_t> layouts, const char* name,
                                                       const Call& call) {
  const auto words = [](const EmbeddedModule* module) { return std::span{module->words, module->size}; };
  // Every kernel's body has one, so a second is the user's.
  const bool in_unnamed_namespace = key.find("_GLOBAL__N") != key.rfind("_GLOBAL__N");
  bool tools_were_missing = false;
  const EmbeddedModule* found = nullptr;
  for (const EmbeddedModule* module : modules) {
    tools_were_missing |= module->format == format && module->size == 0;
    if (module->format != format || module->key != key) {
      continue;
    }
    if (found != nullptr && in_unnamed_namespace && !std::ranges::equal(words(found), words(module))) {
      call.fail(Errc::invalid_argument, "two files of one name define ", name, " in unnamed namespaces; rename one");
    }
    found = module;
  }
  if (const bool spirv = format == CodeFormat::spirv; found == nullptr) {
    call.fail(Errc::unsupported, "the program has no ", spirv ? "SPIR-V" : "PTX", " for ", name,
              !tools_were_missing ? (key.find("KernelEntryINS0_9algorithm") != std::string_view::npos
                                         ? "; link hetero::algorithm"
                                         : "; give its file to hetero_add_kernels in CMake")
              : spirv             ? "; install clang and llvm-spirv, and run CMake again"
                                  : "; install clang and libclc, or see the build's warning");
  }
  check_layouts(*found, layouts, name, call);
  return *found;
}

HETERO_DETAIL_INLINE SourceLaunchBase::SourceLaunchBase(const LaunchRequest& request, const EmbeddedModule& module,
                                                        const char* name)
    : Launch{request},
      entry_{Device::of(request.device).kernel_of(request.device, module, name, site)},
      range_{request.range},
      atomic_targets_{module.atomic_targets} {
  reports = module.reports;
}

HETERO_DETAIL_INLINE CodeFormat SourceLaunchBase::format_for(const LaunchRequest& request) noexcept {
  return Device::of(request.device).format;
}

/// Whether the pool knows that `device` can address the block. Asking the driver would cost more than the rest of the
/// append.
inline bool known_to(const Device& device, const Allocation* block) noexcept {
  return !borrowed(block) && device.can_address(block);
}

HETERO_DETAIL_INLINE void SourceLaunchBase::check_pointer(const LaunchRequest& request, std::size_t index,
                                                          const void* pointer, bool writes) const {
  const Device& device = Device::of(request.device);
  const Allocation* block = request.arguments[index].block;
  const bool pinned = known_to(device, block) ? Device::of(*block).is_pinned(block->kind)
                                              : entry_->check_pointer(index, pointer, request.call);
  if (pinned && !device.host_atomics && writes && atomic_targets_[index] && pointer != nullptr) {
    request.call.fail(Errc::unsupported, "argument ", index, " of ", kernel_name(), " is host memory, on which device ",
                      request.device.index, " has no atomics; use a Buffer");
  }
}

HETERO_DETAIL_INLINE std::size_t SourceLaunchBase::staged_bytes(const LaunchRequest& request, std::size_t index,
                                                                const void* bins) {
  const Device& device = Device::of(request.device);
  const ArgumentExtent& extent = request.arguments[index];
  if (device.host_atomics || extent.bytes == 0) {
    return 0;
  }
  const bool pinned = known_to(device, extent.block) ? Device::of(*extent.block).is_pinned(extent.block->kind)
                                                     : device.locate(bins, request.call) == Device::Location::pinned;
  return pinned ? round_up(extent.bytes, sizeof(Word)) : 0;
}

HETERO_DETAIL_INLINE void SourceLaunchBase::append_packed(Stream& stream, std::span<const Word> values,
                                                          std::span<const void* const> pointers,
                                                          const Cooperation* cooperation, Scratch scratch,
                                                          Report* report, const Call& call) const {
  Packet packet;
  std::memcpy(packet.words, values.data(), values.size_bytes());
  std::array<Argument, 2 + max_argument_words> arguments;
  std::size_t count = 0;
  const auto add_pointer = [&](const auto& pointer) {
    arguments[count++] = {ValueKind::pointer, sizeof(void*), static_cast<const void*>(&pointer)};
  };
  const std::size_t words = values.size() + (cooperation != nullptr ? 1 : 0);
  arguments[count++] = {ValueKind::other, offsetof(Packet, words) + (words * sizeof(Word)), &packet};
  std::array<const void*, max_argument_words> addresses;
  for (std::size_t index = 0; index < pointers.size(); ++index) {
    const bool in_scratch = cooperation != nullptr && cooperation->in_scratch[index];
    add_pointer(addresses[index] = in_scratch ? scratch.data() + address_of(pointers[index]) : pointers[index]);
  }
  PassLaunch pass{};
  if (cooperation != nullptr) {
    add_pointer(pass.from);
    add_pointer(pass.to);
  }
  if (reports) {
    add_pointer(report);
  }
  const auto append = [&](const Index3& origin, const Grid& grid) {
    packet.origin = origin;
    entry_->append(stream, grid, {.given = std::span{arguments}.first(count)}, call);
  };
  if (cooperation == nullptr) {
    packet.end = range_;
    const Sides group = group_for(range_, entry_->limits());
    for_each_grid(range_, group, group, entry_->limits(), append);
    return;
  }
  for_each_pass(range_, *cooperation, scratch.data(), [&](const PassLaunch& next) {
    pass = next;
    packet.end = pass.range;
    packet.words[values.size()] = static_cast<Word>(pass.pass);
    for_each_grid(pass.groups, {lane_count, 1, 1}, {1, 1, 1}, entry_->limits(), append);
  });
  for (const auto& [offset, bytes, result] : staged_bins_) {
    stream.copy(CopyShape::contiguous(result, scratch.data() + offset, bytes), call);
  }
}

HETERO_DETAIL_INLINE ModuleLaunchBase::ModuleLaunchBase(const LaunchRequest& request, KernelState kernel,
                                                        std::span<const Argument> arguments)
    : Launch{request}, kernel_{std::move(kernel)} {
  kernel_->entry->check_launch(Device::of(request.device), {kernel_->arguments, arguments}, request.call);
  if (items != 0) {
    grid_ = kernel_->entry->grid_for(request.range, request.call);
  }
}

HETERO_DETAIL_INLINE const char* ModuleLaunchBase::kernel_name() const noexcept {
  return kernel_->entry->name().c_str();
}

HETERO_DETAIL_INLINE void ModuleLaunchBase::append_with(Stream& stream, std::span<const Argument> arguments,
                                                        const Call& call) const {
  kernel_->entry->append(stream, grid_, {kernel_->arguments, arguments}, call);
}

HETERO_DETAIL_INLINE const KernelState& usable(const KernelState& kernel, const Call& call) {
  call.require(kernel, "kernel");
  kernel->entry->pool().runtime().process.check(call);
  return kernel;  // NOLINT(bugprone-return-const-ref-from-parameter): callers pass members
}

HETERO_DETAIL_INLINE KernelState with_memory(const KernelState& kernel, const Operand& memory, const Call& call) {
  const Pool& pool = kernel->entry->pool();
  check_owner(pool, memory, call);
  auto block = block_of(pool, memory);
  if (block) {
    block->note_users(~std::uint64_t{0});  // any list may launch it
  }
  return with_value(kernel, argument_for(memory.bytes != 0 ? memory.data : nullptr), std::move(block), call);
}

HETERO_DETAIL_INLINE KernelState with_value(const KernelState& kernel, Argument argument, Ref<Allocation> block,
                                            const Call& call) {
  kernel->entry->check_argument(kernel->arguments.size(), argument, call);
  auto bound =
      std::make_shared<BoundKernel>(BoundKernel{kernel->entry, kernel->arguments, {}, std::move(block), kernel});
  if (const auto* value = static_cast<const std::byte*>(argument.value)) {
    bound->value.assign(value, value + argument.bytes);
    argument.value = bound->value.data();
  }
  bound->arguments.push_back(argument);
  return bound;
}

}  // namespace hetero::detail::gpu
