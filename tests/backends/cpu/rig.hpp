// The CPU backend, for the conformance suite.
#pragma once

#include <hetero/hetero.hpp>

namespace test {
using Backend = hetero::Cpu;
}  // namespace test

#include "backends/cpu/host_rig.hpp"
