// A ring of slots from one writer to one reader, who may be in different processes.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/arithmetic.hpp>

namespace hetero::detail {

/// Followed by its payload. A short one shares the header's cache line, and so crosses between cores in one trip.
struct Slot {
  std::byte* payload() noexcept { return reinterpret_cast<std::byte*>(this + 1); }

  /// From 1, counting every slot that the ring has carried. Writing it publishes the slot.
  std::atomic<std::uint64_t> number;
  /// The size of the whole block that this is a part of, or `closed`.
  std::uint64_t total;
  std::uint32_t length;
  /// If not negative, there is no payload: the whole block lies in this segment, at `offset`. Between hosts it is
  /// negative, and says which of the writer's two blocks are staged; `offset` is the size of the one that it expects.
  std::int32_t segment;
  std::uint64_t offset;

  /// The writer has destroyed its communicator, having started `offset` of MPI's collectives.
  static constexpr std::uint64_t closed = ~std::uint64_t{0};
  /// That `offset`, if the writer has not said.
  static constexpr std::uint64_t unknown = ~std::uint64_t{0};
};

/// A view of zeroed memory, with the cursors of one side.
class Ring {
 public:
  static constexpr std::size_t capacity = 8;
  static constexpr std::size_t max_payload = 32 * kib;

  static constexpr std::size_t bytes_for(std::size_t payload) noexcept {
    return cache_line + capacity * (cache_line + payload);
  }

  Ring() = default;
  Ring(std::byte* memory, std::size_t payload) noexcept : memory_{memory}, stride_{cache_line + payload} {}

  /// For the writer: the next slot to fill, or null while the ring is full.
  Slot* vacant() noexcept {
    if (count_ - freed_ == capacity) {
      freed_ = consumed().load();
    }
    return count_ - freed_ < capacity ? &slot(count_) : nullptr;
  }

  void publish() noexcept {
    Slot& filled = slot(count_);
    filled.number.store(++count_, std::memory_order_release);  // pairs with the load in peek
  }

  /// For the writer: publishes its last slot, if there is room.
  void close(std::uint64_t collectives) noexcept {
    if (Slot* last = vacant()) {
      last->total = Slot::closed;
      last->length = 0;
      last->offset = collectives;
      publish();
    }
  }

  /// For the writer: whether the reader has finished with every slot.
  bool drained() noexcept { return freed_ == count_ || (freed_ = consumed().load()) == count_; }

  /// For the reader: the slot `ahead` places after the oldest, or null if it has not been published.
  Slot* peek(std::size_t ahead = 0) const noexcept {
    Slot& candidate = slot(count_ + ahead);
    return candidate.number.load() == count_ + ahead + 1 ? &candidate : nullptr;
  }

  /// For the reader: starts fetching the oldest slot from its writer's core.
  void prefetch() const noexcept { __builtin_prefetch(&slot(count_)); }

  // Pairs with the loads in vacant and drained.
  void consume() noexcept { consumed().store(++count_, std::memory_order_release); }

 private:
  std::atomic<std::uint64_t>& consumed() const noexcept {
    return *reinterpret_cast<std::atomic<std::uint64_t>*>(memory_);
  }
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
