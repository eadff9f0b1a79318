// Which of the program's own memory unfinished work was given to write. A buffer that is made from such memory has to
// read it in its list's order, and any other may read it at once.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <compare>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/list/sink.hpp>
#include <hetero/detail/list/timeline.hpp>
#include <hetero/detail/memory/device_state.hpp>
#include <iterator>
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
    // Relaxed: whoever asks after a command has been ordered after its append by the program.
    std::atomic<Position> end{0};
    Ref<const RefCounted> keeps_timeline = {};
    /// A list points to it, and so it stays when it has ended.
    bool remembered = false;
  };

  using Entries = std::map<Key, Writer>;

 public:
  /// A layer's hold on some memory, which counts as being written until this goes.
  class Hold : Immovable {
   public:
    Hold() = default;
    ~Hold() { release(); }

    /// Does nothing for our own memory, which has a `block`.
    void take(const DeviceState& device, const void* data, std::size_t bytes, const Allocation* block) {
      if (bytes != 0 && borrowed(block)) {
        timeline_ = timeline_ ? timeline_ : make_ref<Timeline>(device.runtime());
        Entries fresh;
        fresh[key_of({data, bytes}, *timeline_)].timeline = timeline_.get();
        device.writes->add(fresh, 1, *timeline_, [](Entries::value_type& /*entry*/) {});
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

  /// The side of a list, or of other work that ends in order, for one thread at a time. Writing one of its last few
  /// ranges again takes no lock.
  class OfList : Immovable {
   public:
    /// Before the commands are appended, so that nothing can fail afterwards.
    void prepare(std::span<const WrittenRange> ranges, const Timeline& list) {
      again_ = 0;
      if (!fresh_.empty()) {  // the last commands threw
        fresh_.clear();
      }
      for (const WrittenRange& range : ranges) {
        const Key key = key_of(range, list);
        std::size_t slot = 0;
        while (slot < recent_.size() && (recent_[slot] == nullptr || recent_[slot]->first != key)) {
          ++slot;
        }
        if (slot < recent_.size()) {
          again_ |= 1U << slot;
        } else {
          fresh_[key].timeline = &list;
        }
      }
    }

    /// Those ranges are written until the list, which `keeper` keeps alive, reaches `end`.
    void commit(PendingWrites& all, Position end, const RefCounted& keeper) noexcept {
      for (; again_ != 0; again_ &= again_ - 1) {
        recent_[static_cast<std::size_t>(std::countr_zero(again_))]->second.end.store(end, std::memory_order_relaxed);
      }
      if (!fresh_.empty()) {
        all.add(fresh_, end, keeper, [this](Entries::value_type& entry) { remember(&entry); });
      }
    }

    /// The list has ended.
    void close(PendingWrites& all) noexcept {
      if (next_slot_ != 0) {
        const std::lock_guard lock{all.mutex_};
        for (std::size_t left = recent_.size(); left != 0; --left) {
          remember(nullptr);
        }
      }
    }

   private:
    /// Under the lock. Forgets the oldest.
    void remember(Entries::value_type* entry) noexcept {
      if (auto* oldest = std::exchange(recent_[next_slot_++ % recent_.size()], entry)) {
        oldest->second.remembered = false;
      }
      if (entry != nullptr) {
        entry->second.remembered = true;
      }
    }

    std::array<Entries::value_type*, 8> recent_{};
    std::size_t next_slot_ = 0;
    unsigned again_ = 0;  // a bit for each of `recent_` that the next commands write
    Entries fresh_;       // the others that they write
  };

  /// Whether any of the `bytes` at `data`, which are not 0, is still to be written.
  bool touch(const void* data, std::size_t bytes) noexcept {
    const std::uintptr_t begin = address_of(data);
    const std::lock_guard lock{mutex_};
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      const int width = entry->first.width;
      entry = entries_.lower_bound({width, begin - std::min(begin, ~std::uintptr_t{0} >> (64 - width)), 0, 0});
      while (entry != entries_.end() && entry->first.width == width && entry->first.begin < begin + bytes) {
        if (!has_ended(entry->second) && entry->first.begin + entry->first.bytes > begin) {
          return true;
        }
        entry = has_lapsed(entry->second) ? entries_.erase(entry) : std::next(entry);
      }
      entry = entries_.lower_bound({width + 1, 0, 0, 0});
    }
    return false;
  }

 private:
  static constexpr std::size_t first_sweep = 32;

  static Key key_of(const WrittenRange& range, const Timeline& writer) noexcept {
    return {static_cast<int>(std::bit_width(range.bytes)), address_of(range.data), range.bytes, address_of(&writer)};
  }

  static bool has_ended(const Writer& writer) noexcept {
    return writer.timeline->reached(writer.end.load(std::memory_order_relaxed));
  }

  static bool has_lapsed(const Writer& writer) noexcept { return !writer.remembered && has_ended(writer); }

  /// Empties `fresh`, and shows each entry to `added` under the lock.
  template <std::invocable<Entries::value_type&> Added>
  void add(Entries& fresh, Position end, const RefCounted& keeper, const Added& added) noexcept {
    const std::lock_guard lock{mutex_};
    if (entries_.size() >= next_sweep_) {
      std::erase_if(entries_, [](const auto& entry) { return has_lapsed(entry.second); });
      next_sweep_ = std::max(first_sweep, 2 * entries_.size());
    }
    while (!fresh.empty()) {
      auto& entry = *entries_.insert(fresh.extract(fresh.begin())).position;
      entry.second.end.store(end, std::memory_order_relaxed);
      entry.second.keeps_timeline = Ref{&keeper};
      added(entry);
    }
  }

  std::mutex mutex_;
  Entries entries_;
  std::size_t next_sweep_ = first_sweep;
};

}  // namespace hetero::detail
