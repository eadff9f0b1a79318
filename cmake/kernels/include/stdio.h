// A kernel's file finds this before the C library's.
#undef printf
#include_next <stdio.h>
extern "C++" {
#include <hetero/kernel/detail/device_report.hpp>
}
#define printf(...) hetero_printf(__VA_ARGS__)
