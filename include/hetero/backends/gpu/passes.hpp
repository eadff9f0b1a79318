// The launches that a kernel with groups or reducers takes. The device's side of this is kernel/detail/cooperate.hpp.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/backends/gpu/launch.hpp>
#include <hetero/kernel/detail/packet.hpp>
#include <utility>

namespace hetero::detail::gpu {

struct PassLaunch {
  Pass pass;
  Index3 groups;
  /// What the kernel is told of its range.
  Index3 range;
  /// The records that it reads, and those that it writes. With none to write, it writes the results.
  std::byte* from;
  std::byte* to;
};

/// `scratch` has room for the records.
template <std::invocable<const PassLaunch&> Visit>
void for_each_pass(const Index3& range, const Cooperation& kernel, std::byte* scratch, const Visit& visit) {
  const auto line = [](Index length) { return Index3{length, 1, 1}; };
  const Index items = range.x * range.y * range.z;
  Index count = kernel.has_groups ? items : tiles_for(items);
  std::byte* records = count > 1 && kernel.record_bytes != 0 ? scratch : nullptr;
  visit({Pass::clear, line(tiles_for(kernel.most_bins)), {}, nullptr, nullptr});
  visit({Pass::items, kernel.has_groups ? range : line(count), range, nullptr, records});
  // An empty range takes one pass, which writes the result of no values.
  while (kernel.record_bytes != 0 && count != 1) {
    const Index tiles = count != 0 ? tiles_for(count) : 1;
    std::byte* from = std::exchange(records, tiles > 1 ? records + (count * kernel.record_bytes) : nullptr);
    visit({Pass::fold, line(tiles), line(std::exchange(count, tiles)), from, records});
  }
}

}  // namespace hetero::detail::gpu
