// The host's sort. All threads split a range into 256 buckets, and those again, until each bucket is small
// enough for one of them to sort in its cache.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <hetero/algorithm/detail/buckets.hpp>
#include <hetero/algorithm/detail/sequence.hpp>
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

  struct Starter {
    static constexpr const char* name = "sort";
    static constexpr Side side = Side::host;

    std::unique_ptr<Job> operator()(Team /*team*/, Index most, const Index* count, Key* keys, Byte* values,
                                    Key* spare_keys, Byte* spare_values) const {
      return std::make_unique<SortJob>(Items{keys, values}, Items{spare_keys, spare_values}, size_in(most, count));
    }
  };

  SortJob(Items data, Items spare, std::size_t size) : sides_{data, spare}, waiting_{{0, size, 0}} {}

  // NOLINTNEXTLINE(portability-template-virtual-member-function): it compiles for every argument
  Loop next() override { return (this->*std::exchange(then_, &SortJob::begin_range))(); }

 private:
  static constexpr std::size_t serial_items =
      std::clamp<std::size_t>(2 * mib / (sizeof(Key) + ValueBytes), 1024, 128 * kib);

  struct Range {
    std::size_t first;
    std::size_t size;
    /// Of `sides_`.
    std::size_t side;
    /// False for most of a range that was split, so that no choice of keys can defeat the samples again and again.
    bool may_sample = true;
  };

  struct BucketOf {
    Key operator()(Key key) const noexcept { return (Order(key) - least) >> shift; }

    Key least;
    unsigned shift;
  };

  std::size_t chunks() const noexcept { return divide_up(range_.size, chunk_items_); }
  /// The items in the chunks from `begin` to `end`.
  std::size_t size_of(std::size_t begin, std::size_t end) const noexcept {
    return std::min(end * chunk_items_, range_.size) - (begin * chunk_items_);
  }
  Items source(std::size_t chunk) const noexcept {
    return sides_[range_.side] + (range_.first + (chunk * chunk_items_));
  }

  Loop begin_range() {
    if (waiting_.empty()) {
      return {};
    }
    range_ = waiting_.back();
    waiting_.pop_back();
    if (range_.size <= serial_items / 4) {
      return plain_loop<&SortJob::sort_whole>(*this, 1);
    }
    chunk_items_ = std::min(divide_up(range_.size, 4), serial_items / 2);
    surveys_.resize(chunks());
    then_ = &SortJob::begin_count;
    return wide_loop<&SortJob::survey>(*this, chunks());
  }

  void sort_whole(std::size_t /*begin*/, std::size_t /*end*/) noexcept { sides_[0].sort(sides_[1], range_.size); }

  void survey(std::size_t begin, std::size_t end) noexcept {
    for (std::size_t chunk = begin; chunk < end; ++chunk) {
      // With the first key of the next chunk, if there is one.
      surveys_[chunk] = source(chunk).survey(std::min(size_of(chunk, chunk + 2), chunk_items_ + 1));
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
    const auto sampled = [&, keys = source(0).keys](std::size_t i) {
      return Order(keys[i * range_.size / table_.samples]) - all.low;
    };
    by_table_ = range_.may_sample && range_.size > 4 * serial_items && table_.fit(all.bits(), sampled);
    places_.resize(chunks());
    then_ = &SortJob::begin_split;
    return plain_loop<&SortJob::count>(*this, chunks());
  }

  void copy_back(std::size_t begin, std::size_t end) noexcept {
    (sides_[0] + (range_.first + (begin * chunk_items_))).copy(source(begin), size_of(begin, end));
  }

  void with_buckets(const auto& work) const noexcept {
    if (by_table_ && table_.is_even()) {  // which saves counting each key's bits
      work([lookup = table_.lookup, least = bucket_of_.least](Key key) {
        return lookup.table[(Order(key) - least) >> lookup.least_shift];
      });
    } else if (by_table_) {
      work([lookup = table_.lookup, least = bucket_of_.least](Key key) { return lookup(Order(key) - least); });
    } else {
      work(bucket_of_);
    }
  }

  void count(std::size_t begin, std::size_t end) noexcept {
    with_buckets([&](auto bucket) { count_by(bucket, begin, end); });
  }
  void split(std::size_t begin, std::size_t end) noexcept {
    with_buckets([&](auto bucket) { split_by(bucket, begin, end); });
  }

  void count_by(auto bucket, std::size_t begin, std::size_t end) noexcept {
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
        waiting_.push_back({starts_[bucket], sizes[bucket], 1 - range_.side, sizes[bucket] < range_.size / 2});
      }
    }
    then_ = &SortJob::begin_buckets;
    return plain_loop<&SortJob::split>(*this, chunks());
  }

  void split_by(auto bucket, std::size_t begin, std::size_t end) noexcept {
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
        (sides_[0] + first).sort(sides_[1] + first, size, by_table_ ? nullptr : &bounds);
      }
    }
  }

  const std::array<Items, 2> sides_;  // the user's memory, and the spare
  Loop (SortJob::*then_)() = &SortJob::begin_range;
  std::vector<Range> waiting_;
  Range range_{};
  std::size_t chunk_items_ = 1;
  BucketOf bucket_of_{};
  BucketTable<Key> table_;
  bool by_table_ = false;
  std::vector<typename Items::Survey> surveys_;           // of each chunk
  std::vector<std::array<std::size_t, buckets>> places_;  // of each chunk, in each bucket
  std::array<std::size_t, buckets + 1> starts_;           // of each bucket, and then the end
};

}  // namespace hetero::detail::algorithm
