// One allocation: its pages, who may touch them now, its poison, and the red zones on both sides.
#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <hetero/backends/checked/detail/ranges.hpp>
#include <hetero/backends/cpu/detail/fill.hpp>
#include <hetero/detail/base/intrusive_list.hpp>
#include <hetero/detail/os/pages.hpp>
#include <vector>

namespace hetero::detail::checked {

/// A block is open while it is linked into a list of open ones. Device memory can be touched only then, and so can a
/// page of host memory that a pending command writes.
class Block : public ListNode, Immovable {
 public:
  static constexpr int poison = 0xFB;

  /// How many pending commands write a page of host memory in full, and the latest of them.
  struct Writers {
    int count = 0;
    Call call{};
    Bytes bytes;
  };

  /// `data` is null if memory is short.
  Block(MemoryKind memory_kind, std::size_t most, std::size_t alignment) : kind{memory_kind}, capacity{most} {
    const std::size_t front = std::max(page_, red_zone);
    const std::size_t slack = std::max(alignment, page_) - page_;
    const Protection protection = on_device() ? Protection::none : Protection::read_write;
    mapping = map_pages(front + slack + round_up(capacity + red_zone, page_), protection);
    if (!mapping.empty()) {
      data = &mapping[round_up(address_of(mapping.data()) + front, alignment) - address_of(mapping.data())];
      if (capacity >= 4 * mib) {
        prefer_huge_pages(mapping);  // which open and close faster
      }
    }
  }

  ~Block() { unmap_pages(mapping); }

  bool on_device() const noexcept { return kind == MemoryKind::device; }
  std::intmax_t offset_of(std::uintptr_t address) const noexcept {
    return static_cast<std::intmax_t>(address - address_of(data));
  }

  /// The block must be closed. Red zones differ by `serial`, so that copying one over another shows too.
  void allocate(std::size_t bytes, const Call& call, std::size_t serial) {
    size = bytes;
    origin = call;
    in_use = stale_ = true;
    canary_[1] = static_cast<std::byte>(serial);
    if (!on_device()) {
      refresh();
    }
    written = {};
  }

  /// The block must be closed. Device memory stays so, and is poisoned when it is next opened.
  void deallocate() noexcept {
    in_use = false;
    if (!on_device()) {
      std::memset(data, poison, size);
    }
  }

  void open() noexcept {
    if (on_device() || guarded_pages_ != 0) {
      protect(mapping, Protection::read_write);
    }
    if (stale_) {
      refresh();
    }
  }

  void close() noexcept {
    if (on_device()) {
      protect(mapping, Protection::none);
    } else if (guarded_pages_ != 0) {
      protect_runs(0, writers_.size());
    }
  }

  /// Counts `call` in, with a `change` of 1, or out, with -1, as a pending writer of `bytes` of host memory. That keeps
  /// the host off each page that holds no other byte of the buffer.
  void count_writer(Bytes bytes, const Call& call, int change) {
    writers_.resize(std::max(writers_.size(), divide_up(size, page_)));
    const std::size_t end_offset = bytes.end - address_of(data);
    const std::size_t end = end_offset >= size ? divide_up(size, page_) : end_offset / page_;
    const std::size_t first = divide_up(bytes.first - address_of(data), page_);
    const int guarded_before = guarded_pages_;
    for (std::size_t page = first; page < end; ++page) {
      const int count = writers_[page].count += change;
      guarded_pages_ += count == (change > 0 ? 1 : 0) ? change : 0;
      if (change > 0) {
        writers_[page] = {count, call, bytes};
      }
    }
    if (guarded_pages_ != guarded_before && !linked) {
      protect_runs(first, end);
    }
  }

  /// The writers of the first page of `bytes` that has any; null if no page has.
  const Writers* writers_of(Bytes bytes) const noexcept {
    const std::size_t end = std::min(divide_up(bytes.end - address_of(data), page_), writers_.size());
    for (std::size_t page = (bytes.first - address_of(data)) / page_; guarded_pages_ != 0 && page < end; ++page) {
      if (writers_[page].count != 0) {
        return &writers_[page];
      }
    }
    return nullptr;
  }

  /// Returns the changed part of a red zone, if there is one, and repairs both. The block must be open.
  Bytes repair_red_zones() noexcept {
    Bytes damage;
    for (std::byte* zone : {data - red_zone, data + size}) {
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

  /// Whether all of `bytes`, which lie in the block, are poison. The block must be open.
  bool poisoned(Bytes bytes) const noexcept {
    const std::byte* first = data + offset_of(bytes.first);
    return *first == std::byte{poison} && std::memcmp(first, first + 1, bytes.size() - 1) == 0;
  }

  const MemoryKind kind;
  const std::size_t capacity;
  std::span<std::byte> mapping;
  std::byte* data = nullptr;
  /// These two are of the latest buffer.
  std::size_t size = 0;
  Call origin{"buffer", {}};
  bool in_use = false;
  /// What commands are known to have written. Kept for device memory only.
  RangeMap<bool> written;
  /// How many accesses by a layer's host thread are under way. The block stays open for them.
  int host_users = 0;

 private:
  static constexpr std::size_t red_zone = 4 * kib;

  static void protect(std::span<std::byte> pages, Protection protection) noexcept {
    // A page that stays open is merely not watched.
    if (!protect_pages(pages, protection) && protection != Protection::none) {
      std::perror("hetero: the checked device cannot open its memory");
      std::abort();
    }
  }

  void refresh() noexcept {
    stale_ = false;
    std::memset(data, poison, size);
    cpu::fill_cached(data - red_zone, red_zone, canary_);
    cpu::fill_cached(data + size, red_zone, canary_);
  }

  /// Of the pages from `first` to `end`, closes those that have writers, and opens the others.
  void protect_runs(std::size_t first, std::size_t end) const noexcept {
    for (std::size_t page = first + 1; page <= end; ++page) {
      if (const bool guarded = writers_[first].count != 0; page == end || (writers_[page].count != 0) != guarded) {
        protect({data + first * page_, (page - first) * page_}, guarded ? Protection::none : Protection::read_write);
        first = page;
      }
    }
  }

  const std::size_t page_ = page_size();
  bool stale_ = false;  // the poison and the red zones have still to be written
  std::array<std::byte, 4> canary_{std::byte{0x5A}, std::byte{}, std::byte{0xA5}, std::byte{0xC1}};
  std::vector<Writers> writers_;  // for each page
  int guarded_pages_ = 0;
};

}  // namespace hetero::detail::checked
