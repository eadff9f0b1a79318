// What a checked device keeps of a launch: which bytes its kernel may read and write.
#pragma once

#include <algorithm>
#include <hetero/detail/launch/missing_code.hpp>
#include <hetero/detail/memory/device_state.hpp>
#include <vector>

namespace hetero::detail::checked {

/// An argument that is no pointer has no `data`.
struct KernelArgument {
  std::byte* data = nullptr;
  std::size_t bytes = 0;
  bool writes = false;
  /// It is declared to be shared, or is a pointer of unknown extent.
  bool unchecked = false;
  bool span = false;
  /// The library writes it, for a reducer or an algorithm.
  bool combined = false;
  /// The host may touch no other part of the block while the kernel runs.
  bool alone = false;
  std::size_t element = 1;
  /// The widest that a single number in an element may be taken to be.
  std::size_t scalar = 1;
};

struct DescribedLaunch final : PreparedLaunch {
  /// `command` is a launch on a checked list.
  static const DescribedLaunch& of(const Command& command) noexcept {
    return static_cast<const DescribedLaunch&>(*command.as<LaunchCommand>().prepared);
  }

  /// Throws what a GPU would, for pageable memory and for a kernel without code.
  explicit DescribedLaunch(const LaunchRequest& request)
      : arguments(request.arguments.size()), captures{request.kernel.captures}, has_groups{request.kernel.has_groups} {
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      const LaunchArgument& given = request.arguments[index];
      const ParameterLayout& layout = given.type->layout;
      if (given.in_scratch || !(given.range || layout.pointer)) {
        continue;  // a value, or the list's own memory, cannot conflict with other work
      }
      refuse_pageable(given, request.device.memory->addresses(), request.call);
      const bool reducer = given.type->role != ParameterType::Role::plain;
      arguments[index] = {
          .data = given.data,
          .bytes = given.bytes,
          .writes = given.writes,
          .unchecked = given.unchecked || !given.range,
          .span = layout.sized && !reducer,
          .combined = reducer || request.kernel.of_library,
          .alone =
              !borrowed(given.block) && (given.block->kind == MemoryKind::device || given.block->bytes == given.bytes),
          .element = layout.pointer ? std::max<std::size_t>(layout.bytes, 1) : 1,
          .scalar = std::min<std::size_t>(layout.alignment, layout.kind == ParameterLayout::Kind::other ? 4 : 8)};
    }
    if (request.kernel.binary != nullptr) {
      refuse_as_a_gpu(request);
    }
    for (const Ref<Allocation>& block : request.found) {
      const auto given = [&](const KernelArgument& one) {
        return address_of(one.data) - address_of(block->data) <= block->bytes;
      };
      if (block->kind == MemoryKind::device && std::ranges::none_of(arguments, given)) {
        pointees.push_back(block->data);
      }
      for (KernelArgument& one : arguments) {
        one.span = one.span && !given(one);  // the kernel could tell a copy of the span from the buffer
      }
    }
    std::ranges::sort(pointees);
    pointees.erase(std::ranges::unique(pointees).begin(), pointees.end());
  }

  std::vector<KernelArgument> arguments;
  /// The device buffers that its captures and structures point to, and that no argument is a part of.
  std::vector<const std::byte*> pointees;
  bool captures;
  bool has_groups;

 private:
  /// For a launch that a GPU could have been given in this device's place.
  static void refuse_as_a_gpu(const LaunchRequest& request) {
    if (request.kernel.code == nullptr) {
      if (request.kernel.binary->has_code()) {
        refuse_without_code(request);
      }
      return;
    }
    AddressMap& ours = request.device.memory->addresses();
    for (const PassedWord& passed : request.kernel.code->passed.all()) {
      const bool inside =
          passed.part != 0 && passed.use != PassedWord::Use::value && request.pointer_argument(passed) == nullptr;
      const auto* pointer = std::bit_cast<const std::byte*>(inside ? request.word(passed) : 0);
      if (pointer != nullptr && !ours.covers(pointer) && !ours.covers(pointer - 1)) {
        request.call.fail(Errc::invalid_argument, request.describe(passed), ", at ", Hex{address_of(pointer)},
                          ", is pageable memory, which a kernel on a GPU cannot use",
                          LaunchRequest::remedy_for(passed));
      }
    }
  }

  static void refuse_pageable(const LaunchArgument& argument, AddressMap& ours, const Call& call) {
    const std::byte* pointer = argument.data;
    if (argument.range && argument.bytes != 0 && !ours.covers(pointer)) {
      call.fail(Errc::invalid_argument, "a kernel on a GPU cannot use the ", argument.bytes,
                " bytes of pageable memory at ", Hex{address_of(pointer)}, "; use a HostBuffer");
    }
    // A pointer may be the end of a buffer.
    if (!argument.range && pointer != nullptr && !ours.covers(pointer) && !ours.covers(pointer - 1)) {
      call.fail(Errc::invalid_argument, "a kernel on a GPU cannot use the pointer ", Hex{address_of(pointer)},
                " to pageable memory; use a HostBuffer");
    }
  }
};

}  // namespace hetero::detail::checked
