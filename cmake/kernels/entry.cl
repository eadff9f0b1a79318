// The entry point of one kernel's module. compile.cmake defines NAME, ITEM and WORDS.

// The host's side of this is in hetero/level_zero/source_launch.hpp.
typedef struct {
  ulong origin[3];
  ulong end[3];
  ulong arguments[WORDS];
} Launch;

void item(const ulong* arguments, ulong x, ulong y, ulong z) __asm__(ITEM);

kernel void NAME(Launch launch) {
  const ulong x = launch.origin[0] + get_global_id(0);
  const ulong y = launch.origin[1] + get_global_id(1);
  const ulong z = launch.origin[2] + get_global_id(2);
  if (x < launch.end[0] && y < launch.end[1] && z < launch.end[2]) {
    item(launch.arguments, x, y, z);
  }
}
