// The host's sort. All threads split a range by the top byte in which its keys differ, until each bucket is small
// enough for one of them to sort in its cache.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <hetero/algorithm/detail/serial_sort.hpp>
#include <hetero/detail/backend/member_loop.hpp>
#include <hetero/detail/list/command_queue.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace hetero::detail::algorithm {

/// A range takes four loops: `survey`, `count`, `split` and `sort_buckets`.
template <std::unsigned_integral Key, KeyOrder<Key> Order, std::size_t ValueBytes>
class SortJob final : public Job {
 public:
  using Items = SortItems<Key, Order, ValueBytes>;

  struct Kernel {
    static constexpr const char* name = "sort";

    std::unique_ptr<Job> operator()(Team /*team*/, Index size, Key* keys, Byte* values, Key* spare_keys,
                                    Byte* spare_values) const {
      return std::make_unique<SortJob>(Items{keys, values}, Items{spare_keys, spare_values}, size);
    }
  };

  SortJob(Items data, Items spare, std::size_t size) : sides_{data, spare}, waiting_{{0, size, 0}} {}

  // NOLINTNEXTLINE(portability-template-virtual-member-function): it compiles for every argument
  Loop next() override { return (this->*std::exchange(then_, &SortJob::begin_range))(); }

 private:
  static constexpr std::size_t serial_items =
      std::clamp<std::size_t>(2 * mib / (sizeof(Key) + ValueBytes), 1024, 128 * kib);
  static constexpr std::size_t chunk_items = serial_items / 2;
  static constexpr unsigned bucket_bits = 8;
  static constexpr std::size_t buckets = std::size_t{1} << bucket_bits;

  struct Range {
    std::size_t first;
    std::size_t size;
    /// Of `sides_`.
    std::size_t side;
  };

  struct BucketOf {
    Key operator()(Key key) const noexcept { return (Order(key) - least) >> shift; }

    Key least;
    unsigned shift;
  };

  std::size_t chunks() const noexcept { return divide_up(range_.size, chunk_items); }
  /// The items in the chunks from `begin` to `end`.
  std::size_t size_of(std::size_t begin, std::size_t end) const noexcept {
    return std::min(end * chunk_items, range_.size) - (begin * chunk_items);
  }
  Items source(std::size_t chunk) const noexcept {
    return sides_[range_.side] + (range_.first + (chunk * chunk_items));
  }

  Loop begin_range() {
    if (waiting_.empty()) {
      return {};
    }
    range_ = waiting_.back();
    waiting_.pop_back();
    if (range_.size <= serial_items) {
      return plain_loop<&SortJob::sort_whole>(*this, 1);
    }
    surveys_.resize(chunks());
    then_ = &SortJob::begin_count;
    return wide_loop<&SortJob::survey>(*this, chunks());
  }

  void sort_whole(std::size_t /*begin*/, std::size_t /*end*/) noexcept { sides_[0].sort(sides_[1], range_.size); }

  void survey(std::size_t begin, std::size_t end) noexcept {
    for (std::size_t chunk = begin; chunk < end; ++chunk) {
      // With the first key of the next chunk, if there is one.
      surveys_[chunk] = source(chunk).survey(std::min(size_of(chunk, chunk + 2), chunk_items + 1));
    }
  }

  Loop begin_count() {
    auto all = surveys_[0];
    for (const auto& one : surveys_) {
      all = {std::min(all.low, one.low), std::max(all.high, one.high), all.sorted && one.sorted};
    }
    if (all.sorted) {
      return range_.side != 0 ? plain_loop<&SortJob::copy_back>(*this, chunks()) : begin_range();
    }
    bucket_of_ = {all.low, all.bits() - std::min(all.bits(), bucket_bits)};
    places_.resize(chunks());
    then_ = &SortJob::begin_split;
    return plain_loop<&SortJob::count>(*this, chunks());
  }

  void copy_back(std::size_t begin, std::size_t end) noexcept {
    (sides_[0] + (range_.first + (begin * chunk_items))).copy(source(begin), size_of(begin, end));
  }

  void count(std::size_t begin, std::size_t end) noexcept {
    const BucketOf bucket = bucket_of_;
    for (std::size_t chunk = begin; chunk < end; ++chunk) {
      // Several sets, so that equal keys do not wait for each other.
      std::array<std::array<std::uint32_t, buckets + 8>, 4> counts{};
      const Key* keys = source(chunk).keys;
      const std::size_t size = size_of(chunk, chunk + 1);
      std::size_t i = 0;
      for (; i + counts.size() <= size; i += counts.size()) {
#pragma GCC unroll 4
        for (std::size_t set = 0; set < counts.size(); ++set) {
          ++counts[set][bucket(keys[i + set])];
        }
      }
      for (; i < size; ++i) {
        ++counts[0][bucket(keys[i])];
      }
      for (std::size_t one = 0; one < buckets; ++one) {
        places_[chunk][one] = counts[0][one] + counts[1][one] + counts[2][one] + counts[3][one];
      }
    }
  }

  /// Turns the counts into places, and sets aside the buckets that need another split.
  Loop begin_split() {
    std::array<std::size_t, buckets> sizes{};
    for (auto& chunk : places_) {
      for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
        sizes[bucket] += std::exchange(chunk[bucket], sizes[bucket]);
      }
    }
    starts_[0] = range_.first;
    for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
      starts_[bucket + 1] = starts_[bucket] + sizes[bucket];
      if (sizes[bucket] > serial_items) {
        waiting_.push_back({starts_[bucket], sizes[bucket], 1 - range_.side});
      }
    }
    then_ = &SortJob::begin_buckets;
    return plain_loop<&SortJob::split>(*this, chunks());
  }

  void split(std::size_t begin, std::size_t end) noexcept {
    const BucketOf bucket = bucket_of_;
    const Items from = source(begin);
    const Items to = sides_[1 - range_.side];
    std::array<std::size_t, buckets> places;
    for (std::size_t one = 0; one < buckets; ++one) {
      places[one] = starts_[one] + places_[begin][one];
    }
    const std::size_t size = size_of(begin, end);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < size; ++i) {
      const Key key = from.keys[i];
      const std::size_t place = places[bucket(key)]++;
      to.set(place, key, from, i);
      // These are more streams than the processor follows by itself.
      prefetch_for_writing(address_of(to.keys + place) + cache_line);
      if constexpr (ValueBytes != 0) {
        prefetch_for_writing(address_of((to + place).values) + cache_line);
      }
    }
  }

  Loop begin_buckets() { return plain_loop<&SortJob::sort_buckets>(*this, buckets); }

  void sort_buckets(std::size_t begin, std::size_t end) noexcept {
    for (std::size_t bucket = begin; bucket < end; ++bucket) {
      const std::size_t first = starts_[bucket];
      if (const std::size_t size = starts_[bucket + 1] - first; size <= serial_items) {
        (sides_[0] + first).copy(sides_[1] + first, range_.side == 0 ? size : 0);
        const Key low = bucket_of_.least + (static_cast<Key>(bucket) << bucket_of_.shift);
        const typename Items::Survey bounds{low, low + (Key{1} << bucket_of_.shift) - 1, false};
        (sides_[0] + first).sort(sides_[1] + first, size, &bounds);
      }
    }
  }

  const std::array<Items, 2> sides_;  // the user's memory, and the spare
  Loop (SortJob::*then_)() = &SortJob::begin_range;
  std::vector<Range> waiting_;
  Range range_{};
  BucketOf bucket_of_{};
  std::vector<typename Items::Survey> surveys_;           // of each chunk
  std::vector<std::array<std::size_t, buckets>> places_;  // of each chunk, in each bucket
  std::array<std::size_t, buckets + 1> starts_;           // of each bucket, and then the end
};

}  // namespace hetero::detail::algorithm
