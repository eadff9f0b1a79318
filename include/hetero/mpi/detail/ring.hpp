// A ring of slots from one writer to one reader, who may be in different processes.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/arithmetic.hpp>

namespace hetero::detail {

/// Followed by its payload. A short payload shares the header's cache line, and so crosses between cores in one trip.
struct Slot {
  std::byte* payload() noexcept { return reinterpret_cast<std::byte*>(this + 1); }

  /// From 1, counting every slot that the ring has carried. Writing it publishes the slot.
  std::atomic<std::uint64_t> number;
  /// The size of the whole block that this is a part of.
  std::uint64_t total;
  /// Of the payload.
  std::uint16_t length;
  /// Between hosts: whether the writer stages the block that it sends, or the block that it receives.
  bool staged;
  /// If not negative, there is no payload: the whole block lies in this segment.
  std::int32_t segment;
  union {
    /// Of the block in `segment`.
    std::uint64_t offset;
    /// Between hosts: the size of the block that the writer expects from the reader.
    std::uint64_t expected;
    /// In a ring of pieces: `total` bytes that MPI is to send or to fill.
    std::byte* piece;
  };
};

/// A view of zeroed memory, with the cursors of one side.
class Ring {
 public:
  static constexpr std::size_t capacity = 8;
  static constexpr std::size_t max_payload = 32 * kib;
  /// The `farewell` of a ring that may carry more.
  static constexpr std::uint64_t open = ~std::uint64_t{0};

  static constexpr std::size_t bytes_for(std::size_t payload) noexcept {
    return cache_line + capacity * (cache_line + payload);
  }

  Ring() = default;
  Ring(std::byte* memory, std::size_t payload) noexcept : memory_{memory}, stride_{cache_line + payload} {}

  /// For the writer: the next slot to fill, or null while the ring is full.
  Slot* vacant() noexcept { return count_ - freed_ < capacity || unconsumed() < capacity ? &next() : nullptr; }

  /// For a writer that knows that there is room: that slot.
  Slot& next() const noexcept { return slot(count_); }

  /// For the writer: how many slots the reader has yet to finish with.
  std::size_t unconsumed() noexcept {
    freed_ = header().consumed.load();
    return count_ - freed_;
  }

  void publish() noexcept {
    Slot& filled = next();
    filled.number.store(++count_, std::memory_order_release);  // pairs with the load in peek
  }

  /// For the writer, after its last slot. `collectives` is how many of MPI's collectives its rank has started.
  void close(std::uint64_t collectives) noexcept { header().inverted_farewell.store(~collectives); }

  /// For the reader: what `close` was given, once every slot has been consumed; until then, `open`.
  std::uint64_t farewell() const noexcept {
    const std::uint64_t given = ~header().inverted_farewell.load();  // first, as the last slot is written before it
    return peek() == nullptr ? given : open;
  }

  /// For the reader: the slot `ahead` places after the oldest, or null if it has not been published.
  Slot* peek(std::size_t ahead = 0) const noexcept {
    Slot& candidate = slot(count_ + ahead);
    return candidate.number.load() == count_ + ahead + 1 ? &candidate : nullptr;
  }

  /// For the reader: starts fetching the oldest slot from its writer's core.
  void prefetch() const noexcept { __builtin_prefetch(&slot(count_)); }

  // Pairs with the load in unconsumed.
  void consume() noexcept { header().consumed.store(++count_, std::memory_order_release); }

 private:
  struct Header {
    std::atomic<std::uint64_t> consumed;
    std::atomic<std::uint64_t> inverted_farewell;  // so that zeroed memory means `open`
  };

  Header& header() const noexcept { return *reinterpret_cast<Header*>(memory_); }
  Slot& slot(std::uint64_t index) const noexcept {
    return *reinterpret_cast<Slot*>(memory_ + cache_line + index % capacity * stride_);
  }

  std::byte* memory_ = nullptr;
  std::size_t stride_ = 0;
  std::uint64_t count_ = 0;  // slots published, or consumed
  std::uint64_t freed_ = 0;  // the writer's last look at `consumed`
};

/// One rank's ends of the two rings between it and another.
struct RingPair {
  Ring out;
  Ring in;
};

}  // namespace hetero::detail
