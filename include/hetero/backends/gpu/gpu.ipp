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
#include <string>
#include <string_view>

namespace hetero::detail::gpu {

HETERO_DETAIL_INLINE Engine Device::open_engine(const ListOptions& options, const Call& call) {
  return {.queue = std::make_unique<Queue>(*this, options.copy_engine, call)};
}

inline std::string describe(const ParameterLayout& layout) {
  constexpr std::array kinds{"a value", "a signed integer", "an unsigned integer", "a floating-point number"};
  return concat(layout.pointer ? "a pointer to " : "", kinds.at(static_cast<std::size_t>(layout.kind)), " of ",
                layout.bytes, " bytes, aligned to ", layout.alignment, ",");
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
                                                       std::string_view key, std::span<const std::uint64_t> layouts,
                                                       const char* name, const Call& call) {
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
              tools_were_missing ? "; install clang and llvm-spirv, and run CMake again"
                                 : "; give its file to hetero_add_kernels in CMake");
  }
  check_layouts(*found, layouts, name, call);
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

HETERO_DETAIL_INLINE void SourceLaunchBase::append_packed(Stream& stream, std::span<const Word> values,
                                                          std::span<const void* const> pointers,
                                                          const Call& call) const {
  // The first argument of cmake/kernels/entry.cl, which ends after the words that the kernel has.
  struct Packet {
    Index3 origin;
    Index3 end;
    std::array<Word, max_argument_words> words;
  } packet;
  packet.end = range_;
  std::memcpy(packet.words.data(), values.data(), values.size_bytes());
  std::array<Argument, 1 + max_argument_words> arguments;
  arguments[0] = {ValueKind::other, offsetof(Packet, words) + values.size_bytes(), &packet};
  for (std::size_t index = 0; index < pointers.size(); ++index) {
    arguments[1 + index] = {ValueKind::pointer, sizeof(void*), static_cast<const void*>(&pointers[index])};
  }
  for_each_tile(range_, entry_->limits(), [&](const Index3& origin, const Grid& grid) {
    packet.origin = origin;
    entry_->append(stream, grid, {.given = std::span{arguments}.first(1 + pointers.size())}, call);
  });
}

}  // namespace hetero::detail::gpu
