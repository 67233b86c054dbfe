// Graphs are built node by node: capturing a stream breaks when another thread synchronises the device. Only steps are
// captured, and they have a way out.
#include "platform/cuda/device/annotation.hpp"
#include "platform/cuda/device/launcher.hpp"
#include "platform/cuda/errors.hpp"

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

bool is_node(const Call& call) { return call.step == nullptr || call.step->is_captured(); }

class GraphLauncher final : public Launcher {
 public:
  GraphLauncher(const Device& device, const LaunchOrder& order, Calls& calls)
      : device_(device), order_(order), calls_(calls) {
    for (const Call& call : calls[0]) subjects_ += (subjects_.empty() ? "" : "; ") + call.kernel->subject;
    for (std::vector<Call>& slot : calls) {
      std::vector<Graph>& graphs = graphs_.emplace_back();
      for (std::size_t first = 0; first < slot.size(); first = graphs.back().end + 1)
        graphs.push_back(build(slot, first));
    }
  }

  void launch(std::size_t slot, CUstream main) override {
    const Annotation range(subjects_);
    std::vector<Call>& calls = calls_[slot];
    for (Graph& graph : graphs_[slot]) {
      if (graph.captures != count_captures(calls, graph)) graph = build(calls, graph.first);
      for (std::size_t kernel = graph.first; kernel < graph.end; ++kernel) update(graph, kernel, calls[kernel]);
      if (graph.first < graph.end) device_.cuGraphLaunch(graph.executable.get(), main);
      if (graph.end < calls.size()) call_step(calls[graph.end], main);
    }
  }

 private:
  /// The calls from `first` to the next step that is not captured. There may be none.
  struct Graph {
    std::size_t first = 0;
    std::size_t end = 0;
    std::size_t captures = 0;  ///< Of its steps, when it was built.
    Owned<CUgraph> nodes;
    Owned<CUgraphExec> executable;
    std::vector<std::vector<CUgraphNode>> kernels;
  };

  static std::size_t count_captures(const std::vector<Call>& calls, const Graph& graph) {
    std::size_t captures = 0;
    for (std::size_t kernel = graph.first; kernel < graph.end; ++kernel)
      captures += calls[kernel].step != nullptr ? calls[kernel].step->refresh() : 0;
    return captures;
  }

  void update(const Graph& graph, std::size_t kernel, Call& call) const {
    if (!std::exchange(call.has_changed, false)) return;
    void* argument = call.argument.data();
    for (std::size_t i = 0; i < call.kernel->launches.size(); ++i) {
      const CUDA_KERNEL_NODE_PARAMS parameters = node_parameters(call.kernel->launches[i], &argument);
      with_subject(call.kernel->subject, [&] {
        device_.cuGraphExecKernelNodeSetParams(graph.executable.get(), graph.kernels[kernel - graph.first][i],
                                               &parameters);
      });
    }
  }

  void call_step(const Call& call, CUstream stream) const {
    with_subject(call.kernel->subject, [&] {
      device_.cuEventRecord(call.events->start.get(), stream);
      call.step->run(call.locate, stream);
      device_.cuEventRecord(call.events->end.get(), stream);
    });
  }

  /// A stream's order becomes edges too, since the arena counts on it.
  Graph build(std::vector<Call>& calls, std::size_t first) const {
    Graph graph{first, first};
    while (graph.end < calls.size() && is_node(calls[graph.end])) ++graph.end;
    if (graph.end == first) return graph;
    graph.captures = count_captures(calls, graph);
    graph.nodes = create(device_.cuGraphCreate, device_.cuGraphDestroy, 0U);
    std::vector<CUgraphNode> stream_ends(order_.streams);
    std::vector<CUgraphNode> kernel_ends;
    for (std::size_t kernel = first; kernel < graph.end; ++kernel) {
      const LaunchOrder::Launch& launch = order_.launches[kernel];
      std::vector<CUgraphNode> after;
      if (stream_ends[launch.stream] != nullptr) after.push_back(stream_ends[launch.stream]);
      for (const std::size_t awaited : launch.waits) {
        if (awaited >= first) after.push_back(kernel_ends[awaited - first]);
      }
      with_subject(calls[kernel].kernel->subject,
                   [&] { kernel_ends.push_back(add_call(graph, calls[kernel], after)); });
      stream_ends[launch.stream] = kernel_ends.back();
    }
    // Left alone, the nodes take the priority of the stream that launches them, which may be the caller's.
    const unsigned long long flags = device_.priority != 0 ? CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY : 0;
    graph.executable =
        create(device_.cuGraphInstantiateWithFlags, device_.cuGraphExecDestroy, graph.nodes.get(), flags);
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
      CUkernelNodeAttrValue urgency{};
      urgency.priority = device_.priority;
      if (urgency.priority != 0)
        device_.cuGraphKernelNodeSetAttribute(after[0], CU_KERNEL_NODE_ATTRIBUTE_PRIORITY, &urgency);
    }
    if (call.step != nullptr) append(device_.cuGraphAddChildGraphNode, call.step->graph());
    if (call.events != nullptr) append(device_.cuGraphAddEventRecordNode, call.events->end.get());
    return after[0];
  }

  const Device& device_;
  const LaunchOrder& order_;
  Calls& calls_;
  std::string subjects_;
  std::vector<std::vector<Graph>> graphs_;  ///< By slot.
};

}  // namespace

std::unique_ptr<Launcher> make_graph_launcher(const Device& device, const LaunchOrder& order, Calls& calls) {
  return std::make_unique<GraphLauncher>(device, order, calls);
}

}  // namespace pipeline_runtime::cuda
