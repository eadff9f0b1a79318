// The Level Zero backend, for hetero::compiled.
#define HETERO_DETAIL_SOURCE
#include <hetero/backends/level_zero/detail/level_zero.ipp>
#include <hetero/level_zero.hpp>

namespace {

// For a file that names the backend, and has included only its tag.
[[gnu::used]] auto* const keep_open_level_zero = &hetero::detail::open_level_zero;

}  // namespace
