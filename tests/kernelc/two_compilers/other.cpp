// A second file of the user's compiler, so that a unity build has something to join.
#include "shared.hpp"

namespace {
[[maybe_unused]] int also_by_the_users_compiler() { return sum_and_difference(1, 2); }
}  // namespace
