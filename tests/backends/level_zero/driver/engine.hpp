// Runs submitted commands, as late and as far out of order as the specification allows. All need the lock.
#pragma once

#include "state.hpp"

namespace soft_ze {

constexpr std::int64_t ticks_per_microsecond = 12;
constexpr std::uint32_t timestamp_bits = 36;
std::uint64_t device_ticks();

void submit(Queue& queue, Command command);

/// Submits to an immediate list, or records in a regular one.
void append(List& list, Command command, ze_event_handle_t signal, std::uint32_t wait_count, ze_event_handle_t* waits);

/// A host wait; with a timeout of 0, a query. Releases the lock while it sleeps.
ze_result_t await(const Context& context, std::uint64_t timeout, const std::function<bool()>& done);

/// To be called when something other than a command has changed what can run.
void wake_all();
/// Loses every context of the driver, and drops their work.
void lose(const Driver& driver);

}  // namespace soft_ze
