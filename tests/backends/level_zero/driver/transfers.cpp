// Commands that write memory: copies, fills and timestamps.
#include <bit>
#include <cstring>

#include "engine.hpp"
#include "entry.hpp"
#include "memory.hpp"

namespace soft_ze {
namespace {

bool pageable(const List& list, const void* pointer) {
  const Allocation* allocation = allocation_at(pointer);
  return allocation == nullptr || allocation->context->driver != list.target.context->driver;
}

/// From release 25.40, which has API 1.13, Intel's driver may stage pageable memory during the append.
bool stages(const List& list) { return list.immediate && list.target.context->driver->version >= api(13); }

void append_copy(ze_command_list_handle_t handle, void* destination, const void* source, std::size_t size,
                 ze_event_handle_t signal, std::uint32_t wait_count, ze_event_handle_t* waits) {
  auto& list = find<List>(handle);
  require(size != 0, Rule::bounds, "the size is 0");
  Command command;
  std::byte* to = reach(list.target, command, destination, size, Origin::anywhere);
  const std::byte* from = reach(list.target, command, source, size, Origin::anywhere);
  command.accesses = {{{to, size, true}, {from, size, false}}};
  require(!command.accesses[0].overlaps(command.accesses[1]), Rule::bounds, "the ranges overlap");
  if (stages(list) && pageable(list, source) && wait_count == 0 && size <= (1U << 20U)) {
    command.work = [to, staged = std::vector(from, from + size)] { std::memcpy(to, staged.data(), staged.size()); };
  } else {
    command.work = [=] { std::memcpy(to, from, size); };
  }
  append(list, std::move(command), signal, wait_count, waits);
  if (stages(list) && pageable(list, destination)) {
    await(*list.target.context, UINT64_MAX, [&] { return list.immediate->pending.empty(); });
  }
}

void append_fill(ze_command_list_handle_t handle, void* destination, const void* pattern, std::size_t pattern_size,
                 std::size_t size, ze_event_handle_t signal, std::uint32_t wait_count, ze_event_handle_t* waits) {
  auto& list = find<List>(handle);
  require(size != 0, Rule::bounds, "the size is 0");
  require(std::has_single_bit(pattern_size), Rule::fill_pattern, "the pattern's size is not a power of two");
  require(pattern_size <= list.target.group().max_pattern, Rule::fill_pattern, "the pattern is too large");
  require((reinterpret_cast<std::uintptr_t>(destination) | size) % pattern_size == 0, Rule::fill_pattern,
          "the pointer or the size is not a multiple of the pattern's size");
  require(!list.immediate || pattern_size == 1 || ++list.patterns <= 1024, Rule::fill_pattern,
          "the list keeps the memory of over 1,024 patterns, as it is never synchronized or reset");
  Command command;
  std::byte* to = reach(list.target, command, destination, size, Origin::driver);
  command.accesses[0] = {to, size, true};
  command.work = [to, size, value = std::string{static_cast<const char*>(pattern), pattern_size}] {
    std::memcpy(to, value.data(), value.size());
    for (std::size_t done = value.size(), chunk = done; done < size; done += chunk) {
      chunk = std::min(chunk < 65536 ? done : chunk, size - done);
      std::memcpy(to + done, to, chunk);
    }
  };
  append(list, std::move(command), signal, wait_count, waits);
}

/// One side of a region copy.
struct Rows {
  std::byte* first;
  std::size_t pitch;
  std::size_t slice_pitch;
  std::size_t extent;

  std::byte* row(std::size_t y, std::size_t z) const { return first + (y * pitch) + (z * slice_pitch); }
};

Rows reach_rows(const List& list, Command& command, const void* base, const ze_copy_region_t& region, std::size_t pitch,
                std::size_t slice_pitch) {
  require(region.width != 0 && region.height != 0, Rule::bounds, "the region is empty");
  require(std::size_t{region.originX} + region.width <= pitch, Rule::bounds, "a row is wider than the pitch");
  if (region.depth == 0) {
    slice_pitch = 0;
  }
  require(region.depth == 0 || ((region.height - 1) * pitch) + region.width <= slice_pitch, Rule::bounds,
          "a slice is larger than the slice pitch");
  const std::size_t offset = region.originX + (region.originY * pitch) + (region.originZ * slice_pitch);
  const std::size_t extent =
      ((std::max(region.depth, 1U) - 1) * slice_pitch) + ((region.height - 1) * pitch) + region.width;
  return {reach(list.target, command, base, offset + extent, Origin::anywhere) + offset, pitch, slice_pitch, extent};
}

// Each side's rows ascend, so one pass over both finds any overlap.
bool rows_overlap(const Rows& a, const Rows& b, std::size_t width, std::size_t height, std::size_t depth) {
  if (!Access{a.first, a.extent}.overlaps({b.first, b.extent})) {
    return false;
  }
  for (std::size_t i = 0, j = 0; i < height * depth && j < height * depth;) {
    const Access x{a.row(i % height, i / height), width};
    const Access y{b.row(j % height, j / height), width};
    if (x.overlaps(y)) {
      return true;
    }
    ++(x.begin < y.begin ? i : j);
  }
  return false;
}

void append_region(ze_command_list_handle_t handle, void* destination, const ze_copy_region_t* to_region,
                   std::uint32_t to_pitch, std::uint32_t to_slice_pitch, const void* source,
                   const ze_copy_region_t* from_region, std::uint32_t from_pitch, std::uint32_t from_slice_pitch,
                   ze_event_handle_t signal, std::uint32_t wait_count, ze_event_handle_t* waits) {
  auto& list = find<List>(handle);
  const std::size_t width = to_region->width;
  const std::size_t height = to_region->height;
  const std::size_t depth = std::max(to_region->depth, 1U);
  require(width == from_region->width && height == from_region->height && to_region->depth == from_region->depth,
          Rule::bounds, "the regions differ in size");
  Command command;
  const Rows to = reach_rows(list, command, destination, *to_region, to_pitch, to_slice_pitch);
  const Rows from = reach_rows(list, command, source, *from_region, from_pitch, from_slice_pitch);
  require(!rows_overlap(to, from, width, height, depth), Rule::bounds, "the regions overlap");
  // Hazards are looked for in the first row alone: other commands may rightly use the gaps between rows.
  command.accesses = {{{to.first, width, true}, {from.first, width, false}}};
  command.work = [=] {
    for (std::size_t z = 0; z < depth; ++z) {
      for (std::size_t y = 0; y < height; ++y) {
        std::memcpy(to.row(y, z), from.row(y, z), width);
      }
    }
  };
  append(list, std::move(command), signal, wait_count, waits);
}

void append_timestamp(ze_command_list_handle_t handle, std::uint64_t* destination, ze_event_handle_t signal,
                      std::uint32_t wait_count, ze_event_handle_t* waits) {
  auto& list = find<List>(handle);
  require(reinterpret_cast<std::uintptr_t>(destination) % 8 == 0, Rule::structure, "the pointer is misaligned");
  Command command;
  std::byte* to = reach(list.target, command, destination, 8, Origin::driver);
  command.accesses[0] = {to, 8, true};
  command.work = [to] {
    const std::uint64_t ticks = device_ticks() | (state().random() << timestamp_bits);  // The rest are not valid.
    std::memcpy(to, &ticks, 8);
  };
  append(list, std::move(command), signal, wait_count, waits);
}

}  // namespace

void install_transfers(ze_command_list_dditable_t& table) {
  serve<"zeCommandListAppendMemoryCopy", append_copy, Threads::one>(table.pfnAppendMemoryCopy);
  serve<"zeCommandListAppendMemoryFill", append_fill, Threads::one>(table.pfnAppendMemoryFill);
  serve<"zeCommandListAppendMemoryCopyRegion", append_region, Threads::one>(table.pfnAppendMemoryCopyRegion);
  serve<"zeCommandListAppendWriteGlobalTimestamp", append_timestamp, Threads::one>(table.pfnAppendWriteGlobalTimestamp);
}

}  // namespace soft_ze
