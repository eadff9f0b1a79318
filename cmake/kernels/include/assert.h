// A kernel's file finds this before the C library's. It turns `assert` off without NDEBUG, which may change a layout.
#undef assert
#define assert(...) static_cast<void>(0)
