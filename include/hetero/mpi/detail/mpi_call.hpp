// One of MPI's own non-blocking calls, with its buffers.
#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <hetero/detail/core/handles.hpp>
#include <hetero/mpi/detail/pattern.hpp>
#include <hetero/mpi/detail/private_comm.hpp>
#include <utility>
#include <vector>

namespace hetero::detail {

/// Device memory that MPI cannot take goes through pinned memory, whole: another rank may give MPI its own memory.
class CallBuffer {
 public:
  CallBuffer() = default;
  /// `side` has one block.
  CallBuffer(Side side, bool reads, bool writes, bool staged) noexcept
      : side_{std::move(side)}, reads_{reads}, writes_{writes}, staged_{staged} {}

  bool staged() const noexcept { return staged_; }
  std::size_t bytes() const noexcept { return side_.blocks.empty() ? 0 : side_.blocks[0].map.bytes(); }

  void add_access(std::vector<MemoryAccess>& accesses) const {
    if (bytes() != 0) {
      side_.add_access(0, writes_, accesses);
    }
  }

  void note_written(PendingWrites::Hold& hold, const DeviceState& device) const {
    side_.for_each_borrowed([&](const WrittenRange& range) { hold.take(device, range.data, range.bytes, nullptr); });
  }

  /// What MPI is given for the buffer. Padding is staged too, and so comes back as it was.
  void* open(const DeviceState& device, CopyLists& copy_lists, const Call& call) {
    if (!staged_) {
      return side_.at(0);
    }
    const TypeMap& map = side_.blocks[0].map;
    staging_ = allocate(device, {MemoryKind::pinned, map.reach(), 1}, call);
    if (reads_ || !map.contiguous()) {
      move_now(copy_lists, {staging_->data, map.reach()}, side_.run(0, 0, map.reach()), call);
    }
    return staging_->data - map.start();
  }

  /// MPI has written up to `written` bytes, padding aside.
  void close(std::size_t written, CopyLists& copy_lists, const Call& call) const {
    if (staging_ && writes_ && written != 0) {
      const auto end = side_.blocks[0].map.offset_of(std::min(written, bytes()) - 1) + 1;
      const auto length = static_cast<std::size_t>(end - side_.blocks[0].map.start());
      move_now(copy_lists, side_.run(0, 0, length), {staging_->data, length}, call);
    }
  }

  /// Keeps the memory for good, as MPI has not let go of it.
  void leak() const noexcept { staging_ ? staging_->retain() : side_.leak(); }

 private:
  Side side_;
  bool reads_ = false;
  bool writes_ = false;
  bool staged_ = false;
  OwnedBlock staging_;
};

/// Operations whose keys overlap start in the order of their calls.
struct OrderKey {
  enum class Kind { collective, send, receive };

  bool has_wildcard() const noexcept { return kind == Kind::receive && (rank == MPI_ANY_SOURCE || tag == MPI_ANY_TAG); }

  bool overlaps(const OrderKey& other) const noexcept {
    const auto meet = [&](int a, int b, int any) {
      return a == b || (kind == Kind::receive && (a == any || b == any));
    };
    return kind == other.kind && meet(rank, other.rank, MPI_ANY_SOURCE) && meet(tag, other.tag, MPI_ANY_TAG);
  }

  auto operator<=>(const OrderKey&) const = default;

  Kind kind = Kind::collective;
  int rank = 0;
  int tag = 0;
};

struct MpiCall {
  /// Returns MPI's status.
  using Start = std::function<int(void* send, void* receive, MPI_Comm comm, MPI_Request* request)>;

  /// Whether starting it runs the user's function or copies device memory, which the call that posts it must not.
  bool is_slow() const noexcept { return of_user || send.staged() || receive.staged(); }

  std::vector<MemoryAccess> accesses() const {
    std::vector<MemoryAccess> all;
    send.add_access(all);
    receive.add_access(all);
    return all;
  }

  OrderKey key = {};
  CallBuffer send = {};
  CallBuffer receive = {};
  Start start = {};
  /// Of a message's elements.
  int count = 0;

  bool of_user = false;
  /// Our copies of derived types, as the user may free those once the call has returned.
  std::vector<MPI_Datatype> types = {};
};

}  // namespace hetero::detail
