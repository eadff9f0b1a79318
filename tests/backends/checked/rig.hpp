// The checked backend, for the conformance suite. A finding fails the test, whether or not a wait throws it.
#pragma once

#include <hetero/checked.hpp>

namespace test {
using Backend = hetero::Checked;
}  // namespace test

#include "backends/cpu/host_rig.hpp"
