// The requests that MPI has yet to finish.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <hetero/detail/base/clock.hpp>
#include <hetero/mpi/detail/library.hpp>
#include <utility>
#include <vector>

namespace hetero::detail {

/// Each request has an `Entry`, which says what it is for.
template <std::movable Entry>
class MpiRequests {
 public:
  bool empty() const noexcept { return entries_.empty(); }

  /// It counts some that have ended.
  std::size_t size() const noexcept { return entries_.size(); }

  /// Comes before MPI is called, as nothing may fail once it has the buffers.
  void reserve(std::size_t count) {
    if (const std::size_t room = std::bit_ceil(count); statuses_.size() < room) {
      entries_.reserve(room);
      handles_.reserve(room);
      ended_.resize(room);
      statuses_.resize(room);
    }
  }

  /// After `reserve`.
  void add(Entry entry, MPI_Request handle) noexcept {
    if (size() == statuses_.size()) {
      drop_ended();
    }
    entries_.push_back(std::move(entry));
    handles_.push_back(handle);
  }

  /// Calls `visit(entry, handle)` for each request, and forgets those whose handle it leaves null.
  template <std::invocable<Entry&, MPI_Request&> Visit>
  void for_each(const Visit& visit) {
    std::size_t kept = 0;
    for (std::size_t index = 0; index < size(); ++index) {
      if (handles_[index] != MPI_REQUEST_NULL) {
        visit(entries_[index], handles_[index]);
      }
      if (handles_[index] != MPI_REQUEST_NULL) {
        handles_[kept] = handles_[index];
        std::swap(entries_[kept++], entries_[index]);
      } else if (kept == index) {
        next_to_end_ = kept;
      }
    }
    entries_.resize(kept);
    handles_.resize(kept);
  }

  /// Calls `complete(entry, status, handle)` for requests that have ended, and forgets each unless that sets its handle
  /// again. Returns whether there were any.
  ///
  /// At most half of the time goes on testing all of many requests. Between those sweeps it tests the likeliest few:
  /// the newest, and those after the last that ended.
  template <std::invocable<Entry&, const MPI_Status&, MPI_Request&> Complete>
  bool test(bool one_by_one, const Complete& complete) {
    constexpr std::size_t few = 16;
    const auto test_from = [&](std::size_t first, std::size_t most) {
      const std::size_t end = std::min(first + most, size());
      const std::size_t count = one_by_one ? test_each(first, end) : test_all(first, end);
      for (std::size_t i = 0; i < count; ++i) {
        const std::size_t index = first + static_cast<std::size_t>(ended_[i]);
        complete(entries_[index], statuses_[i], handles_[index] = MPI_REQUEST_NULL);
        if (handles_[index] == MPI_REQUEST_NULL) {
          entries_[index] = {};
        }
      }
      return count;
    };
    const bool many = size() > 4 * few;
    const Clock::time_point start = many ? Clock::now() : never;
    if (start < next_sweep_) {
      while (next_to_end_ < size() && handles_[next_to_end_] == MPI_REQUEST_NULL) {
        ++next_to_end_;
      }
      const std::size_t count = test_from(size() - few, few) + test_from(std::min(next_to_end_, size()), few);
      for (; !empty() && handles_.back() == MPI_REQUEST_NULL; handles_.pop_back()) {
        entries_.pop_back();
      }
      return count != 0;
    }
    const bool moved = test_from(0, size()) != 0;
    if (moved) {
      drop_ended();
    }
    if (many) {
      const Clock::time_point end = Clock::now();
      next_sweep_ = end + (end - start);
    }
    return moved;
  }

 private:
  void drop_ended() noexcept {
    for_each([](Entry& /*entry*/, MPI_Request& /*handle*/) {});
  }

  // Each of these fills in `ended_`, from `first`, and `statuses_`, errors included. It returns for how many requests.

  std::size_t test_each(std::size_t first, std::size_t end) noexcept {
    std::size_t count = 0;
    for (std::size_t index = first; index < end; ++index) {
      if (int done = 0; handles_[index] != MPI_REQUEST_NULL) {
        const int outcome = MPI_Test(&handles_[index], &done, &statuses_[count]);
        statuses_[count].MPI_ERROR = outcome;
        ended_[count] = static_cast<int>(index - first);
        count += done != 0 || outcome != MPI_SUCCESS ? 1U : 0U;
      }
    }
    return count;
  }

  std::size_t test_all(std::size_t first, std::size_t end) noexcept {
    int count = 0;
    const int outcome =
        MPI_Testsome(static_cast<int>(end - first), handles_.data() + first, &count, ended_.data(), statuses_.data());
    for (std::size_t i = 0; outcome == MPI_SUCCESS && std::cmp_less(i, count); ++i) {
      statuses_[i].MPI_ERROR = MPI_SUCCESS;
    }
    return count != MPI_UNDEFINED ? static_cast<std::size_t>(count) : 0;
  }

  std::size_t next_to_end_ = 0;
  Clock::time_point next_sweep_;
  // The last handle is never null.
  std::vector<Entry> entries_;
  std::vector<MPI_Request> handles_;
  std::vector<int> ended_;
  std::vector<MPI_Status> statuses_;
};

}  // namespace hetero::detail
