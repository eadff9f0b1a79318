// Finds each vertex's distance from vertex 0, level by level. A level's size never leaves the device: the host looks
// only after each eight levels, to learn whether the search has ended.
#include <cstdio>
#include <hetero/algorithm.hpp>
#include <hetero/auto.hpp>
#include <hetero/random.hpp>
#include <numeric>
#include <vector>

namespace breadth_first {
namespace {

/// The edges of vertex `v` lead to `targets[starts[v]]`, and on up to `starts[v + 1]`.
struct Graph {
  explicit Graph(unsigned vertices) {
    for (hetero::Random random{1}; starts.size() <= vertices; starts.push_back(static_cast<unsigned>(targets.size()))) {
      for (int edges = 1 + hetero::below(random, 15); edges != 0; --edges) {
        targets.push_back(hetero::below(random, vertices));
      }
    }
  }

  /// By a serial search.
  std::vector<int> distances() const {
    std::vector<int> found(starts.size() - 1, -1);
    std::vector<unsigned> queue{0};
    found[0] = 0;
    for (std::size_t next = 0; next < queue.size(); ++next) {
      for (unsigned from = queue[next], edge = starts[from]; edge < starts[from + 1]; ++edge) {
        if (found[targets[edge]] < 0) {
          found[queue.emplace_back(targets[edge])] = found[from] + 1;
        }
      }
    }
    return found;
  }

  std::vector<unsigned> starts{0};
  std::vector<unsigned> targets;
};

std::vector<int> search(hetero::CommandList<>& list, const hetero::Buffer<unsigned>& starts,
                        const hetero::Buffer<unsigned>& targets) {
  const hetero::Index vertices = starts.size() - 1;
  hetero::Buffer<int> distances{list.device(), vertices};
  hetero::Buffer<unsigned> frontier{list.device(), vertices};
  hetero::Buffer<std::uint64_t> count{list.device(), 1};
  list.fill(distances, -1);
  list.fill(distances.subspan(0, 1), 0);
  for (int level = 0; level == 0 || level % 8 != 0 || list.read(count, 0) != 0; ++level) {
    const auto is_reached = [level, found = distances.data()](hetero::Index vertex) { return found[vertex] == level; };
    const auto visit = [level](hetero::Index i, const unsigned* from, const unsigned* first, const unsigned* to,
                               int* found) {
      for (unsigned edge = first[from[i]]; edge < first[from[i] + 1]; ++edge) {
        if (hetero::atomic_load(found + to[edge]) < 0) {
          hetero::atomic_store(found + to[edge], level + 1);
        }
      }
    };
    hetero::copy_if(list, frontier, count, hetero::indices(vertices), is_reached);
    list.launch(hetero::counted(count, vertices), visit, frontier, starts, targets, distances);
  }
  return list.read(distances);
}

}  // namespace
}  // namespace breadth_first

int main() {
  const breadth_first::Graph graph{10'000};
  auto list = hetero::Manager{}.device(0).create_command_list();
  const auto found = breadth_first::search(list, {list, graph.starts}, {list, graph.targets});
  std::printf("the farthest vertex is %d edges away; the distances add up to %d\n", std::ranges::max(found),
              std::reduce(found.begin(), found.end()));
  return found == graph.distances() ? 0 : 1;
}
