// Copy, fill and allocation. The buffers are `SharedBuffer`s, so that the peers can use the same memory.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory_resource>
#include <numeric>

#include "groups.hpp"
#include "harness.hpp"
#include "pocl.hpp"
#include "rows.hpp"

namespace bench::memory_rows {
namespace {

using Word = std::uint64_t;

template <hetero::Backend B>
struct Pair {
  Pair(const hetero::Device<B>& device, std::size_t to_bytes, std::size_t from_bytes)
      : list{device.create_command_list()},
        to{device, to_bytes / sizeof(Word)},
        from{device, from_bytes / sizeof(Word)} {
    std::iota(from.begin(), from.end(), Word{1});
  }

  void clear() { std::ranges::fill(to, 0); }

  hetero::CommandList<B> list;
  hetero::SharedBuffer<Word> to;
  hetero::SharedBuffer<Word> from;
  Pocl pocl;
  Pocl::Owner<cl_mem> pocl_to = pocl.view(to.data(), to.size_bytes());
  Pocl::Owner<cl_mem> pocl_from = pocl.view(from.data(), from.size_bytes());
};

template <hetero::Backend B>
void copy(benchmark::State& state, const hetero::Device<B>& device, std::size_t bytes, double target, bool with_pocl) {
  Pair pair{device, bytes, bytes};
  std::vector sides{side("hetero",
                         [&] {
                           pair.list.copy(pair.to, pair.from);
                           pair.list.synchronize();
                         }),
                    side("memcpy", [&] { std::memcpy(pair.to.data(), pair.from.data(), bytes); })};
  if (with_pocl) {
    sides.push_back(side("PoCL", [&] {
      pair.pocl.finish(clEnqueueCopyBuffer(pair.pocl.queue(), pair.pocl_from.get(), pair.pocl_to.get(), 0, 0, bytes, 0,
                                           nullptr, nullptr));
    }));
  }
  compare(state, {.target = target,
                  .times = std::clamp<std::size_t>(128 * mib / bytes, 1, 2000),
                  .reset = [&] { pair.clear(); },
                  .check = [&](std::size_t /*times*/) { return std::ranges::equal(pair.to, pair.from); },
                  .sides = sides});
}

template <hetero::Backend B>
void copy_then_read(benchmark::State& state, const hetero::Device<B>& device) {
  Pair pair{device, 4 * mib, 4 * mib};
  Word sum = 0;
  const auto read = [&] { sum += std::reduce(pair.to.begin(), pair.to.end()); };
  const Word expected = pair.to.size() * (pair.to.size() + 1) / 2;
  compare(state, {.target = 1,
                  .times = 30,
                  .reset =
                      [&] {
                        pair.clear();
                        sum = 0;
                      },
                  .check = [&](std::size_t times) { return sum == times * expected; },
                  .sides = {side("hetero",
                                 [&] {
                                   pair.list.copy(pair.to, pair.from);
                                   pair.list.synchronize();
                                   read();
                                 }),
                            side("memcpy", [&] {
                              std::memcpy(pair.to.data(), pair.from.data(), pair.to.size_bytes());
                              read();
                            })}});
}

/// `memset` cannot write a longer pattern, so the check takes its byte as well.
template <std::size_t Bytes, hetero::Backend B>
void fill(benchmark::State& state, const hetero::Device<B>& device) {
  using Pattern = std::array<std::uint8_t, Bytes>;
  Pair pair{device, 256 * mib, sizeof(Word)};
  const auto patterns = hetero::span_cast<Pattern>(pair.to);
  Pattern pattern{};
  std::iota(pattern.begin(), pattern.end(), std::uint8_t{7});
  Pattern written{};
  const auto ours = [&] {
    pair.list.fill(patterns, written = pattern);
    pair.list.synchronize();
  };
  const auto by_memset = [&] {
    written.fill(7);
    std::memset(pair.to.data(), 7, pair.to.size_bytes());
  };
  const auto by_pocl = [&] {
    written = pattern;
    pair.pocl.finish(clEnqueueFillBuffer(pair.pocl.queue(), pair.pocl_to.get(), &pattern, Bytes, 0,
                                         pair.to.size_bytes(), 0, nullptr, nullptr));
  };
  const auto check = [&](std::size_t /*times*/) {
    return patterns[0] == written && std::memcmp(patterns.data(), &patterns[1], patterns.size_bytes() - Bytes) == 0;
  };
  compare(state, {.target = 1.1,
                  .reset = [&] { pair.clear(); },
                  .check = check,
                  .sides = {side("hetero", ours), side("memset", by_memset), side("PoCL", by_pocl)}});
}

/// Every other word of 2 MiB. The peer's loop, like ours, learns the width when it runs.
template <hetero::Backend B>
void copy_2d(benchmark::State& state, const hetero::Device<B>& device) {
  Pair pair{device, mib, 2 * mib};
  const std::size_t rows = pair.to.size();
  const std::size_t width = opaque(sizeof(Word));
  const auto ours = [&] {
    pair.list.copy(pair.to, pair.from, {.width = 1, .height = rows, .source = {.row_pitch = 2}});
    pair.list.synchronize();
  };
  const auto loop = [rows, width, to = pair.to.data(), from = pair.from.data()] {
    for (std::size_t row = 0; row < rows; ++row) {
      std::memcpy(to + row, from + 2 * row, width);
    }
  };
  const auto by_pocl = [&] {
    const std::array<std::size_t, 3> origin{};
    const std::array<std::size_t, 3> region{width, rows, 1};
    pair.pocl.finish(clEnqueueCopyBufferRect(pair.pocl.queue(), pair.pocl_from.get(), pair.pocl_to.get(), origin.data(),
                                             origin.data(), region.data(), 2 * width, 0, width, 0, 0, nullptr,
                                             nullptr));
  };
  const auto check = [&](std::size_t /*times*/) {
    return std::ranges::all_of(std::views::iota(std::size_t{0}, rows),
                               [&](std::size_t row) { return pair.to[row] == 2 * row + 1; });
  };
  compare(state, {.target = 4,
                  .times = 20,
                  .reset = [&] { pair.clear(); },
                  .check = check,
                  .sides = {side("hetero", ours), side("memcpy loop", loop), side("PoCL", by_pocl)}});
}

template <hetero::Backend B>
void allocate_fill_free(benchmark::State& state, const hetero::Device<B>& device) {
  constexpr std::size_t bytes = 256 * mib;
  auto list = device.create_command_list();
  std::size_t sum = 0;
  const auto ours = [&] {
    {
      hetero::SharedBuffer<std::uint8_t> buffer{device, bytes};
      list.fill(buffer, 1);
      list.synchronize();
      sum += buffer[bytes - 1];
    }
    device.trim();
  };
  const auto by_malloc = [&] {
    auto* memory = static_cast<std::uint8_t*>(std::memset(std::malloc(bytes), 1, bytes));
    memory = opaque(memory);
    sum += memory[bytes - 1];
    std::free(memory);
  };
  compare(state, {.target = 8,
                  .reset = [&] { sum = 0; },
                  .check = [&](std::size_t times) { return sum == times && device.memory_stats().reserved == 0; },
                  .sides = {side("hetero", ours), side("malloc+memset", by_malloc)}});
}

template <hetero::Backend B>
void allocate_free(benchmark::State& state, const hetero::Device<B>& device) {
  constexpr std::size_t bytes = 64 * kib;
  std::pmr::synchronized_pool_resource pool{{.largest_required_pool_block = bytes}};
  std::size_t granted = 0;
  const auto use = [&](void* memory) {
    granted += opaque(memory) != nullptr ? 1U : 0U;
    return memory;
  };
  const auto check = [&](std::size_t times) {
    const hetero::MemoryStats stats = device.memory_stats();
    return granted == times && stats.in_use == 0 && stats.peak == bytes;
  };
  compare(state, {.target = 1,
                  .times = 50'000,
                  .reset = [&] { granted = 0; },
                  .check = check,
                  .sides = {side("hetero", [&] { use(hetero::Buffer<char>{device, bytes}.data()); }),
                            side("malloc", [&] { std::free(use(std::malloc(bytes))); }),
                            side("pmr pool", [&] { pool.deallocate(use(pool.allocate(bytes)), bytes); })}});
}

}  // namespace
}  // namespace bench::memory_rows

void bench::add_memory_rows() {
  using namespace memory_rows;
  add_row("core/copy 256 MiB", [](auto& state, auto& device) { copy(state, device, 256 * mib, 1.5, true); });
  add_row("core/copy 16 MiB", [](auto& state, auto& device) { copy(state, device, 16 * mib, 1.4, false); });
  add_row("core/copy 4 MiB, then read it", [](auto& state, auto& device) { copy_then_read(state, device); });
  add_row("core/copy 4 KiB and synchronize",
          [](auto& state, auto& device) { copy(state, device, 4 * kib, 0.6, true); });
  add_row("core/fill 256 MiB, 1-byte pattern", [](auto& state, auto& device) { fill<1>(state, device); });
  add_row("core/fill 256 MiB, 16-byte pattern", [](auto& state, auto& device) { fill<16>(state, device); });
  add_row("core/2D copy of 1 MiB, 8-byte rows", [](auto& state, auto& device) { copy_2d(state, device); });
  add_row("core/allocate, fill, free 256 MiB", [](auto& state, auto& device) { allocate_fill_free(state, device); });
  add_row("core/allocate and free 64 KiB", [](auto& state, auto& device) { allocate_free(state, device); });
  add_sweep("copy", 256 * mib,
            [](auto& state, auto& device, std::size_t bytes) { copy(state, device, bytes, 0, true); });
}
