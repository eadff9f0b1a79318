// Graphs. This driver takes only those that are a chain.
#include "state.hpp"

namespace soft_cuda {
namespace {

template <class Node>
Result add_node(const char* name, CUgraphNode_st** out, CUgraph_st* handle, CUgraphNode_st* const* after,
                std::size_t count, const Node& node) {
  return enter(name, [&] {
    auto& nodes = find(state().graphs, handle).nodes;
    require(nodes.empty() ? count == 0 : count == 1 && *after == &nodes.back(),
            "the node does not follow the last one");
    const Work work = work_for(node);
    *out = &nodes.emplace_back(CUgraphNode_st{work.run, {}});
    for (const auto& object : work.used) {
      require(object || !std::is_same_v<Node, Copy3D>, "a node copies pageable memory");
      if (object) {
        nodes.back().used.push_back(object);
      }
    }
  });
}

}  // namespace

Result cuGraphCreate(CUgraph_st** graph, unsigned /*flags*/) {
  return enter(__func__, [&] { *graph = create(state().graphs); });
}

Result cuGraphDestroy(CUgraph_st* graph) {
  return enter(__func__, [&] { state().graphs.erase(&find(state().graphs, graph)); });
}

Result cuGraphAddMemcpyNode(CUgraphNode_st** out, CUgraph_st* graph, CUgraphNode_st* const* after, std::size_t count,
                            const Copy3D* node, CUctx_st* /*context*/) {
  return add_node(__func__, out, graph, after, count, *node);
}

Result cuGraphAddMemsetNode(CUgraphNode_st** out, CUgraph_st* graph, CUgraphNode_st* const* after, std::size_t count,
                            const FillNode* node, CUctx_st* /*context*/) {
  return add_node(__func__, out, graph, after, count, *node);
}

Result cuGraphAddKernelNode_v2(CUgraphNode_st** out, CUgraph_st* graph, CUgraphNode_st* const* after, std::size_t count,
                               const KernelNode* node) {
  return add_node(__func__, out, graph, after, count, *node);
}

Result cuGraphInstantiateWithFlags(CUgraphExec_st** out, CUgraph_st* graph, unsigned long long /*flags*/) {
  return enter(__func__, [&] {
    const auto& nodes = find(state().graphs, graph).nodes;
    (*out = create(state().ready_graphs))->nodes = nodes;
  });
}

Result cuGraphExecDestroy(CUgraphExec_st* graph) {
  return enter(__func__, [&] { state().ready_graphs.erase(&find(state().ready_graphs, graph)); });
}

Result cuGraphLaunch(CUgraphExec_st* handle, CUstream_st* stream) {
  return enter(__func__, [&] {
    const CUgraphExec_st& graph = find(state().ready_graphs, handle);
    require(graph.context == stream_of(stream).context, "the graph is of another context");
    for (const CUgraphNode_st& node : graph.nodes) {
      Work work{node.run};
      for (const auto& object : node.used) {
        require(work.used.emplace_back(object.lock()) != nullptr, "the graph uses memory or a module that has gone");
      }
      submit(*stream, std::move(work));
    }
  });
}

}  // namespace soft_cuda
