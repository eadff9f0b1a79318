// The host's scan of integers, and its compaction. Each reads memory once: a thread adds up a chunk, learns the total
// before it, and does the chunk again from its cache.
#pragma once

#include <algorithm>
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
#include <utility>

namespace hetero::detail::algorithm {

/// `Chunks` has `total(first, count)`, `finish(first, count, before, total)`, a `Total` and the `items` of one chunk.
template <class Chunks>
class ChainedJob final : public Job {
 public:
  ChainedJob(std::size_t size, const Chunks& chunks) noexcept : size_{size}, chunks_{chunks} {}

  Loop next() override {
    return std::exchange(started_, true) ? Loop{} : wide_loop<&ChainedJob::run>(*this, divide_up(size_, Chunks::items));
  }

 private:
  /// Chunks are taken in order, whatever the piece, so a thread waits only for one that is adding up its own.
  void run(std::size_t begin, std::size_t end) noexcept {
    for (; begin != end; ++begin) {
      const std::size_t chunk = taken_.fetch_add(1, std::memory_order_relaxed);  // it publishes nothing
      const std::size_t first = chunk * Chunks::items;
      const std::size_t count = std::min(Chunks::items, size_ - first);
      const auto total = chunks_.total(first, count);
      for (Backoff backoff; added_.load(std::memory_order_acquire) != chunk;) {  // pairs with the store below
        backoff.pause();
      }
      const auto before = std::exchange(sum_, sum_ + total);
      added_.store(chunk + 1, std::memory_order_release);  // pairs with the load above
      chunks_.finish(first, count, before, total);
    }
  }

  const std::size_t size_;
  const Chunks chunks_;
  bool started_ = false;
  alignas(cache_line) std::atomic<std::size_t> taken_{0};
  std::atomic<std::size_t> added_{0};
  typename Chunks::Total sum_ = 0;  // of the chunks that have been added
};

template <std::unsigned_integral T>
struct ScanChunks {
  using Total = T;
  static constexpr std::size_t items = 128 * kib / sizeof(T);

  T total(std::size_t first, std::size_t count) const noexcept {
    T sum = 0;
    vector_loop(count, [&sum, values = in + first](Index i) { sum += values[i]; });
    return sum;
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
    const bool streams = streaming;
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
    streams ? end_streaming() : void();
    return sum[0];
  }

  const T* in;
  T* out;
  bool inclusive;
  bool streaming;
};

template <std::unsigned_integral T>
struct HostScan {
  static constexpr const char* name = "scan";

  std::unique_ptr<Job> operator()(Team /*team*/, Index size, const T* in, T* out, bool inclusive) const {
    // In place, the lines are in the cache already.
    const bool streaming = in != out && should_stream(2 * size * sizeof(T));
    return std::make_unique<ChainedJob<ScanChunks<T>>>(size, ScanChunks<T>{in, out, inclusive, streaming});
  }
};

/// Stands for any type of its size that is only moved.
template <std::size_t Bytes>
struct Element {
  Byte bytes[Bytes];
};

template <std::size_t Bytes>
struct CompactChunks {
  using Total = std::uint64_t;
  static constexpr std::size_t items = std::clamp<std::size_t>(128 * kib / Bytes, 1, 32 * kib);

  Total total(std::size_t first, std::size_t count) const noexcept {
    std::uint16_t sum = 0;
    vector_loop(count, [&sum, marks = flags + first](Index i) {
      sum = static_cast<std::uint16_t>(sum + (marks[i] != 0 ? 1 : 0));
    });
    return sum;
  }

  /// Without a branch, it writes each element, and moves on if that is kept. So it stops at the last one that is.
  void finish(std::size_t first, std::size_t count, Total before, Total own) const noexcept {
    const Byte* marks = flags + first;
    const Element<Bytes>* from = in + first;
    std::size_t end = own != 0 ? count : 0;
    while (end != 0 && marks[end - 1] == 0) {
      --end;
    }
    Element<Bytes>* to = out + before;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < end; ++i) {
      const bool keeps = marks[i] != 0;
      if (Bytes <= cache_line || keeps) {
        *to = from[i];
      }
      to += keeps ? 1 : 0;
    }
    if (first + count == size) {
      *kept = before + own;
    }
  }

  std::size_t size;
  const Element<Bytes>* in;
  const Byte* flags;
  Element<Bytes>* out;
  std::uint64_t* kept;
};

template <std::size_t Bytes>
struct HostCompact {
  static constexpr const char* name = "compact";

  std::unique_ptr<Job> operator()(Team /*team*/, Index size, const Element<Bytes>* in, const Byte* flags,
                                  Element<Bytes>* out, std::uint64_t* kept) const {
    return std::make_unique<ChainedJob<CompactChunks<Bytes>>>(size, CompactChunks<Bytes>{size, in, flags, out, kept});
  }
};

}  // namespace hetero::detail::algorithm
