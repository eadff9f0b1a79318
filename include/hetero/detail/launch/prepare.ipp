// The checks of a launch that are the same on every device.
#pragma once

#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/launch/append.hpp>
#include <hetero/detail/memory/device_state.hpp>

namespace hetero::detail {

[[noreturn, gnu::cold]] inline void refuse_memory(const LaunchArgument& memory, bool on_host, const Call& call) {
  const char* owner = on_host ? "a GPU's memory" : "the CPU's memory";
  call.fail(Errc::invalid_argument, "a kernel on this device cannot use the ", memory.bytes, " bytes of ",
            pageable(memory.block) ? "pageable memory" : owner, " at ", Hex{address_of(memory.data)},
            pageable(memory.block) ? "; use a HostBuffer" : "; copy them to a buffer of this device");
}

/// A reducer's result has one element and is apart from the other results. A histogram is apart from every argument, as
/// its bins are written while the items run.
inline void check_output(const LaunchRequest& request, std::size_t index) {
  using enum ParameterType::Role;
  const LaunchArgument& output = request.arguments[index];
  if (output.type->role == fold && output.elements != 1) {
    request.call.fail(Errc::size_mismatch, "argument ", index, " is a reducer's result, and must have 1 element, not ",
                      output.elements);
  }
  for (std::size_t position = 0; position < request.arguments.size(); ++position) {
    const LaunchArgument& other = request.arguments[position];
    if ((output.type->role == histogram || other.type->role == fold) && position != index && output.bytes != 0 &&
        other.bytes != 0 && intersect(output.data, output.bytes, other.data, other.bytes)) {
      request.call.fail(Errc::overlap, "argument ", index, " is a reducer's result, and overlaps argument ", position);
    }
  }
}

/// The host's kernel must not follow a pointer into a GPU's memory.
inline void check_found_blocks(const LaunchRequest& request) {
  for (const PassedWord& passed : request.kernel.code->passed.all()) {
    if (passed.part != 0 && passed.use != PassedWord::Use::value &&
        !host_can_touch(request.block_at(std::bit_cast<const std::byte*>(request.word(passed))))) {
      request.call.fail(
          Errc::invalid_argument, request.describe(passed),
          " is a GPU's memory, which a kernel on this device cannot use; copy it to a buffer of this device");
    }
  }
}

HETERO_DETAIL_INLINE std::unique_ptr<PreparedLaunch> prepare_launch(const Sink& sink, const LaunchRequest& request) {
  for (std::size_t index = 0; index < request.arguments.size(); ++index) {
    const LaunchArgument& argument = request.arguments[index];
    if (argument.range && argument.bytes != 0 &&
        !(sink.on_host ? host_can_touch(argument.block) : of_gpu(argument.block))) {
      refuse_memory(argument, sink.on_host, request.call);
    }
    if (argument.type->role != ParameterType::Role::plain) {
      check_output(request, index);
    }
  }
  if (sink.port.beside_gpus && !request.found.empty() && request.kernel.code != nullptr) {
    check_found_blocks(request);
  }
  return sink.port.prepare(request);
}

}  // namespace hetero::detail
