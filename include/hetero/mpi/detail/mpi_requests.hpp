// The requests that MPI has yet to finish.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <hetero/mpi/detail/library.hpp>
#include <utility>
#include <vector>

namespace hetero::detail {

/// Each request has an `Entry`, which says what it is for.
template <std::movable Entry>
class MpiRequests {
 public:
  const std::vector<Entry>& entries() const noexcept { return entries_; }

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
    entries_.push_back(std::move(entry));
    handles_.push_back(handle);
  }

  /// Calls `visit(entry, handle)` for each request, and forgets those whose handle it leaves null.
  template <std::invocable<Entry&, MPI_Request&> Visit>
  void for_each(const Visit& visit) {
    std::size_t kept = 0;
    for (std::size_t index = 0; index < entries_.size(); ++index) {
      visit(entries_[index], handles_[index]);
      if (handles_[index] != MPI_REQUEST_NULL) {
        handles_[kept] = handles_[index];
        std::swap(entries_[kept++], entries_[index]);
      }
    }
    entries_.resize(kept);
    handles_.resize(kept);
  }

  /// Calls `complete(entry, status)` for each request that has ended, and forgets it. Returns whether there were any.
  template <std::invocable<Entry&, const MPI_Status&> Complete>
  bool test(bool one_by_one, const Complete& complete) {
    const std::size_t count = one_by_one ? test_each() : test_all();
    for (std::size_t i = 0; i < count; ++i) {
      const auto index = static_cast<std::size_t>(ended_[i]);
      handles_[index] = MPI_REQUEST_NULL;
      complete(entries_[index], statuses_[i]);
    }
    if (count != 0) {
      for_each([](Entry& /*entry*/, MPI_Request& /*handle*/) {});
    }
    return count != 0;
  }

 private:
  // Each of these fills in `ended_` and `statuses_`, errors included, and returns for how many requests.

  std::size_t test_each() noexcept {
    std::size_t count = 0;
    for (std::size_t index = 0; index < handles_.size(); ++index) {
      int done = 0;
      const int outcome = MPI_Test(&handles_[index], &done, &statuses_[count]);
      statuses_[count].MPI_ERROR = outcome;
      ended_[count] = static_cast<int>(index);
      count += done != 0 || outcome != MPI_SUCCESS ? 1U : 0U;
    }
    return count;
  }

  std::size_t test_all() noexcept {
    int count = 0;
    const int outcome =
        MPI_Testsome(static_cast<int>(handles_.size()), handles_.data(), &count, ended_.data(), statuses_.data());
    for (std::size_t i = 0; outcome == MPI_SUCCESS && std::cmp_less(i, count); ++i) {
      statuses_[i].MPI_ERROR = MPI_SUCCESS;
    }
    return count != MPI_UNDEFINED ? static_cast<std::size_t>(count) : 0;
  }

  std::vector<Entry> entries_;
  std::vector<MPI_Request> handles_;
  std::vector<int> ended_;
  std::vector<MPI_Status> statuses_;
};

}  // namespace hetero::detail
