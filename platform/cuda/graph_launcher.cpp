// Graphs are built node by node: capturing a stream breaks when another thread synchronises the device.
#include "platform/cuda/annotation.hpp"
#include "platform/cuda/launcher.hpp"

namespace pipeline_runtime::cuda {
namespace {

/// `argument` must outlive the result.
CUDA_KERNEL_NODE_PARAMS node_parameters(const Launch& kernel, void** argument) {
  CUDA_KERNEL_NODE_PARAMS parameters{};
  parameters.func = kernel.function;
  parameters.gridDimX = kernel.blocks;
  parameters.blockDimX = kernel.threads;
  parameters.gridDimY = parameters.gridDimZ = parameters.blockDimY = parameters.blockDimZ = 1;
  parameters.sharedMemBytes = kernel.shared_bytes;
  parameters.kernelParams = argument;
  return parameters;
}

class GraphLauncher final : public Launcher {
 public:
  GraphLauncher(const Device& device, const LaunchOrder& order, Calls& calls) : device_(device), calls_(calls) {
    for (const Call& call : calls[0]) subjects_ += (subjects_.empty() ? "" : "; ") + call.kernel->subject;
    for (std::vector<Call>& slot : calls) graphs_.push_back(build(order, slot));
  }

  void launch(std::size_t slot, CUstream main) override {
    const Annotation range(subjects_);
    const Graph& graph = graphs_[slot];
    for (std::size_t kernel = 0; kernel < graph.kernels.size(); ++kernel) {
      Call& call = calls_[slot][kernel];
      if (!std::exchange(call.has_changed, false)) continue;
      void* argument = call.argument.data();
      for (std::size_t i = 0; i < call.kernel->launches.size(); ++i) {
        const CUDA_KERNEL_NODE_PARAMS parameters = node_parameters(call.kernel->launches[i], &argument);
        naming(call.kernel->subject, [&] {
          device_.cuGraphExecKernelNodeSetParams(graph.executable.get(), graph.kernels[kernel][i], &parameters);
        });
      }
    }
    device_.cuGraphLaunch(graph.executable.get(), main);
  }

 private:
  struct Graph {
    Owned<CUgraph> nodes;
    Owned<CUgraphExec> executable;
    std::vector<std::vector<CUgraphNode>> kernels;
  };

  /// A stream's order becomes edges too, since the arena counts on it.
  Graph build(const LaunchOrder& order, std::vector<Call>& calls) const {
    Graph graph{create(device_.cuGraphCreate, device_.cuGraphDestroy, 0U)};
    std::vector<CUgraphNode> stream_ends(order.streams);
    std::vector<CUgraphNode> kernel_ends;
    for (std::size_t kernel = 0; kernel < calls.size(); ++kernel) {
      const LaunchOrder::Launch& launch = order.launches[kernel];
      std::vector<CUgraphNode> after;
      if (stream_ends[launch.stream] != nullptr) after.push_back(stream_ends[launch.stream]);
      for (const std::size_t awaited : launch.waits) after.push_back(kernel_ends[awaited]);
      naming(calls[kernel].kernel->subject, [&] { kernel_ends.push_back(add_call(graph, calls[kernel], after)); });
      stream_ends[launch.stream] = kernel_ends.back();
    }
    graph.executable = create(device_.cuGraphInstantiateWithFlags, device_.cuGraphExecDestroy, graph.nodes.get(), 0ULL);
    return graph;
  }

  /// Adds a chain of nodes, and returns the last.
  CUgraphNode add_call(Graph& graph, Call& call, std::vector<CUgraphNode> after) const {
    const auto append = [&](const auto& add_node, auto... details) {
      CUgraphNode node = nullptr;
      add_node(&node, graph.nodes.get(), after.data(), after.size(), details...);
      after.assign(1, node);
    };
    for (const Call::Clear& clear : call.clears) {
      const CUDA_MEMSET_NODE_PARAMS zeros{clear.start, 0, 0, sizeof(std::uint32_t), clear.words, 1};
      append(device_.cuGraphAddMemsetNode, &zeros, device_.context);
    }
    if (call.events != nullptr) append(device_.cuGraphAddEventRecordNode, call.events->start.get());
    void* argument = call.argument.data();
    graph.kernels.emplace_back();
    for (const Launch& launch : call.kernel->launches) {
      const CUDA_KERNEL_NODE_PARAMS parameters = node_parameters(launch, &argument);
      append(device_.cuGraphAddKernelNode, &parameters);
      graph.kernels.back().push_back(after[0]);
    }
    if (call.events != nullptr) append(device_.cuGraphAddEventRecordNode, call.events->end.get());
    return after[0];
  }

  const Device& device_;
  Calls& calls_;
  std::string subjects_;
  std::vector<Graph> graphs_;
};

}  // namespace

std::unique_ptr<Launcher> make_graph_launcher(const Device& device, const LaunchOrder& order, Calls& calls) {
  return std::make_unique<GraphLauncher>(device, order, calls);
}

}  // namespace pipeline_runtime::cuda
