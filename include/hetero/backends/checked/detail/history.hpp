// Who last wrote each byte, and who has read it since.
#pragma once

#include <algorithm>
#include <hetero/backends/checked/detail/clock.hpp>
#include <hetero/backends/checked/detail/ranges.hpp>
#include <hetero/detail/observe/observer.hpp>
#include <iterator>
#include <map>
#include <vector>

namespace hetero::detail::checked {

/// A command, a transfer, or a direct access by the host.
struct Operation final : RefCounted {
  Operation(const Call& origin, Epoch when) noexcept : call{origin}, epoch{when} {}

  Call call;
  Epoch epoch;
  bool finished = false;
  bool reported = false;
};

/// Operations must be recorded in an order that agrees with what their clocks know.
class History {
 public:
  struct Verdict {
    /// The first operation that conflicts with an access, if any does. The next three are about that conflict.
    Operation* other = nullptr;
    bool other_writes = false;
    const MemoryAccess* access = nullptr;
    Bytes bytes = {};
    /// Whether a write to what is read has still to run.
    bool source_pending = false;
  };

  /// Whether work that knows `clock` may make the accesses. The verdict holds until the history changes.
  Verdict check(std::span<const MemoryAccess> accesses, const VectorClock& clock) const {
    Verdict verdict;
    for (const MemoryAccess& access : accesses) {
      for (std::size_t row = 0; row < access.rows(); ++row) {
        check(access, Bytes::row(access, row), clock, verdict);
      }
    }
    return verdict;
  }

  void record(std::span<const MemoryAccess> accesses, const Ref<Operation>& operation, const VectorClock& clock) {
    for (const MemoryAccess& access : accesses) {
      for (std::size_t row = 0; row < access.rows(); ++row, ++recorded_) {
        if (const Bytes bytes = Bytes::row(access, row); access.writes) {
          forget(bytes);
          pieces_.emplace(bytes.end, Piece{.first = bytes.first, .writer = operation});
        } else {
          record_read(bytes, operation, clock);
        }
      }
    }
  }

  void forget(Bytes bytes) {
    cut_at(bytes.first);
    cut_at(bytes.end);
    pieces_.erase(pieces_.upper_bound(bytes.first), pieces_.upper_bound(bytes.end));
  }

  /// Now and then drops what has run and is known to `past`, which all work that is still to be recorded knows.
  void prune(const VectorClock& past) {
    if (recorded_ < kept_ + 1024) {
      return;
    }
    const auto over = [&](const Ref<Operation>& operation) {
      return !operation || (operation->finished && past.knows(operation->epoch));
    };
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
    Ref<Operation> writer = {};
    std::vector<Ref<Operation>> readers = {};
  };
  using Pieces = std::map<std::uintptr_t, Piece>;  // by their ends

  void check(const MemoryAccess& access, Bytes row, const VectorClock& clock, Verdict& verdict) const {
    for (auto entry = pieces_.upper_bound(row.first); entry != pieces_.end() && entry->second.first < row.end;
         ++entry) {
      const Piece& piece = entry->second;
      const Bytes common = row.within({piece.first, entry->first});
      const auto meet = [&](Operation& other, bool other_writes) {
        if (verdict.other == &other && verdict.access == &access && verdict.bytes.end == common.first) {
          verdict.bytes.end = common.end;
        } else if (verdict.other == nullptr && !clock.knows(other.epoch)) {
          verdict = {&other, other_writes, &access, common, verdict.source_pending};
        }
      };
      if (piece.writer) {
        verdict.source_pending = verdict.source_pending || (!access.writes && !piece.writer->finished);
        meet(*piece.writer, true);
      }
      for (std::size_t index = 0; access.writes && index < piece.readers.size(); ++index) {
        meet(*piece.readers[index], false);
      }
    }
  }

  void record_read(Bytes bytes, const Ref<Operation>& operation, const VectorClock& clock) {
    constexpr std::size_t recent = 8;
    cut_at(bytes.first);
    cut_at(bytes.end);
    for (auto entry = pieces_.upper_bound(bytes.first); bytes.first < bytes.end; bytes.first = (entry++)->first) {
      if (entry == pieces_.end() || entry->second.first > bytes.first) {
        const std::uintptr_t end = entry == pieces_.end() ? bytes.end : std::min(bytes.end, entry->second.first);
        entry = pieces_.emplace_hint(entry, end, Piece{.first = bytes.first});
      }
      // A write that is ordered after this read is ordered after those that it knows, so they can go.
      std::vector<Ref<Operation>>& readers = entry->second.readers;
      const auto known = [&](const Ref<Operation>& reader) { return clock.knows(reader->epoch); };
      const auto tail = readers.end() - static_cast<std::ptrdiff_t>(std::min(recent, readers.size()));
      readers.erase(std::remove_if(tail, readers.end(), known), readers.end());
      readers.push_back(operation);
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
