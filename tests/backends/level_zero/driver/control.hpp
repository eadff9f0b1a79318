// How a test steers the software Level Zero driver, and reads its verdict.
//
// The real loader opens the driver through ZE_ENABLE_ALT_DRIVERS. A process that ends with a violation that no test
// took, or with a live object, exits with a failure.
#pragma once

#include <level_zero/ze_api.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "../../interpreter/costs.hpp"

#pragma GCC visibility push(default)
namespace soft_ze {

/// When submitted commands run. The order among those that may run is always drawn from the seed.
enum class Pace {
  late,       ///< Some time after submission, or while the host waits or polls.
  on_demand,  ///< Only while the host waits or polls, so a seed gives one order.
  eager,      ///< Within the call that submits them, which is the steadiest ground for a benchmark.
  held,       ///< Never.
};

struct Pose {
  /// Drivers separated by '/'. Each is an API version, then devices (tgllp, mtl, dg1, dg2, bmg, pvc, npu), then any of
  /// `peer` (its devices reach each other), `strict` (no relaxed allocation limits) and `capture` (only a wait with a
  /// timeout sees an event signalled). Or a profile: laptop, two-cards, old-driver or new-driver. "broken" makes zeInit
  /// fail. A process starts as SOFT_ZE_MACHINE and SOFT_ZE_SEED say, and eager if SOFT_ZE_EAGER is set.
  /// Two more devices are made up: `flushing` has no subnormal floats, and `inexact`, of another vendor, has neither
  /// subnormal doubles nor a correctly rounded division of floats.
  std::string machine = "1.3 dg1";
  std::uint64_t seed = 1;
  Pace pace = Pace::late;
  std::uint64_t device_memory = 0;  ///< Bytes a device; 0 is the product's own.
  std::size_t ring = 4096;          ///< An append to an immediate list blocks while this many commands are pending.
  std::chrono::milliseconds kernel_patience{240'000};  ///< One that runs longer is taken to poll the host.
  std::chrono::milliseconds timer_wraps_in{3'600'000};
};

enum class Rule {
  init,            ///< Flags given to zeInit, a call after it failed, or both ways to find drivers.
  version,         ///< A call or flag newer than the driver.
  structure,       ///< A wrong stype or pNext, a count that was not queried, or a bad parameter.
  handle,          ///< A handle that is destroyed, or was never one.
  timeout,         ///< UINT32_MAX taken for "for ever".
  hazard,          ///< Two unordered commands touch the same bytes, and one writes.
  list_state,      ///< A list used while open, closed or in flight, or on the wrong queue.
  blocked_append,  ///< An append that only the host could unblock.
  threads,         ///< Two threads in one list, kernel or event pool.
  event_reuse,     ///< An event or fence signalled twice, or reset or destroyed while in use.
  event_scope,     ///< An event that does not make results visible to its observer.
  queue_group,     ///< A command that the group's engines cannot run.
  fill_pattern,    ///< A pattern that the engine cannot take, or over 1,024 that a list has not let go of.
  foreign_memory,  ///< A fill, timestamp or kernel argument in memory that the driver did not allocate.
  bounds,          ///< An empty, overlapping or out-of-bounds range.
  large_buffer,    ///< A kernel not built for the buffer above 4 GiB that it is given.
  freed_memory,    ///< Memory freed while in use, or used after it was freed.
  context,         ///< Objects of two contexts in one command.
  peer_access,
  concurrent_access,  ///< A kernel that waits for the host.
  indirect_access,
  kernel_argument,  ///< An argument or group size that is wrong or was never set.
  kernel_fault,     ///< A bad address, barrier or shuffle in a kernel that is interpreted.
  children_first,
};

struct Violation {
  Rule rule;
  std::string message;
};

/// Becomes another machine, and forgets faults and call counts. Throws while any context is alive.
void pose(const Pose& pose);
Pose current_pose();
void set_pace(Pace pace);

/// Makes `times` calls of `function` return `result`, after `skip` more have gone through.
void fail(std::string_view function, ze_result_t result, std::size_t skip = 0, std::size_t times = 1);
/// Loses every context of a driver: pending commands never run, and all but destruction fails.
void lose_device(std::size_t driver = 0);

/// Hangs a driver's devices: nothing runs, and only zeDeviceGetStatus or a wait of half a second finds them lost.
void hang_device(std::size_t driver = 0);

/// The violations since the last call.
std::vector<Violation> take_violations();
/// The kind of each live object and allocation.
std::vector<std::string> live_objects();
/// How many calls had `part` in the function's name: "zeMemFree", or "Create".
std::size_t calls(std::string_view part);
/// Starts to count what kernels cost, which slows them. `take_costs` gives the counts since then, and stops.
void count_costs();
soft_gpu::Costs take_costs();
/// How many commands were submitted to in-order lists, and to groups that only copy.
std::size_t in_order_commands();
std::size_t copy_engine_commands();
/// How many launches had an indirect-access flag, for which a real driver migrates every shared allocation.
std::size_t indirect_launches();
/// Of kernels that a GPU could round otherwise than the host does. PoCL would not show it.
std::size_t inexact_launches();

}  // namespace soft_ze
#pragma GCC visibility pop
