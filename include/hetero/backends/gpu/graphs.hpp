// Recordings that a driver replays with one call.
#pragma once

#include <algorithm>
#include <concepts>
#include <hetero/backends/gpu/stream.hpp>
#include <map>
#include <memory>
#include <utility>
#include <vector>

namespace hetero::detail::gpu {

/// All the commands of a recording, which a stream that computes can start without a wait.
struct Batch final : Command, std::enable_shared_from_this<Batch> {
  explicit Batch(std::span<const Command* const> all)
      : Command{Kind::batch, all[0]->site}, commands{all.begin(), all.end()} {}

  std::vector<const Command*> commands;
  bool may_fail = false;
  /// Whether the device can skip each of them, after a failure before the first.
  bool skippable = true;
};

/// The graphs of one list. One thread at a time uses it.
class Graphs {
 public:
  /// What a graph has built in, besides its commands: the scratch memory's address, and the number of blocks that the
  /// driver had been given back by then, as a new one may have an old address.
  using Scratch = std::pair<const void*, std::size_t>;

  /// Does what `append(stream)` does, by a graph if it can. `guarded` says which of two forms that takes.
  template <std::invocable<Stream&> Append>
  void replay(Stream& stream, const Batch& batch, bool guarded, Scratch scratch, const Append& append,
              const Call& call) {
    Entry& entry = entry_for(batch, guarded, scratch);
    const auto idle = std::ranges::find_if(entry.graphs, [](const Ref<Graph>& one) { return one->use_count() == 1; });
    Graph* graph = idle != entry.graphs.end() ? idle->get() : nullptr;
    if (std::exchange(entry.scratch, scratch) != scratch) {  // it may change each time, so no graph is made yet
      entry.graphs.clear();
      graph = nullptr;
    } else if (graph == nullptr && entry.graphs.size() < entry.most) {
      try {
        graph = entry.graphs.emplace_back(stream.make_graph(append, call)).get();
      } catch (const Error&) {
        entry.most = entry.graphs.size();  // the commands themselves will show an error that is not the graph's
      }
    }
    if (graph != nullptr) {
      stream.replay(*graph, call);
    } else {
      append(stream);
    }
  }

 private:
  struct Entry {
    std::weak_ptr<const Batch> batch;
    Scratch scratch;
    std::vector<Ref<Graph>> graphs = {};
    /// The limit on `graphs`, where each runs once at a time. With so many in flight, a graph would gain nothing.
    std::size_t most = 8;
  };

  /// The weak pointer keeps a batch's address from being reused.
  Entry& entry_for(const Batch& batch, bool guarded, Scratch scratch) {
    if (entries_.size() > 2 * live_) {
      std::erase_if(entries_, [](const auto& one) { return one.second.batch.expired(); });
      live_ = entries_.size();
    }
    return entries_.try_emplace({&batch, guarded}, Entry{batch.weak_from_this(), scratch}).first->second;
  }

  std::map<std::pair<const Batch*, bool>, Entry> entries_;
  std::size_t live_ = 0;  // when the dead were last dropped
};

}  // namespace hetero::detail::gpu
