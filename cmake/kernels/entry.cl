// The entry point of one kernel's module. compile.cmake defines NAME, ITEM, WORDS, PARAMETERS and POINTERS.

// The host's side of this is in hetero/backends/gpu/gpu.ipp.
typedef struct {
  ulong origin[3];
  ulong end[3];
  ulong words[WORDS];
} Launch;

void item(int name, const ulong* words, void* const* pointers, ulong x, ulong y, ulong z) __asm__(ITEM);

kernel void NAME(Launch launch PARAMETERS) {
  const ulong x = launch.origin[0] + get_global_id(0);
  const ulong y = launch.origin[1] + get_global_id(1);
  const ulong z = launch.origin[2] + get_global_id(2);
  if (x < launch.end[0] && y < launch.end[1] && z < launch.end[2]) {
    void* pointers[] = {POINTERS 0};
    item(0, launch.words, pointers, x, y, z);
  }
}
