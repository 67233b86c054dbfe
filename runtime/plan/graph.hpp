#pragma once

#include <string>
#include <vector>

#include "runtime/config/input.hpp"
#include "runtime/stage/declaration.hpp"
#include "runtime/stage/environment.hpp"

namespace pipeline_runtime {

/// A pipeline file with its ops found, its keys checked and its names resolved.
/// A node is an input or, counting on from the inputs, a stage.
struct Graph {
  struct Link {
    std::size_t node = 0;
    std::string name;  ///< What the stage calls it.
    std::string port;  ///< Which of the node's results, if it has several.
    Place place;
    /// If it gives a parameter's numbers, and is none of the stage's own inputs: PARAM, or `params.NAME`.
    std::string parameter;
  };
  struct StageNode {
    std::string name;
    const StageType* type = nullptr;
    Setting keys;
    std::vector<Link> inputs;
    /// The node that is read a frame late, if `like` stands in for it among the inputs.
    std::optional<Link> late_input;
  };

  std::string folder;
  std::vector<Input> inputs;
  std::vector<StageNode> stages;   ///< In the file's order.
  std::vector<std::size_t> order;  ///< The stages, each after its inputs.
  std::vector<Link> outputs;
};

Graph link(const PipelineFile& file, const Environment& environment);

}  // namespace pipeline_runtime
