// A kernel's file finds this before the C library's.
#undef assert
#if defined(NDEBUG)
#define assert(...) static_cast<void>(0)
#else
extern "C++" {
#include <hetero/kernel/assert.hpp>
}
#define assert(...) HETERO_ASSERT(__VA_ARGS__)
#endif
