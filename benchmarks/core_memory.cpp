// Copy, fill and allocation on the CPU backend.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory_resource>
#include <numeric>

#include "core.hpp"

namespace bench {
namespace {

using Word = std::uint64_t;

struct Pair : OnCpu {
  Pair(std::size_t to_bytes, std::size_t from_bytes)
      : to{device, to_bytes / sizeof(Word)}, from{device, from_bytes / sizeof(Word)} {
    std::iota(from.begin(), from.end(), Word{1});
  }

  void clear() { std::ranges::fill(to, 0); }

  hetero::SharedBuffer<Word> to;
  hetero::SharedBuffer<Word> from;
  Pocl pocl;
  Pocl::Owner<cl_mem> pocl_to = pocl.view(to.data(), to.size_bytes());
  Pocl::Owner<cl_mem> pocl_from = pocl.view(from.data(), from.size_bytes());
};

void copy(benchmark::State& state, std::size_t bytes, double target, bool with_pocl) {
  Pair pair{bytes, bytes};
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

void copy_then_read(benchmark::State& state) {
  Pair pair{4 * mib, 4 * mib};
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
template <std::size_t Bytes>
void fill(benchmark::State& state) {
  using Pattern = std::array<std::uint8_t, Bytes>;
  Pair pair{256 * mib, sizeof(Word)};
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
void copy_2d(benchmark::State& state) {
  Pair pair{mib, 2 * mib};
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

void allocate_fill_free(benchmark::State& state) {
  constexpr std::size_t bytes = 256 * mib;
  OnCpu cpu;
  std::size_t sum = 0;
  const auto ours = [&] {
    {
      hetero::SharedBuffer<std::uint8_t> buffer{cpu.device, bytes};
      cpu.list.fill(buffer, 1);
      cpu.list.synchronize();
      sum += buffer[bytes - 1];
    }
    cpu.device.trim();
  };
  const auto by_malloc = [&] {
    auto* memory = static_cast<std::uint8_t*>(std::memset(std::malloc(bytes), 1, bytes));
    memory = opaque(memory);
    sum += memory[bytes - 1];
    std::free(memory);
  };
  compare(state, {.target = 8,
                  .reset = [&] { sum = 0; },
                  .check = [&](std::size_t times) { return sum == times && cpu.device.memory_stats().reserved == 0; },
                  .sides = {side("hetero", ours), side("malloc+memset", by_malloc)}});
}

void allocate_free(benchmark::State& state) {
  constexpr std::size_t bytes = 64 * kib;
  const OnCpu cpu;
  std::pmr::synchronized_pool_resource pool{{.largest_required_pool_block = bytes}};
  std::size_t granted = 0;
  const auto use = [&](void* memory) {
    granted += opaque(memory) != nullptr ? 1U : 0U;
    return memory;
  };
  const auto check = [&](std::size_t times) {
    const hetero::MemoryStats stats = cpu.device.memory_stats();
    return granted == times && stats.in_use == 0 && stats.peak == bytes;
  };
  compare(state, {.target = 1,
                  .times = 50'000,
                  .reset = [&] { granted = 0; },
                  .check = check,
                  .sides = {side("hetero", [&] { use(hetero::Buffer<char>{cpu.device, bytes}.data()); }),
                            side("malloc", [&] { std::free(use(std::malloc(bytes))); }),
                            side("pmr pool", [&] { pool.deallocate(use(pool.allocate(bytes)), bytes); })}});
}

}  // namespace

void add_memory_rows() {
  add_row("copy 256 MiB", [](auto& state) { copy(state, 256 * mib, 1.5, true); });
  add_row("copy 16 MiB", [](auto& state) { copy(state, 16 * mib, 1.4, false); });
  add_row("copy 4 MiB, then read it", copy_then_read);
  add_row("copy 4 KiB and synchronize", [](auto& state) { copy(state, 4 * kib, 0.6, true); });
  add_row("fill 256 MiB, 1-byte pattern", fill<1>);
  add_row("fill 256 MiB, 16-byte pattern", fill<16>);
  add_row("2D copy of 1 MiB, 8-byte rows", copy_2d);
  add_row("allocate, fill, free 256 MiB", allocate_fill_free);
  add_row("allocate and free 64 KiB", allocate_free);
}

}  // namespace bench
