// The host's scan of integers, and its compaction. Each reads memory once: a thread adds up a chunk, learns the total
// before it, and does the chunk again from its cache.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hetero/algorithm/detail/tile.hpp>
#include <hetero/detail/backend/member_loop.hpp>
#include <hetero/detail/memory/streaming.hpp>
#include <hetero/detail/sync/waiting.hpp>
#include <memory>
#include <numeric>
#include <utility>

namespace hetero::detail::algorithm {

/// `Chunks` has a `size` in items, the `items` of one chunk, `total(first, count)` and
/// `finish(first, count, before, total)`.
template <class Chunks>
class ChainedJob final : public Job {
 public:
  explicit ChainedJob(const Chunks& chunks) noexcept : chunks_{chunks} {}

  Loop next() override { return wide_loop<&ChainedJob::run>(*this, std::exchange(left_, 0)); }

 private:
  /// Chunks are taken in order, whatever the piece, so a thread waits only for one that is adding up its own.
  void run(std::size_t begin, std::size_t end) noexcept {
    for (; begin != end; ++begin) {
      const std::size_t chunk = taken_.fetch_add(1, std::memory_order_relaxed);  // it publishes nothing
      const std::size_t first = chunk * Chunks::items;
      const std::size_t count = std::min(Chunks::items, chunks_.size - first);
      const auto total = chunks_.total(first, count);
      for (Backoff backoff; added_.load(std::memory_order_acquire) != chunk;) {  // pairs with the store below
        backoff.pause();
      }
      const auto before = std::exchange(sum_, sum_ + total);
      added_.store(chunk + 1, std::memory_order_release);  // pairs with the load above
      chunks_.finish(first, count, before, total);
    }
  }

  const Chunks chunks_;
  std::size_t left_ = divide_up(chunks_.size, Chunks::items);  // the chunks that no loop has been given
  alignas(cache_line) std::atomic<std::size_t> taken_{0};
  std::atomic<std::size_t> added_{0};
  decltype(chunks_.total(0, 0)) sum_ = 0;  // of the chunks that have been added
};

/// A kernel that only the host runs. The launch's arguments are the members of `Chunks`.
template <class Chunks, class... Params>
struct ChainedKernel {
  static constexpr const char* name = Chunks::name;

  std::unique_ptr<Job> operator()(Team /*team*/, Params... args) const {
    return std::make_unique<ChainedJob<Chunks>>(Chunks{args...});
  }
};

template <std::unsigned_integral T>
struct ScanChunks {
  using Kernel = ChainedKernel<ScanChunks, Index, const T*, T*, bool>;
  static constexpr const char* name = "scan";
  static constexpr std::size_t items = 128 * kib / sizeof(T);

  T total(std::size_t first, std::size_t count) const noexcept {
    // At -O2, GCC does not find a loop with one sum worth vectorising.
    std::array<T, 64> sums{};
    for (std::size_t done = 0; done < count; done += sums.size()) {
      vector_loop(std::min(sums.size(), count - done),
                  [&sums, values = in + first + done](Index i) { sums[i] += values[i]; });
    }
    return std::accumulate(sums.begin(), sums.end(), T{0});
  }

  void finish(std::size_t first, std::size_t count, T sum, T /*total*/) const noexcept {
    const auto one_by_one = [&](std::size_t end) {
      for (; first < end; ++first) {
        const T value = in[first];
        out[first] = inclusive ? sum + value : sum;
        sum += value;
      }
    };
    const std::size_t end = first + count;
    one_by_one(std::min(end, first + (bytes_to_next_line(reinterpret_cast<std::byte*>(out + first)) / sizeof(T))));
    if (const std::size_t whole = (end - first) & ~((cache_line / sizeof(T)) - 1); has_wide_vectors()) {
      sum = scan_wide(out + first, in + first, whole, sum);
      first += whole;
    }
    one_by_one(end);
  }

  /// `to` is aligned, and `count` is whole cache lines.
  HETERO_DETAIL_WIDE T scan_wide(T* to, const T* from, std::size_t count, T start) const noexcept {
    using Vector [[gnu::vector_size(32)]] = T;
    constexpr Vector zero{};
    const Vector own = inclusive ? zero : ~zero;
    const bool streams = in != out && should_stream(2 * size * sizeof(T));  // in place, the lines are cached already
    Vector sum = zero + start;
#pragma GCC unroll 2
    for (std::size_t i = 0; i < count; i += sizeof(Vector) / sizeof(T)) {
      Vector values;
      std::memcpy(&values, from + i, sizeof values);
      Vector through = values;
      Vector total;
      if constexpr (sizeof(T) == 4) {
        through += __builtin_shufflevector(through, zero, 8, 0, 1, 2, 12, 4, 5, 6);
        through += __builtin_shufflevector(through, zero, 8, 9, 0, 1, 12, 13, 4, 5);
        through +=
            __builtin_shufflevector(through, through, 3, 3, 3, 3, 3, 3, 3, 3) & Vector{0, 0, 0, 0, ~0U, ~0U, ~0U, ~0U};
        total = __builtin_shufflevector(through, through, 7, 7, 7, 7, 7, 7, 7, 7);
      } else {
        through += __builtin_shufflevector(through, zero, 4, 0, 6, 2);
        through += __builtin_shufflevector(through, zero, 4, 5, 1, 1);
        total = __builtin_shufflevector(through, through, 3, 3, 3, 3);
      }
      const Vector result = sum + through - (values & own);
      sum += total;
      if (streams) {
        stream_lines(reinterpret_cast<std::byte*>(to + i), reinterpret_cast<const std::byte*>(&result), sizeof result);
      } else {
        std::memcpy(to + i, &result, sizeof result);
      }
    }
    if (streams) {
      end_streaming();
    }
    return sum[0];
  }

  Index size;
  const T* in;
  T* out;
  bool inclusive;
};

/// Of elements that have `Bytes` bytes.
template <std::size_t Bytes>
struct CompactChunks {
  using Kernel = ChainedKernel<CompactChunks, Index, const Byte*, const Byte*, Byte*, std::uint64_t*>;
  static constexpr const char* name = "compact";
  static constexpr std::size_t items = std::clamp<std::size_t>(128 * kib / Bytes, 1, 32 * kib);

  std::uint64_t total(std::size_t first, std::size_t count) const noexcept {
    std::uint16_t sum = 0;
    vector_loop(count, [&sum, marks = flags + first](Index i) {
      sum = static_cast<std::uint16_t>(sum + (marks[i] != 0 ? 1 : 0));
    });
    return sum;
  }

  /// Without a branch, it writes each element, and moves on if that is kept. So it stops at the last one that is.
  void finish(std::size_t first, std::size_t count, std::uint64_t before, std::uint64_t own) const noexcept {
    const Byte* marks = flags + first;
    const Byte* from = in + (first * Bytes);
    std::size_t end = own != 0 ? count : 0;
    while (end != 0 && marks[end - 1] == 0) {
      --end;
    }
    Byte* to = out + (before * Bytes);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < end; ++i) {
      const bool keeps = marks[i] != 0;
      if (Bytes <= cache_line || keeps) {
        std::memcpy(to, from + (i * Bytes), Bytes);
      }
      to += static_cast<std::size_t>(keeps) * Bytes;
    }
    if (first + count == size) {
      *kept = before + own;
    }
  }

  Index size;
  const Byte* in;
  const Byte* flags;
  Byte* out;
  std::uint64_t* kept;
};

}  // namespace hetero::detail::algorithm
