#include <hetero/detail/base/intrusive_heap.hpp>
#include <map>

#include "support/helpers.hpp"

namespace test {

TEST_CASE("the heap gives items in the order of a multimap, through any inserts and erasures", "[heap]") {
  using hetero::detail::HeapNode;
  std::mt19937_64 random{GENERATE(1U, 2U, 3U)};
  const std::uint64_t keys = GENERATE(3U, 1000U);
  std::vector<HeapNode> nodes(200);
  hetero::detail::IntrusiveHeap<HeapNode> heap;
  std::multimap<std::uint64_t, HeapNode*> model;
  std::size_t wrong = 0;
  for (int step = 0; step < 10'000; ++step) {
    HeapNode& node = random() % 4 == 0 && !heap.empty() ? *heap.top() : nodes[random() % nodes.size()];
    if (std::erase_if(model, [&](const auto& entry) { return entry.second == &node; }) != 0) {
      heap.erase(node);
    } else {
      heap.insert(node, model.emplace(random() % keys, &node)->first);
    }
    wrong += heap.top() == (model.empty() ? nullptr : model.begin()->second) ? 0U : 1U;
  }
  CHECK(wrong == 0);
}

}  // namespace test
