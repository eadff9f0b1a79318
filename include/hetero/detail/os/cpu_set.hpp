// Which processors the library's threads may run on.
#pragma once

#include <sched.h>

#include <array>
#include <cstddef>
#include <hetero/detail/os/library.hpp>
#include <vector>

namespace hetero::detail {

/// A set of processors, as bits that may be merged byte by byte.
struct CpuSet {
  static CpuSet of_this_thread() noexcept {
    CpuSet allowed;
    sched_getaffinity(0, sizeof allowed.bits, allowed.bits.data());
    return allowed;
  }

  /// The processors of this thread; but if OpenMP has bound the thread to one place, then those of all OpenMP's places,
  /// which lie within what the process was started with.
  static CpuSet usable() {
    const CpuSet own = of_this_thread();
    const auto count_places = find_in_process<int()>("omp_get_num_places");
    const auto size_of_place = find_in_process<int(int)>("omp_get_place_num_procs");
    const auto read_place = find_in_process<void(int, int*)>("omp_get_place_proc_ids");
    if (count_places == nullptr || size_of_place == nullptr || read_place == nullptr) {
      return own;
    }
    const int places = count_places();
    if (!(of_this_thread() == own)) {
      own.bind_this_thread();  // LLVM's OpenMP binds the thread that first asks it anything
    }
    CpuSet all;
    bool bound = false;
    for (int index = 0; index < places; ++index) {
      std::vector<int> members(static_cast<std::size_t>(size_of_place(index)));
      read_place(index, members.data());
      CpuSet place;
      for (const int member : members) {
        CPU_SET_S(static_cast<std::size_t>(member), sizeof bits, place.bits.data());
        CPU_SET_S(static_cast<std::size_t>(member), sizeof bits, all.bits.data());
      }
      bound = bound || place == own;
    }
    return bound ? all : own;
  }

  void bind_this_thread() const noexcept { sched_setaffinity(0, sizeof bits, bits.data()); }
  std::size_t count() const noexcept { return static_cast<std::size_t>(CPU_COUNT_S(sizeof bits, bits.data())); }
  bool operator==(const CpuSet& other) const noexcept {
    return CPU_EQUAL_S(sizeof bits, bits.data(), other.bits.data());
  }

  std::array<cpu_set_t, 8> bits{};  // 8,192 processors, the most that Linux supports
};

/// Moves this thread to another of the processors that it may use, if there is one, and leaves it free to use them all.
inline void change_processor() noexcept {
  const CpuSet allowed = CpuSet::of_this_thread();
  CpuSet others = allowed;
  CPU_CLR_S(static_cast<std::size_t>(sched_getcpu()), sizeof others.bits, others.bits.data());
  others.bind_this_thread();
  allowed.bind_this_thread();
}

}  // namespace hetero::detail
