// What the checked backend knows of a command, of a layer's work, and of a list.
#pragma once

#include <deque>
#include <hetero/backends/checked/detail/graph.hpp>
#include <hetero/backends/checked/detail/history.hpp>
#include <hetero/backends/checked/detail/launch.hpp>
#include <hetero/detail/list/commands.hpp>
#include <list>
#include <vector>

namespace hetero::detail::checked {

/// A command, or a layer's work.
struct Work final : Node {
  /// Host memory that a copy reads, as it was when the copy was exposed.
  struct Snapshot {
    MemoryAccess access;
    std::size_t digest;
  };

  /// A layer's work, which counts as a copy.
  Work(std::span<const MemoryAccess> memory, Agent agent, const Call& origin)
      : call{origin}, accesses(memory.begin(), memory.end()), copies{true} {
    judged = !accesses.empty();
    on_host = agent == Agent::host;
  }

  /// Its accesses are all but what the program has declared to be shared, and what a kernel reaches through pointers.
  explicit Work(const Command& source) : call{source.call()}, command{&source} {
    const auto add = [&](const Box& memory, bool writes) {
      if (memory.width != 0) {
        accesses.push_back({memory, writes});
      }
    };
    if (source.kind == Command::Kind::copy) {
      add(source.as<CopyCommand>().shape.from, false);
      add(source.as<CopyCommand>().shape.to, true);
      copies = true;
    } else if (source.kind == Command::Kind::fill) {
      add({source.as<FillCommand>().to, source.as<FillCommand>().bytes}, true);
    } else if (source.kind == Command::Kind::call) {
      for (const FunctionArgument& one : source.as<FunctionCommand>().arguments()) {
        add({one.data, one.bytes}, one.writes);
      }
      on_host = true;
    } else if (source.kind == Command::Kind::launch) {
      writes_unseen = DescribedLaunch::of(source).captures;
      for (const KernelArgument& one : DescribedLaunch::of(source).arguments) {
        add({one.data, one.unchecked || one.data == nullptr ? 0 : one.bytes}, one.writes);
        writes_unseen = writes_unseen || one.unchecked;
      }
    }
    judged = !accesses.empty() || source.kind == Command::Kind::launch;  // a kernel has other findings too
  }

  Call call;
  /// Null for a layer's work. Valid until the work is retired.
  const Command* command = nullptr;
  /// Among copies, fills and launches, from 1.
  std::uint64_t number = 0;
  std::vector<MemoryAccess> accesses;
  /// The end of the chain that the work continues: its list's, or else `own_chain`. Chain 0 stands for none yet.
  Epoch* chain = &own_chain;
  Epoch own_chain;
  /// From when the work is placed until it is retired, unless it is skipped or not judged.
  Ref<Operation> operation;
  bool copies = false;
  /// A kernel that may write more than `accesses` says.
  bool writes_unseen = false;
  /// What it reads may change without any fault: an earlier command has still to write it.
  bool source_pending = false;
  /// Its blocks of host memory count it among their users, if it is `on_host`, and otherwise among their writers.
  bool counted = false;
  bool retired = false;
  std::vector<Snapshot> snapshots;
};

/// Its clock is that of the last command that has started.
struct List final : Node {
  const ListState* list_state = nullptr;  // until it is closed
  std::size_t device = 0;
  /// Its commands carry out a layer's work, which is judged in their place.
  bool internal = false;
  Epoch chain;
  std::deque<Ref<Work>> pending;
  Ref<Work> last;
  /// Its place among the open lists.
  std::list<Ref<List>>::iterator place;
};

}  // namespace hetero::detail::checked
