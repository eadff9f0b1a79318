// The entry point of one kernel's module. compile.cmake defines NAME, ITEM, WORDS, PARAMETERS, POINTERS, LOCAL_BYTES and
// perhaps REPORTS.

// The start of hetero/kernel/detail/packet.hpp's Packet: the origin, the end, and the kernel's words.
typedef struct {
  ulong words[6 + WORDS];
} Packet;

#if defined(__NVPTX__)
#define GROUP(axis, number) ((ulong)__nvvm_read_ptx_sreg_ctaid_##axis())
#define INDEX(axis, number) (GROUP(axis, number) * __nvvm_read_ptx_sreg_ntid_##axis() + __nvvm_read_ptx_sreg_tid_##axis())
#else
#define GROUP(axis, number) get_group_id(number)
#define INDEX(axis, number) get_global_id(number)
#endif

void item(int name, const ulong* packet, void* const* pointers, ulong x, ulong y, ulong z) __asm__(ITEM);

#if defined(REPORTS)
void hetero_set_report(global char* report);
bool hetero_stopped(void);
bool hetero_group_stopped(void);
#define REPORT , global char* report
#else
#define hetero_set_report(report)
#define hetero_stopped()
#define hetero_group_stopped() false
#define REPORT
#endif

#if LOCAL_BYTES == 0

kernel void NAME(Packet packet PARAMETERS REPORT) {
  hetero_set_report(report);
  const ulong x = packet.words[0] + INDEX(x, 0);
  const ulong y = packet.words[1] + INDEX(y, 1);
  const ulong z = packet.words[2] + INDEX(z, 2);
  if (x < packet.words[3] && y < packet.words[4] && z < packet.words[5]) {
    void* pointers[] = {POINTERS 0};
    item(0, packet.words, pointers, x, y, z);
  }
}

#else

#if defined(__NVPTX__)
void* hetero_local_memory(void);
uint hetero_thread(void) { return __nvvm_read_ptx_sreg_tid_x(); }

// A thread that has failed has ended, and the others must not go on without what it would have written.
void hetero_barrier(void) {
  __asm__ volatile("bar.sync 0;" ::: "memory");
  hetero_stopped();
}
#else
uint hetero_thread(void) { return get_local_id(0); }
void hetero_barrier(void) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }
#endif

__attribute__((reqd_work_group_size(256, 1, 1)))
kernel void NAME(Packet packet PARAMETERS, global char* from, global char* to REPORT) {
#if defined(__NVPTX__)
  void* memory = hetero_local_memory();
#else
  local ulong memory[(LOCAL_BYTES + 7) / 8] __attribute__((aligned(128)));
#endif
  hetero_set_report(report);
  if (!hetero_group_stopped()) {
    void* pointers[] = {POINTERS from, to, memory};
    item(0, packet.words, pointers, packet.words[0] + GROUP(x, 0), packet.words[1] + GROUP(y, 1), packet.words[2] + GROUP(z, 2));
  }
}

#endif
