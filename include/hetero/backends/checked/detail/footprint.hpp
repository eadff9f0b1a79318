// The memory that a command touches.
#pragma once

#include <algorithm>
#include <hetero/backends/checked/detail/launch.hpp>
#include <hetero/detail/list/commands.hpp>
#include <hetero/detail/observe/observer.hpp>
#include <span>
#include <vector>

namespace hetero::detail::checked {

/// None, unless it is a launch.
inline std::span<const KernelArgument> arguments_of(const Command& command) noexcept {
  return command.kind == Command::Kind::launch ? DescribedLaunch::of(command).arguments
                                               : std::span<const KernelArgument>{};
}

/// All but what the program has declared to be shared, and what a kernel reaches through pointers.
inline std::vector<MemoryAccess> accesses_of(const Command& command) {
  if (command.kind == Command::Kind::copy) {
    return {{command.as<CopyCommand>().shape.from, false}, {command.as<CopyCommand>().shape.to, true}};
  }
  if (command.kind == Command::Kind::fill) {
    return {{{command.as<FillCommand>().to, command.as<FillCommand>().bytes}, true}};
  }
  std::vector<MemoryAccess> accesses;
  if (command.kind == Command::Kind::call) {
    for (const CallArgument& argument : command.as<CallCommand>().arguments()) {
      if (argument.bytes != 0) {
        accesses.push_back({{argument.data, argument.bytes}, argument.writes});
      }
    }
  }
  for (const KernelArgument& argument : arguments_of(command)) {
    if (argument.data != nullptr) {
      // An access of no rows conflicts with nothing, but gives the launch a place in the order, for other findings.
      accesses.push_back(argument.unchecked || argument.bytes == 0
                             ? MemoryAccess{{.data = argument.data, .height = 0}}
                             : MemoryAccess{{argument.data, argument.bytes}, argument.writes});
    }
  }
  if (accesses.empty() && command.kind == Command::Kind::launch) {
    accesses.push_back({{.data = nullptr, .height = 0}});  // likewise
  }
  return accesses;
}

/// Whether it is a kernel that may write more than `accesses_of` says.
inline bool has_unknown_writes(const Command& command) noexcept {
  return (command.kind == Command::Kind::launch && DescribedLaunch::of(command).captures) ||
         std::ranges::any_of(arguments_of(command), &KernelArgument::unchecked);
}

}  // namespace hetero::detail::checked
