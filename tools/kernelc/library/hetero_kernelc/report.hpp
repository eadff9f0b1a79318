// How a kernel fails and prints. On a GPU both go to the launch's `Report`.
#pragma once

#include <hetero/kernel/assert.hpp>
#include <hetero/kernel/detail/builtins.hpp>
#include <hetero_kernelc/strings.hpp>

namespace hetero::detail::library {

struct PrintedValue {
  /// What it takes in a report, after its tag.
  Size bytes(Report::Tag tag) const {
    using enum Report::Tag;
    if (tag == text) {
      return length(letters, letters == nullptr ? 0 : most < Report::longest_text ? most : Report::longest_text) + 1;
    }
    return tag == int32 || tag == float32 ? 4 : 8;
  }

  /// Or the bits of a number.
  const char* letters;
  std::uint32_t most;
};

extern "C" {

// The CPU throws, where these would abort. On a GPU the compiler cuts their calls.
[[noreturn]] [[gnu::used]] inline void hetero_any___assert_fail(const char* text, const char* file, unsigned line,
                                                                const char* /*function*/) {
  fail_kernel(text, file, line);
}

[[noreturn]] [[gnu::used]] inline void hetero_any__ZSt21__glibcxx_assert_failPKciS0_S0_(const char* file, int line,
                                                                                        const char* /*function*/,
                                                                                        const char* text) {
  fail_kernel(text != nullptr ? text : "", file != nullptr ? file : "", static_cast<unsigned>(line != 0 ? line : 1));
}

/// Only the first failure is kept.
[[gnu::used]] inline void hetero_gpu_fail(std::uint32_t site, Size index, Size size) {
  Report& report = *thread_state().report;
  if (std::uint32_t none = 0;
      __atomic_compare_exchange_n(&report.failed, &none, site, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    report.launch = thread_state().launch;
    report.index = index;
    report.size = size;
  }
  thread_state().failed = true;
}

[[gnu::used]] inline bool hetero_gpu_failed() { return thread_state().failed; }
[[gnu::used]] inline bool hetero_gpu_group_failed() { return group_failed(); }

/// The host does the formatting. A call that does not fit is counted, and dropped whole.
[[gnu::used]] inline int hetero_gpu_print(const Report::Tag* tags, const PrintedValue* values) {
  Report& report = *thread_state().report;
  note_printing();
  std::uint32_t bytes = 1;
  int count = 0;
  for (; tags[count] != Report::Tag::end_of_call; ++count) {
    bytes += static_cast<std::uint32_t>(1 + values[count].bytes(tags[count]));
  }
  std::uint32_t start = __atomic_load_n(&report.used, __ATOMIC_RELAXED);
  do {
    if (start + bytes > Report::capacity) {
      __atomic_fetch_add(&report.dropped, 1, __ATOMIC_RELAXED);
      return -1;
    }
  } while (
      !__atomic_compare_exchange_n(&report.used, &start, start + bytes, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  char* next = report.records + start;
  for (int index = 0; index < count; ++index) {
    const Size size = values[index].bytes(tags[index]);
    *next++ = static_cast<char>(tags[index]);
    if (tags[index] == Report::Tag::text) {
      next = copy(next, values[index].letters, size - 1);
      *next++ = 0;
    } else {
      next = copy(next, reinterpret_cast<const char*>(values + index), size);
    }
  }
  *next = static_cast<char>(Report::Tag::end_of_call);
  return count - 1;
}
}

}  // namespace hetero::detail::library
