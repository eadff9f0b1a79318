// The bodies of backends/gpu that are not templates.
#pragma once

#include <hetero/backends/gpu/embedded_launch.hpp>
#include <hetero/backends/gpu/engine.hpp>
#include <hetero/backends/gpu/kernel_handle.hpp>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/launch/missing_code.hpp>

namespace hetero::detail::gpu {

HETERO_DETAIL_INLINE std::unique_ptr<Engine> Device::open_engine(const DeviceState& owner, const ListOptions& options,
                                                                 const Call& call) {
  return std::make_unique<GpuEngine>(owner, open_stream(options.copy_engine, call), call);
}

/// A launch of a module's kernel, with a copy of its arguments.
class ModuleLaunch final : public Launch {
 public:
  ModuleLaunch(const Device& device, const LaunchRequest& request)
      : kernel_{*static_cast<const KernelState*>(request.kernel.of_module)} {
    name = kernel_->entry->name().c_str();
    std::size_t words = 0;
    for (const LaunchArgument& given : request.arguments) {
      words += given.value.value != nullptr ? divide_up(given.value.bytes, sizeof(Word)) : 0;
    }
    values_.resize(words);
    arguments_.reserve(request.arguments.size());
    Word* next = values_.data();
    for (const LaunchArgument& given : request.arguments) {
      if (Argument& argument = arguments_.emplace_back(given.value); argument.value != nullptr) {
        argument.value = std::memcpy(next, argument.value, argument.bytes);
        next += divide_up(argument.bytes, sizeof(Word));
      }
    }
    kernel_->entry->check_launch(device, {kernel_->arguments, arguments_}, request.call);
    if (request.items != 0) {
      grid_ = kernel_->entry->grid_for(request.range, request.call);
    }
  }

  void append_to(Stream& stream, Scratch /*scratch*/, Report* /*report*/, const Call& call) const override {
    kernel_->entry->append(stream, grid_, {kernel_->arguments, arguments_}, call);
  }

 private:
  KernelState kernel_;
  std::vector<Word> values_;
  std::vector<Argument> arguments_;
  Grid grid_{};
};

HETERO_DETAIL_INLINE std::unique_ptr<PreparedLaunch> Device::prepare(const LaunchRequest& request) {
  if (request.kernel.of_module != nullptr) {
    return std::make_unique<ModuleLaunch>(*this, request);
  }
  if (request.kernel.code == nullptr) {
    refuse_without_code(request);
  }
  return std::make_unique<EmbeddedLaunch>(*this, request);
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
