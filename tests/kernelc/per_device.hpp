// Part of refused.cpp.
#pragma once

inline int per_device() {
#ifdef __NVPTX__  // error: tests __NVPTX__, but is compiled once for all devices
  return 1;
#else
  return 2;
#endif
}
