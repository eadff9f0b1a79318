// Who last wrote each byte, and who has read it since.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <hetero/base/error.hpp>
#include <hetero/checked/clock.hpp>
#include <hetero/checked/ranges.hpp>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <vector>

namespace hetero::detail::checked {

/// A command, a transfer, or a direct access by the host.
struct Deed {
  Call call;
  Epoch epoch;
  bool finished = false;
  bool blamed = false;
};

/// Deeds must be recorded in an order that agrees with what their clocks know.
class History {
 public:
  using Doer = std::shared_ptr<Deed>;

  struct Conflict {
    Doer other;
    bool other_writes;
    Bytes bytes;
  };

  struct Verdict {
    std::optional<Conflict> conflict;
    /// Whether a write that comes before has still to run.
    bool awaits_write = false;
  };

  /// Whether work that knows `clock` may make the access.
  Verdict judge(const Touch& touch, const VectorClock& clock) const {
    Verdict verdict;
    for_each_row(touch,
                 [&](const std::byte* row) { judge(Bytes::at(row, touch.width), touch.writes, clock, verdict); });
    return verdict;
  }

  void record(const Touch& touch, const Doer& doer, const VectorClock& clock) {
    for_each_row(touch, [&](const std::byte* row) {
      const Bytes bytes = Bytes::at(row, touch.width);
      if (touch.writes) {
        forget(bytes);
        pieces_.emplace(bytes.end, Piece{.first = bytes.first, .writer = doer});
      } else {
        record_read(bytes, doer, clock);
      }
      ++recorded_;
    });
  }

  void forget(Bytes bytes) {
    cut_at(bytes.first);
    cut_at(bytes.end);
    pieces_.erase(pieces_.upper_bound(bytes.first), pieces_.upper_bound(bytes.end));
  }

  /// Now and then drops what has run and is known to `past`, which all work that is still to be recorded knows.
  void tidy(const VectorClock& past) {
    if (recorded_ < kept_ + 1024) {
      return;
    }
    const auto over = [&](const Doer& doer) { return !doer || (doer->finished && past.knows(doer->epoch)); };
    recorded_ = kept_ = 0;
    for (auto entry = pieces_.begin(); entry != pieces_.end();) {
      Piece& piece = entry->second;
      std::erase_if(piece.readers, over);
      const bool keep = !over(piece.writer) || !piece.readers.empty();
      kept_ += keep ? 1 + piece.readers.size() : 0;
      entry = keep ? std::next(entry) : pieces_.erase(entry);
    }
  }

 private:
  struct Piece {
    std::uintptr_t first = 0;
    Doer writer = {};
    std::vector<Doer> readers = {};
  };
  using Pieces = std::map<std::uintptr_t, Piece>;  // by their ends

  void judge(Bytes bytes, bool writes, const VectorClock& clock, Verdict& verdict) const {
    for (auto entry = pieces_.upper_bound(bytes.first); entry != pieces_.end() && entry->second.first < bytes.end;
         ++entry) {
      const Piece& piece = entry->second;
      const Bytes common = bytes.within({piece.first, entry->first});
      const auto meet = [&](const Doer& other, bool other_writes) {
        std::optional<Conflict>& conflict = verdict.conflict;
        if (conflict && conflict->other == other && conflict->bytes.end == common.first) {
          conflict->bytes.end = common.end;
        } else if (!conflict && !clock.knows(other->epoch)) {
          conflict = {other, other_writes, common};
        }
      };
      if (piece.writer) {
        verdict.awaits_write = verdict.awaits_write || !piece.writer->finished;
        meet(piece.writer, true);
      }
      for (std::size_t index = 0; writes && index < piece.readers.size(); ++index) {
        meet(piece.readers[index], false);
      }
    }
  }

  void record_read(Bytes bytes, const Doer& doer, const VectorClock& clock) {
    constexpr std::size_t recent = 8;
    cut_at(bytes.first);
    cut_at(bytes.end);
    for (auto entry = pieces_.upper_bound(bytes.first); bytes.first < bytes.end; bytes.first = (entry++)->first) {
      if (entry == pieces_.end() || entry->second.first > bytes.first) {
        const std::uintptr_t end = entry == pieces_.end() ? bytes.end : std::min(bytes.end, entry->second.first);
        entry = pieces_.emplace_hint(entry, end, Piece{.first = bytes.first});
      }
      // A write that is ordered after this read is ordered after those that it knows, so they can go.
      std::vector<Doer>& readers = entry->second.readers;
      const auto known = [&](const Doer& reader) { return clock.knows(reader->epoch); };
      const auto tail = readers.end() - static_cast<std::ptrdiff_t>(std::min(recent, readers.size()));
      readers.erase(std::remove_if(tail, readers.end(), known), readers.end());
      readers.push_back(doer);
      absorb_previous(entry);
    }
  }

  /// Keeps repeated reads cheap after reads of many small parts.
  void absorb_previous(Pieces::iterator entry) {
    if (entry == pieces_.begin()) {
      return;
    }
    const auto previous = std::prev(entry);
    if (Piece& piece = entry->second; previous->first == piece.first && previous->second.writer == piece.writer &&
                                      previous->second.readers == piece.readers) {
      piece.first = previous->second.first;
      pieces_.erase(previous);
    }
  }

  void cut_at(std::uintptr_t address) {
    if (const auto entry = pieces_.upper_bound(address); entry != pieces_.end() && entry->second.first < address) {
      pieces_.emplace_hint(entry, address, entry->second);
      entry->second.first = address;
    }
  }

  Pieces pieces_;
  std::size_t recorded_ = 0;
  std::size_t kept_ = 0;
};

}  // namespace hetero::detail::checked
