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

template <std::unsigned_integral Key, class Value, std::invocable<Key> Order>
class SortJob final : public Job {
 public:
  using Data = Columns<Key, Value>;

  SortJob(Data data, Data spare, std::size_t size) noexcept : sides_{data, spare}, range_{0, size, 0} {}

  Loop next() override {
    switch (std::exchange(stage_, Stage::next_range)) {
      case Stage::start:
        return range_.size <= small ? plain_loop<&SortJob::sort_whole>(*this, 1) : begin_survey();
      case Stage::surveyed:
        return after_survey();
      case Stage::counted:
        place_buckets();
        stage_ = Stage::split;
        return plain_loop<&SortJob::split>(*this, chunks());
      case Stage::split:
        return plain_loop<&SortJob::sort_buckets>(*this, buckets);
      case Stage::next_range:
        break;
    }
    if (large_.empty()) {
      return {};
    }
    range_ = large_.back();
    large_.pop_back();
    return begin_survey();
  }

 private:
  static constexpr std::size_t item_bytes = sizeof(Key) + local_bytes_of<Value>;
  static constexpr std::size_t small = std::clamp<std::size_t>(2 * mib / item_bytes, 1024, 128 * kib);
  static constexpr std::size_t chunk_items = small / 2;
  static constexpr unsigned bucket_bits = 8;
  static constexpr std::size_t buckets = std::size_t{1} << bucket_bits;

  /// What the last loop has done.
  enum class Stage { start, surveyed, counted, split, next_range };

  struct Range {
    std::size_t first;
    std::size_t size;
    /// Of `sides_`.
    std::size_t side;
  };

  struct Survey {
    Key low;
    Key high;
    bool sorted;
  };

  std::size_t chunks() const noexcept { return divide_up(range_.size, chunk_items); }
  std::size_t size_of(std::size_t chunk) const noexcept {
    return std::min(chunk_items, range_.size - (chunk * chunk_items));
  }
  Data source(std::size_t chunk) const noexcept { return sides_[range_.side] + (range_.first + (chunk * chunk_items)); }

  void sort_whole(std::size_t /*begin*/, std::size_t /*end*/) noexcept {
    SerialSort<Key, Value, Order>::sort(sides_[0], sides_[1], range_.size, nullptr);
  }

  Loop begin_survey() {
    surveys_.resize(chunks());
    stage_ = Stage::surveyed;
    return wide_loop<&SortJob::survey>(*this, chunks());
  }

  void survey(std::size_t begin, std::size_t end) noexcept {
    for (std::size_t chunk = begin; chunk < end; ++chunk) {
      // Each chunk but the first starts with the last key of the one before.
      const Key* keys = source(chunk).keys - (chunk != 0 ? 1 : 0);
      Key low = Order{}(keys[0]);
      Key high = low;
      Key falls = 0;
      vector_loop(size_of(chunk) - (chunk != 0 ? 0 : 1), [&](Index i) {
        const Key key = Order{}(keys[i + 1]);
        low = key < low ? key : low;
        high = key > high ? key : high;
        falls += key < Order{}(keys[i]) ? Key{1} : Key{0};
      });
      surveys_[chunk] = {low, high, falls == 0};
    }
  }

  Loop after_survey() {
    Survey all{~Key{0}, 0, true};
    for (const Survey& one : surveys_) {
      all = {std::min(all.low, one.low), std::max(all.high, one.high), all.sorted && one.sorted};
    }
    if (all.sorted) {
      return range_.side != 0 ? plain_loop<&SortJob::copy_back>(*this, chunks()) : next();
    }
    const auto [least, bits] = KeyRange<Key>::between(all.low, all.high);
    least_ = least;
    shift_ = bits - std::min(bits, bucket_bits);
    places_.resize(chunks());
    stage_ = Stage::counted;
    return plain_loop<&SortJob::count>(*this, chunks());
  }

  void copy_back(std::size_t begin, std::size_t end) noexcept {
    for (std::size_t chunk = begin; chunk < end; ++chunk) {
      (sides_[0] + (range_.first + (chunk * chunk_items))).copy(source(chunk), size_of(chunk));
    }
  }

  auto bucket_of() const noexcept {
    return [least = least_, shift = shift_](Key key) { return static_cast<Key>(Order{}(key)-least) >> shift; };
  }

  void count(std::size_t begin, std::size_t end) noexcept {
    const auto bucket = bucket_of();
    for (std::size_t chunk = begin; chunk < end; ++chunk) {
      // Several sets, so that equal keys do not wait for each other.
      std::array<std::array<std::uint32_t, buckets + 8>, 4> counts{};
      const Key* keys = source(chunk).keys;
      const std::size_t size = size_of(chunk);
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

  /// Turns the counts into places in each bucket, and sets aside the buckets that need another split.
  void place_buckets() {
    std::array<std::size_t, buckets> sizes{};
    for (auto& chunk : places_) {
      for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
        sizes[bucket] += std::exchange(chunk[bucket], sizes[bucket]);
      }
    }
    starts_.assign(1, range_.first);
    for (const std::size_t size : sizes) {
      if (size > small) {
        large_.push_back({starts_.back(), size, 1 - range_.side});
      }
      starts_.push_back(starts_.back() + size);
    }
  }

  void split(std::size_t begin, std::size_t end) noexcept {
    const auto bucket = bucket_of();
    const Data to = sides_[1 - range_.side];
    std::array<std::size_t, buckets> places;
    for (std::size_t one = 0; one < buckets; ++one) {
      places[one] = starts_[one] + places_[begin][one];
    }
    const Data from = source(begin);
    const std::size_t size = ((end - 1 - begin) * chunk_items) + size_of(end - 1);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < size; ++i) {
      const Key key = from.keys[i];
      const std::size_t place = places[bucket(key)]++;
      to.set(place, key, from, i);
      // These are more streams than the processor follows by itself.
      prefetch_for_writing(address_of(to.keys + place) + cache_line);
      if constexpr (Data::has_values) {
        prefetch_for_writing(address_of(to.values + place) + cache_line);
      }
    }
  }

  void sort_buckets(std::size_t begin, std::size_t end) noexcept {
    for (std::size_t bucket = begin; bucket < end; ++bucket) {
      const std::size_t first = starts_[bucket];
      if (const std::size_t size = starts_[bucket + 1] - first; size != 0 && size <= small) {
        if (range_.side == 0) {
          (sides_[0] + first).copy(sides_[1] + first, size);
        }
        const KeyRange<Key> keys{static_cast<Key>(least_ + (static_cast<Key>(bucket) << shift_)), shift_};
        SerialSort<Key, Value, Order>::sort(sides_[0] + first, sides_[1] + first, size, &keys);
      }
    }
  }

  const std::array<Data, 2> sides_;  // the user's memory, and the spare
  Stage stage_ = Stage::start;
  Range range_;
  Key least_ = 0;
  unsigned shift_ = 0;
  std::vector<Range> large_;
  std::vector<Survey> surveys_;
  std::vector<std::array<std::size_t, buckets>> places_;  // of each chunk
  std::vector<std::size_t> starts_;                       // of each bucket, and then the end
};

template <std::unsigned_integral Key, class Value, KeyOrder<Key> Order>
struct HostSort {
  static constexpr const char* name = "sort";

  struct Ordering {
    Key operator()(Key key) const noexcept { return Order(key); }
  };

  std::unique_ptr<Job> operator()(Team /*team*/, Index size, Key* keys, Key* spare_keys, Value* values,
                                  Value* spare_values) const {
    using Data = Columns<Key, Value>;
    return std::make_unique<SortJob<Key, Value, Ordering>>(Data{keys, values}, Data{spare_keys, spare_values}, size);
  }
};

}  // namespace hetero::detail::algorithm
