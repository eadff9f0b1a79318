// Which of the program's own memory unfinished work was given to write. A buffer that is made from such memory has to
// read it in its list's order, and any other may read it at once.
#pragma once

#include <algorithm>
#include <bit>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/list/sink.hpp>
#include <hetero/detail/list/timeline.hpp>
#include <hetero/detail/memory/device_state.hpp>
#include <map>
#include <mutex>
#include <span>
#include <utility>

namespace hetero::detail {

/// Of one Manager, and safe from any thread. Work that ends does not come here: an entry lapses with its position.
class PendingWrites : Immovable {
  /// By the logarithm of the size first, which bounds how far before a range another that meets it can begin.
  struct Key {
    int width;
    std::uintptr_t begin;
    std::size_t bytes;
    std::uintptr_t writer;

    friend auto operator<=>(const Key&, const Key&) = default;
  };

  struct Writer {
    const Timeline* timeline = nullptr;
    Position end = 0;
    Ref<const RefCounted> keeps_timeline = {};
  };

 public:
  /// Made before the work is posted, so that nothing can fail afterwards.
  using Entries = std::map<Key, Writer>;

  /// A layer's hold on some memory, which counts as being written until this goes.
  class Hold {
   public:
    Hold() = default;
    Hold(Hold&&) noexcept = default;
    Hold& operator=(Hold&&) = delete;
    ~Hold() { release(); }

    /// Does nothing for our own memory, which has a `block`.
    void take(const DeviceState& device, const void* data, std::size_t bytes, const Allocation* block) {
      if (bytes != 0 && borrowed(block)) {
        timeline_ = timeline_ ? timeline_ : make_ref<Timeline>(device.runtime());
        device.writes->add(entries_for({{{data, bytes}}}, *timeline_), 1, *timeline_);
      }
    }

    void release() noexcept {
      if (timeline_) {
        std::exchange(timeline_, {})->advance(1);
      }
    }

   private:
    Ref<Timeline> timeline_;
  };

  static Entries entries_for(std::span<const WrittenRange> ranges, const Timeline& writer) {
    Entries entries;
    for (const auto& [data, bytes] : ranges) {
      const Key key{static_cast<int>(std::bit_width(bytes)), address_of(data), bytes, address_of(&writer)};
      entries.emplace(key, Writer{&writer});
    }
    return entries;
  }

  /// They are written until their timeline, which `keeper` keeps alive, reaches `end`.
  void add(Entries entries, Position end, const RefCounted& keeper) noexcept {
    const std::lock_guard lock{mutex_};
    if (entries_.size() >= next_sweep_) {
      std::erase_if(entries_, [](const auto& entry) { return has_ended(entry.second); });
      next_sweep_ = std::max(first_sweep, 2 * entries_.size());
    }
    while (!entries.empty()) {
      Writer& writer = entries_.insert(entries.extract(entries.begin())).position->second;
      writer.end = end;
      if (!writer.keeps_timeline) {
        writer.keeps_timeline = Ref{&keeper};
      }
    }
  }

  /// Whether any of the `bytes` at `data`, which are not 0, is still to be written.
  bool touch(const void* data, std::size_t bytes) noexcept {
    const std::uintptr_t begin = address_of(data);
    const std::lock_guard lock{mutex_};
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      const int width = entry->first.width;
      entry = entries_.lower_bound({width, begin - std::min(begin, ~std::uintptr_t{0} >> (64 - width)), 0, 0});
      while (entry != entries_.end() && entry->first.width == width && entry->first.begin < begin + bytes) {
        if (has_ended(entry->second)) {
          entry = entries_.erase(entry);
        } else if (entry->first.begin + entry->first.bytes > begin) {
          return true;
        } else {
          ++entry;
        }
      }
      entry = entries_.lower_bound({width + 1, 0, 0, 0});
    }
    return false;
  }

 private:
  static constexpr std::size_t first_sweep = 32;

  static bool has_ended(const Writer& writer) noexcept { return writer.timeline->reached(writer.end); }

  std::mutex mutex_;
  Entries entries_;
  std::size_t next_sweep_ = first_sweep;
};

}  // namespace hetero::detail
