// Who last wrote each byte, and who has read it since.
#pragma once

#include <algorithm>
#include <hetero/backends/checked/detail/clock.hpp>
#include <hetero/backends/checked/detail/ranges.hpp>
#include <hetero/detail/observe/observer.hpp>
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

/// The last writer of some bytes, and their readers since.
struct Users {
  Ref<Operation> writer = {};
  std::vector<Ref<Operation>> readers = {};

  bool operator==(const Users&) const = default;
};

/// Operations must be recorded in an order that agrees with what their clocks know.
class History {
 public:
  /// An operation that has not finished may come after the one that is checked, if that was recorded before it.
  enum class Among { all, finished };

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
  Verdict check(std::span<const MemoryAccess> accesses, const VectorClock& clock, Among among = Among::all) const {
    Verdict verdict;
    for (const MemoryAccess& access : accesses) {
      for (std::size_t row = 0; row < access.rows(); ++row) {
        users_.for_each(Bytes::row(access, row),
                        [&](Bytes part, const Users& users) { check(access, part, users, clock, among, verdict); });
      }
    }
    return verdict;
  }

  void record(std::span<const MemoryAccess> accesses, const Ref<Operation>& operation, const VectorClock& clock) {
    for (const MemoryAccess& access : accesses) {
      for (std::size_t row = 0; row < access.rows(); ++row, ++recorded_) {
        users_.update(Bytes::row(access, row), [&](Users& users) {
          if (access.writes) {
            users = {.writer = operation};
            return;
          }
          // A write that is ordered after this read is ordered after those that it knows, so they can go.
          const auto recent = users.readers.end() - std::min<std::ptrdiff_t>(8, std::ssize(users.readers));
          const auto known = [&](const Ref<Operation>& reader) { return clock.knows(reader->epoch); };
          users.readers.erase(std::remove_if(recent, users.readers.end(), known), users.readers.end());
          users.readers.push_back(operation);
        });
      }
    }
  }

  /// The bytes belong to a new buffer, or to none.
  void forget(Bytes bytes) {
    users_.update(bytes, [](Users& users) { users = {}; });
  }

  /// Now and then drops what has run and is known to `past`, which all work that is still to be recorded knows.
  void prune(const VectorClock& past) {
    if (recorded_ < kept_ + 1024) {
      return;
    }
    const auto over = [&](const Ref<Operation>& one) { return !one || (one->finished && past.knows(one->epoch)); };
    recorded_ = kept_ = 0;
    users_.update(RangeMap<Users>::everything, [&](Users& users) {
      std::erase_if(users.readers, over);
      users.writer = over(users.writer) ? Ref<Operation>{} : users.writer;
      kept_ += users.readers.size() + (users.writer ? 1 : 0);
    });
  }

 private:
  /// Adds to `verdict` what `users` mean for `part` of `access`.
  static void check(const MemoryAccess& access, Bytes part, const Users& users, const VectorClock& clock, Among among,
                    Verdict& verdict) {
    const auto meet = [&](Operation& other, bool other_writes) {
      if (verdict.other == &other && verdict.access == &access && verdict.bytes.end == part.first) {
        verdict.bytes.end = part.end;
      } else if (verdict.other == nullptr && (among == Among::all || other.finished) && !clock.knows(other.epoch)) {
        verdict = {&other, other_writes, &access, part, verdict.source_pending};
      }
    };
    if (users.writer) {
      verdict.source_pending = verdict.source_pending || (!access.writes && !users.writer->finished);
      meet(*users.writer, true);
    }
    for (std::size_t index = 0; access.writes && index < users.readers.size(); ++index) {
      meet(*users.readers[index], false);
    }
  }

  RangeMap<Users> users_;
  std::size_t recorded_ = 0;  // rows, since the last pruning
  std::size_t kept_ = 0;      // operations, by the last pruning
};

}  // namespace hetero::detail::checked
