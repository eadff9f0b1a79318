// One allocation: its pages, who may touch them now, its poison, and the red zones on both sides.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <hetero/backends/checked/detail/ranges.hpp>
#include <hetero/backends/cpu/detail/fill.hpp>
#include <hetero/detail/base/intrusive_list.hpp>
#include <hetero/detail/os/machine.hpp>
#include <hetero/detail/os/pages.hpp>
#include <list>
#include <span>
#include <vector>

namespace hetero::detail::checked {

/// A block is open while it is linked into a list of open ones. Device memory can be touched only then, and so can a
/// page of host memory that a pending command writes.
class Block : public ListNode, Immovable {
 public:
  static constexpr std::size_t red_zone = 4 * kib;
  static constexpr std::byte poison{0xFB};

  struct Guard {
    Bytes bytes;
    Call call;
  };
  using Guards = std::list<Guard>;

  /// `data` is null if memory is short.
  Block(MemoryKind kind, std::size_t capacity, std::size_t alignment) noexcept : kind_{kind} {
    const std::size_t front = std::max(page_, red_zone);
    const std::size_t slack = std::max(alignment, page_) - page_;
    mapping_ = map_pages(front + slack + round_up(capacity + red_zone, page_), !on_device());
    if (!mapping_.empty()) {
      data_ = mapping_.data() + (round_up(mapping().first + front, alignment) - mapping().first);
      if (capacity >= 4 * mib) {
        prefer_huge_pages(mapping_);  // which open and close faster
      }
    }
  }

  ~Block() { unmap_pages(mapping_); }

  std::byte* data() const noexcept { return data_; }
  Bytes mapping() const noexcept { return Bytes::at(mapping_.data(), mapping_.size()); }
  bool on_device() const noexcept { return kind_ == MemoryKind::device; }
  bool pinned() const noexcept { return kind_ == MemoryKind::pinned; }
  bool in_use() const noexcept { return in_use_; }
  const Call& origin() const noexcept { return origin_; }
  std::size_t size() const noexcept { return size_; }
  std::int64_t offset_of(std::uintptr_t address) const noexcept {
    return static_cast<std::int64_t>(address - address_of(data_));
  }

  /// It is closed. Red zones differ by `serial`, so that copying one over another shows too.
  void allocate(std::size_t size, const Call& call, std::size_t serial) noexcept {
    size_ = size;
    origin_ = call;
    in_use_ = stale_ = true;
    written = {};
    canary_ = {std::byte{0x5A}, static_cast<std::byte>(serial), std::byte{0xA5}, std::byte{0xC1}};
    if (!on_device()) {
      refresh();
    }
  }

  /// It is closed. Device memory stays so, and is poisoned when it is next opened.
  void deallocate() noexcept {
    in_use_ = false;
    if (!on_device()) {
      std::memset(data_, std::to_integer<int>(poison), size_);
    }
  }

  /// Whether a closed block has pages that cannot be touched.
  bool restricted() const noexcept { return on_device() || !guards_.empty(); }

  void open() noexcept {
    protect(mapping_, true);
    if (stale_) {
      refresh();
    }
  }

  void close() noexcept {
    if (on_device()) {
      protect(mapping_, false);
    } else if (!guards_.empty()) {
      protect_runs(0, writers_.size(), true);
    }
  }

  /// Keeps the host off the pages that hold no byte of the buffer outside `bytes`. Not for device memory.
  Guards::iterator guard(Bytes bytes, const Call& call) {
    writers_.resize(std::max(writers_.size(), divide_up(size_, page_)));
    const auto entry = guards_.insert(guards_.end(), {bytes, call});
    count_writer(bytes, 1);
    return entry;
  }

  void unguard(Guards::iterator guard) noexcept {
    count_writer(guard->bytes, -1);
    guards_.erase(guard);
  }

  bool guarded(Bytes bytes) const noexcept {
    const std::size_t end = std::min(divide_up(bytes.end - address_of(data_), page_), writers_.size());
    const std::size_t first = std::min((bytes.first - address_of(data_)) / page_, end);
    return !guards_.empty() && std::ranges::any_of(std::span{writers_}.subspan(first, end - first), std::identity{});
  }

  /// The oldest pending write to the page of `address`, or null.
  const Guard* guard_at(std::uintptr_t address) const noexcept {
    const Bytes page{address / page_ * page_, address / page_ * page_ + page_};
    const auto found = std::ranges::find_if(guards_, [&](const Guard& g) { return !g.bytes.within(page).empty(); });
    return found != guards_.end() ? &*found : nullptr;
  }

  /// It is open. Returns the changed part of a red zone, if there is one, and repairs them.
  Bytes repair_red_zones() noexcept {
    Bytes damage;
    for (std::byte* zone : {data_ - red_zone, data_ + size_}) {
      const std::size_t period = canary_.size();
      if (std::memcmp(zone, canary_.data(), period) == 0 && std::memcmp(zone, zone + period, red_zone - period) == 0) {
        continue;
      }
      damage = {};
      for (std::size_t index = 0; index < red_zone; ++index) {
        if (zone[index] != canary_[index % period]) {
          damage = {damage.empty() ? address_of(zone + index) : damage.first, address_of(zone + index + 1)};
        }
      }
      cpu::fill_cached(zone, red_zone, canary_);
    }
    return damage;
  }

  /// It is open, and `bytes` lie in it.
  bool poisoned(Bytes bytes) const noexcept {
    const std::byte* first = data_ + offset_of(bytes.first);
    return *first == poison && std::memcmp(first, first + 1, bytes.size() - 1) == 0;
  }

  /// What commands are known to have written. Kept for device memory only.
  ByteSet written;
  /// How many accesses by a layer's host thread are under way. It stays open for them.
  int host_users = 0;

 private:
  static void protect(std::span<std::byte> pages, bool accessible) noexcept {
    // A page that stays open is merely not watched.
    if (!protect_pages(pages, accessible) && accessible) {
      std::perror("hetero: the checked device cannot open its memory");
      std::abort();
    }
  }

  void refresh() noexcept {
    stale_ = false;
    std::memset(data_, std::to_integer<int>(poison), size_);
    cpu::fill_cached(data_ - red_zone, red_zone, canary_);
    cpu::fill_cached(data_ + size_, red_zone, canary_);
  }

  void count_writer(Bytes bytes, int change) noexcept {
    const std::size_t end_offset = std::min(bytes.end - address_of(data_), size_);
    const std::size_t end = end_offset == size_ ? divide_up(size_, page_) : end_offset / page_;
    const std::size_t first = divide_up(bytes.first - address_of(data_), page_);
    bool flipped = false;
    for (std::size_t page = first; page < end; ++page) {
      writers_[page] += change;
      flipped = flipped || writers_[page] == (change > 0 ? 1 : 0);
    }
    if (flipped && !linked) {
      protect_runs(first, end, change > 0);
    }
  }

  /// Closes the pages that have writers, or opens those that have none.
  void protect_runs(std::size_t first, std::size_t end, bool closing) const noexcept {
    for (std::size_t page = first; page <= end; ++page) {
      if (page == end || (writers_[page] != 0) != closing) {
        if (first < page) {
          protect({data_ + first * page_, (page - first) * page_}, !closing);
        }
        first = page + 1;
      }
    }
  }

  const std::size_t page_ = page_size();
  const MemoryKind kind_;
  std::span<std::byte> mapping_;
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  Call origin_{"buffer", {}};
  bool in_use_ = false;
  bool stale_ = false;  // its poison and red zones have still to be written
  std::array<std::byte, 4> canary_{};
  Guards guards_;
  std::vector<int> writers_;  // for each page
};

}  // namespace hetero::detail::checked
