// The bodies of backends/gpu that are not templates.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <hetero/backends/gpu/entry_point.hpp>
#include <hetero/backends/gpu/launch.hpp>
#include <hetero/backends/gpu/queue.hpp>
#include <hetero/detail/base/linkage.hpp>
#include <memory>
#include <span>
#include <string_view>

namespace hetero::detail::gpu {

HETERO_DETAIL_INLINE Engine Device::open_engine(const ListOptions& options, const Call& call) {
  return {.queue = std::make_unique<Queue>(*this, options.copy_engine, call)};
}

HETERO_DETAIL_INLINE const EmbeddedModule& find_module(std::span<const EmbeddedModule* const> modules,
                                                       std::string_view key, const char* name, const Call& call) {
  const auto words = [](const EmbeddedModule* module) { return std::span{module->words, module->size}; };
  const bool in_unnamed_namespace = key.find("_GLOBAL__N") != std::string_view::npos;
  bool tools_were_missing = false;
  const EmbeddedModule* found = nullptr;
  for (const EmbeddedModule* module : modules) {
    tools_were_missing |= module->size == 0;
    if (module->key != key) {
      continue;
    }
    if (found != nullptr && in_unnamed_namespace && !std::ranges::equal(words(found), words(module))) {
      call.fail(Errc::invalid_argument, "two files of one name define ", name, " in unnamed namespaces; rename one");
    }
    found = module;
  }
  if (found == nullptr) {
    call.fail(Errc::unsupported, "the program has no SPIR-V for ", name,
              tools_were_missing ? "; install clang-14 and llvm-spirv-14, and run CMake again"
                                 : "; give its file to hetero_add_kernels in CMake");
  }
  return *found;
}

HETERO_DETAIL_INLINE SourceLaunchBase::SourceLaunchBase(const LaunchRequest& request, const EmbeddedModule& module,
                                                        const char* name)
    : Launch{request},
      entry_{Device::of(request.device).kernel_of(request.device, module, name, site)},
      range_{request.range} {}

HETERO_DETAIL_INLINE void SourceLaunchBase::check_pointer(std::size_t index, const void* pointer,
                                                          const Call& call) const {
  entry_->check_pointer(index, pointer, call);
}

HETERO_DETAIL_INLINE void SourceLaunchBase::append_packed(Stream& stream, std::span<const Word> arguments,
                                                          const Call& call) const {
  // The argument of cmake/kernels/entry.cl, which ends after the words that the kernel has.
  struct Packet {
    Index3 origin;
    Index3 end;
    std::array<Word, max_argument_words> words;
  } packet;
  packet.end = range_;
  std::memcpy(packet.words.data(), arguments.data(), arguments.size_bytes());
  const Argument argument{ValueKind::other, offsetof(Packet, words) + arguments.size_bytes(), &packet};
  for_each_tile(range_, entry_->limits(), [&](const Index3& origin, const Grid& grid) {
    packet.origin = origin;
    entry_->append(stream, grid, {.given = {&argument, 1}}, call);
  });
}

}  // namespace hetero::detail::gpu
