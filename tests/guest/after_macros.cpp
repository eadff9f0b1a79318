// Every front door, after the macros of other libraries. It is compiled without RTTI, as GNU C++.
// MPI and Level Zero come first, as their names are not ours to choose.
#include <level_zero/ze_api.h>
#include <mpi.h>

// NOLINTBEGIN: these are other people's names
#include <complex.h>
#include <sys/sysmacros.h>
#include <syslog.h>
#include <termios.h>

// Qt
#define emit
#define signals public
#define slots
#define foreach Q_FOREACH
#define forever for (;;)
// Xlib
#define Above 0
#define Always 2
#define Below 1
#define Bool int
#define Complex 0
#define False 0
#define None 0L
#define Status int
#define Success 0
#define True 1
// Code that also builds on Windows
#define near
#define far
#define interface struct
#define small char
// NOLINTEND

#include <hetero/algorithm.hpp>
#include <hetero/auto.hpp>
#include <hetero/checked.hpp>
#include <hetero/cuda.hpp>
#include <hetero/dispatch.hpp>
#include <hetero/dma.hpp>
#include <hetero/dpa.hpp>
#include <hetero/kernel.hpp>
#include <hetero/l0_manager.hpp>
#include <hetero/level_zero.hpp>
#include <hetero/math.hpp>
#include <hetero/mpi.hpp>
#include <hetero/random.hpp>

HETERO_KERNEL(twice, hetero::Index i, int* values) { values[i] *= 2; }

namespace {

[[maybe_unused]] void use_templates(hetero::Buffer<int>& values) {
  hetero::dispatch([&](auto& manager) { manager.device(0).create_command_list().launch(1, twice, values); });
}

}  // namespace
