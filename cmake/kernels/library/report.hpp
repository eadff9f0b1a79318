// Where a launch's report is, for code that has no parameter to say so; see hetero/kernel/detail/device_report.hpp.
#pragma once

#if defined(__NVPTX__)
#define HETERO_DETAIL_SPACE(name, number) __attribute__((address_space(number)))
#else
#define HETERO_DETAIL_SPACE(name, number) __attribute__((name))
#endif

extern "C" {

// In entry.cl.
unsigned hetero_thread();
void hetero_barrier();

using ReportPointer = HETERO_DETAIL_SPACE(opencl_global, 1) char*;

// Each item stores the same value before it reads this.
[[clang::loader_uninitialized]] static ReportPointer HETERO_DETAIL_SPACE(opencl_local, 3) hetero_report;
[[clang::loader_uninitialized]] static unsigned HETERO_DETAIL_SPACE(opencl_local, 3) hetero_report_failed;

HETERO_DETAIL_EXPORT void hetero_set_report(ReportPointer report) { hetero_report = report; }
HETERO_DETAIL_EXPORT void* hetero_get_report() { return (void*)hetero_report; }

// SPIR-V has no way to end an item, so hetero/backends/level_zero/detail/early_exit.hpp adds the returns.
HETERO_DETAIL_EXPORT bool hetero_stopped() {
  const bool failed = *static_cast<volatile unsigned*>(hetero_get_report()) != 0;
#if defined(__NVPTX__)
  if (failed) {
    asm volatile("exit;");
  }
#endif
  return failed;
}

// The same for a whole group, all of whose threads get one answer.
HETERO_DETAIL_EXPORT bool hetero_group_stopped() {
  hetero_barrier();
  if (hetero_thread() == 0) {
    hetero_report_failed = *static_cast<volatile unsigned*>(hetero_get_report());
  }
  hetero_barrier();
  return hetero_report_failed != 0;
}

#if defined(__NVPTX__)
// A launch gives its size. Static memory would be limited to 48 KiB, with the library's own share.
extern char HETERO_DETAIL_SPACE(opencl_local, 3) hetero_local[] __attribute__((aligned(128)));
void* hetero_local_memory() { return (void*)hetero_local; }
#endif
}
