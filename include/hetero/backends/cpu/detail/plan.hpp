// How the host runs each command.
#pragma once

#include <hetero/backends/cpu/detail/fill.hpp>
#include <hetero/backends/cpu/detail/launch.hpp>

namespace hetero::detail::cpu {

inline HostWork plan(const Command& command, const Host& host) {
  switch (command.kind) {
    case Command::Kind::copy:
      return {plan_copy(command.as<CopyCommand>())};
    case Command::Kind::fill:
      return {plan_fill(command.as<FillCommand>())};
    default:
      return command.as<HostLaunch>().plan(host);
  }
}

}  // namespace hetero::detail::cpu
