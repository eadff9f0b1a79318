// A file that has not found Level Zero's headers, and so sees only the backend's tag.
#include <hetero/backends/level_zero/level_zero.hpp>

#if defined(ZE_APICALL)
#error "the tag must need no header of Level Zero"
#endif

// NOLINTNEXTLINE(misc-use-internal-linkage): with_headers.cpp calls it
std::size_t count_devices_without_headers() { return hetero::Manager<hetero::LevelZero>{}.device_count(); }
