// The command that launches a `HETERO_KERNEL`: finding its module, packing its arguments, and covering its range.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hetero/kernel/embedded.hpp>
#include <hetero/kernel/source_kernel.hpp>
#include <hetero/backends/level_zero/detail/entry_point.hpp>
#include <hetero/backends/level_zero/kernel.hpp>
#include <memory>
#include <source_location>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>

namespace hetero::detail::ze {

/// Hidden, as it must look in the shared library that calls it.
[[gnu::visibility("hidden")]] inline const EmbeddedModule& find_module(std::string_view key, const char* name,
                                                                       const Call& call) {
  const auto words = [](const EmbeddedModule* module) { return std::span{module->words, module->size}; };
  const bool in_unnamed_namespace = key.find("_GLOBAL__N") != std::string_view::npos;
  const EmbeddedModule* found = nullptr;
  for (const EmbeddedModule* module : EmbeddedModules{}) {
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
              EmbeddedModules::tools_were_missing() ? "; install clang-14 and llvm-spirv-14, and run CMake again"
                                                    : "; give its file to hetero_add_kernels in CMake");
  }
  return *found;
}

inline KernelCache::Built build_once(const DeviceState& device, const EmbeddedModule& module, const char* name,
                                     std::source_location site) {
  return Device::of(device).kernels.find(module, [&] {
    const std::string operation = concat("launch of ", name);
    const Call call{operation.c_str(), site};
    const auto spirv = std::as_bytes(std::span{module.words, module.size});
    const auto program = std::make_shared<const Program>(device, spirv, "", call);
    const std::string& only_kernel = program->declarations.kernels.begin()->first;
    return std::make_shared<const EntryPoint>(program, only_kernel, Index3{}, /*indirect_access=*/true, call);
  });
}

/// Whole groups overshoot the range, and the entry point skips what is beyond it. A range that is too long for one
/// launch takes several.
class Tiling {
 public:
  using Triple = std::array<Index, 3>;

  Tiling(const Index3& range, const ze_device_compute_properties_t& limits) noexcept : end_{range.x, range.y, range.z} {
    const Triple most_items{limits.maxGroupSizeX, limits.maxGroupSizeY, limits.maxGroupSizeZ};
    const Triple most_groups{limits.maxGroupCountX, limits.maxGroupCountY, limits.maxGroupCountZ};
    Index room = std::min<Index>(group_items, limits.maxTotalGroupSize);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      // A short line keeps the full size too, as some drivers compile a kernel again for each size.
      const bool line = axis == 0 && range.y == 1 && range.z == 1;
      const Index wanted = line ? room : std::bit_ceil(std::min(end_[axis], room));
      const Index side = std::min({wanted, room, most_items[axis]});
      room /= side;
      group_[axis] = static_cast<std::uint32_t>(side);
      step_[axis] = std::min(most_groups[axis], longest_side / side) * side;
    }
  }

  const Triple& end() const noexcept { return end_; }

  template <std::invocable<const Triple&, const Grid&> Visit>
  void for_each_piece(const Visit& visit) const {
    for (Index z = 0; z < end_[2]; z += length(2, z)) {
      for (Index y = 0; y < end_[1]; y += length(1, y)) {
        for (Index x = 0; x < end_[0]; x += length(0, x)) {
          visit(Triple{x, y, z}, Grid{group_, {groups(0, x), groups(1, y), groups(2, z)}});
        }
      }
    }
  }

 private:
  static constexpr Index group_items = 256;
  static constexpr Index longest_side = Index{1} << 31U;  // a device may count its work-items in 32 bits

  Index length(std::size_t axis, Index from) const noexcept { return std::min(step_[axis], end_[axis] - from); }

  std::uint32_t groups(std::size_t axis, Index from) const noexcept {
    return static_cast<std::uint32_t>(divide_up(length(axis, from), group_[axis]));
  }

  Triple end_;
  Triple step_{};
  Sides group_{};
};

template <class Kernel, class... Args>
class SourceLaunch : public LaunchCommand {
 public:
  /// The argument of cmake/kernels/entry.cl.
  struct Packet {
    Tiling::Triple origin;
    Tiling::Triple end;
    std::array<Word, std::max<std::size_t>(Kernel::words, 1)> arguments;
  };

  struct Prepared {
    KernelCache::Built entry;
    Packet packet;
  };

  static Prepared prepare(const DeviceState& device, const Call& call, const Kernel& /*kernel*/, const Args&... args) {
    static const EmbeddedModule& module = find_module(typeid(typename Kernel::Entry).name(), Kernel::name, call);
    Prepared prepared{build_once(device, module, Kernel::name, call.site), {}};
    Word* next = prepared.packet.arguments.data();
    std::size_t index = 0;
    const auto pack = [&]<class P>(const P& value) {
      if constexpr (std::is_pointer_v<P>) {
        *next = reinterpret_cast<std::uintptr_t>(value);
        prepared.entry->check_pointer(index, const_cast<const std::remove_cv_t<std::remove_pointer_t<P>>*>(value),
                                      call);
      } else {
        std::memcpy(next, std::addressof(value), sizeof value);
      }
      next += words_of<P>;
      ++index;
    };
    Kernel::convert(pack, args...);
    return prepared;
  }

  SourceLaunch(std::source_location where, const Index3& range, Prepared prepared, const Args&... /*packed*/)
      : LaunchCommand{Kind::launch, where},
        prepared_{std::move(prepared)},
        cover_{range, prepared_.entry->program->device.compute} {}

  void append_to(Stream& stream, const Call& call) const final {
    cover_.for_each_piece([&](const Tiling::Triple& origin, const Grid& grid) {
      const Packet packet{origin, cover_.end(), prepared_.packet.arguments};
      const std::array argument{argument_for(packet)};
      prepared_.entry->append(stream, grid, {argument}, call);
    });
  }

 private:
  Prepared prepared_;
  Tiling cover_;
};

/// Its `Type` is the command for a kernel that this backend can launch.
template <class I, class Kernel, class... Args>
struct CommandFor {};

template <class I, class... Args>
struct CommandFor<I, level_zero::Kernel, Args...> {
  using Type = Launch<Args...>;
};

template <class I, class Body, class... Args>
  requires std::invocable<const SourceKernel<Body>&, I, const Args&...>
struct CommandFor<I, SourceKernel<Body>, Args...> {
  using Type = SourceLaunch<SourceKernel<Body>, Args...>;
};

}  // namespace hetero::detail::ze
