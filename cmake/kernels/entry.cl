// The entry point of one kernel's module. compile.cmake defines NAME, ITEM, WORDS, PARAMETERS, POINTERS and perhaps REPORTS.

// The host's side of this is in hetero/backends/gpu/gpu.ipp.
typedef struct {
  ulong origin[3];
  ulong end[3];
  ulong words[WORDS];
} Launch;

#if defined(__NVPTX__)
#define INDEX(axis, number) \
  ((ulong)__nvvm_read_ptx_sreg_ctaid_##axis() * __nvvm_read_ptx_sreg_ntid_##axis() + __nvvm_read_ptx_sreg_tid_##axis())
#else
#define INDEX(axis, number) get_global_id(number)
#endif

void item(int name, const ulong* words, void* const* pointers, ulong x, ulong y, ulong z) __asm__(ITEM);

#if defined(REPORTS)
void hetero_set_report(global char* report);

kernel void NAME(Launch launch PARAMETERS, global char* report) {
  hetero_set_report(report);
#else
kernel void NAME(Launch launch PARAMETERS) {
#endif
  const ulong x = launch.origin[0] + INDEX(x, 0);
  const ulong y = launch.origin[1] + INDEX(y, 1);
  const ulong z = launch.origin[2] + INDEX(z, 2);
  if (x < launch.end[0] && y < launch.end[1] && z < launch.end[2]) {
    void* pointers[] = {POINTERS 0};
    item(0, launch.words, pointers, x, y, z);
  }
}
