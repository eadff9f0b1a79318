// What differs on a GPU. A kernel is compiled once for all devices, and the kernel compiler answers these calls for
// each.
#pragma once

#include <cstdint>
#include <hetero/kernel/detail/report.hpp>
#include <hetero/kernel/index.hpp>

namespace hetero::detail {

#if defined(HETERO_DETAIL_KERNELC)

/// Each thread of a GPU has its own. It has room for 24 bytes.
struct GpuThread {
  Report* report;
  std::uint64_t launch;
  /// Every thread of a group runs the code between its steps, and only the first one's values count there.
  bool counts;
  bool failed;
};

bool on_gpu() noexcept asm("hetero.on_gpu");
/// `i < count`, as the test of a loop from 0 whose rounds are independent, and so may run as the lanes of vectors.
bool more_items(Index i, Index count) noexcept asm("hetero.more_items");
/// False in the loops that a checked device does not run groups with.
bool may_be_inspected() noexcept asm("hetero.may_be_inspected");
/// False in the loops with vectors, which a checked device does not run.
bool may_have_listener() noexcept asm("hetero.may_have_listener");

// Only a GPU's code may call these. An `axis` is a constant.
GpuThread& thread_state() noexcept asm("hetero.thread_state");
[[gnu::const]] Index thread_index(int axis) noexcept asm("hetero.thread_index");
[[gnu::const]] Index group_index(int axis) noexcept asm("hetero.group_index");
[[gnu::const]] Index group_size(int axis) noexcept asm("hetero.group_size");
[[gnu::const]] char* local_memory() noexcept asm("hetero.local_memory");
/// More of it, through which threads pass each other values.
[[gnu::const]] char* exchange_memory() noexcept asm("hetero.exchange_memory");
[[gnu::const]] Index gpu_sub_group_size() noexcept asm("hetero.sub_group_size");
[[gnu::const]] bool gpu_groups_may_wait() noexcept asm("hetero.groups_may_wait");
/// Whether the kernel has a place where it can fail.
[[gnu::const]] bool may_fail() noexcept asm("hetero.may_fail");
bool note_printing() noexcept asm("hetero.prints");

// All the threads of a group come to these together. A row is 16 neighbours, and so a sub-group or half of one.
void barrier() noexcept asm("hetero.barrier");
/// A barrier that says whether any thread gave true.
bool any_in_group(bool condition) noexcept asm("hetero.barrier.any");
/// Orders a row's uses of local memory.
void row_barrier() noexcept asm("hetero.row_barrier");
/// The `value` of the thread at `place` among this one's `width` neighbours, which are its row or its sub-group.
std::uint32_t shuffle_word(std::uint32_t value, std::uint32_t place, std::uint32_t width) noexcept
    asm("hetero.shuffle");
/// A bit for each thread of the sub-group.
std::uint32_t ballot(bool condition) noexcept asm("hetero.ballot");

inline Index sub_group_size() noexcept { return on_gpu() ? gpu_sub_group_size() : 16; }
inline bool reducers_count() noexcept { return !on_gpu() || thread_state().counts; }
inline bool groups_may_wait() noexcept { return !on_gpu() || gpu_groups_may_wait(); }

/// Whether any thread of the group has failed. All of them call it, and get one answer.
inline bool group_failed() noexcept {
  return may_fail() && (thread_state().failed = any_in_group(thread_state().failed));
}

/// Whether a thread of any group has failed, so that what it owes the others will never come.
inline bool launch_failed() noexcept {
  return may_fail() && __atomic_load_n(&thread_state().report->failed, __ATOMIC_RELAXED) != 0;
}

#else

[[gnu::always_inline]] inline bool on_gpu() noexcept { return false; }
[[gnu::always_inline]] inline bool may_be_inspected() noexcept { return true; }
[[gnu::always_inline]] inline Index sub_group_size() noexcept { return 16; }
[[gnu::always_inline]] inline bool reducers_count() noexcept { return true; }
[[gnu::always_inline]] inline bool groups_may_wait() noexcept { return true; }
[[gnu::always_inline]] inline bool launch_failed() noexcept { return false; }

#endif

}  // namespace hetero::detail
