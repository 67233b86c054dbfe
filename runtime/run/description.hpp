#pragma once

#include "pipeline_runtime/description.hpp"
#include "runtime/config/pipeline_file.hpp"
#include "runtime/stage/declaration.hpp"
#include "runtime/stage/environment.hpp"

namespace pipeline_runtime {

struct Description::Contents : PipelineFile {
  CustomStages custom;
  std::shared_ptr<const Registry> registry;  ///< Null if there are only the built-in ones.

  /// A new one, which has opened no model yet.
  [[nodiscard]] Environment environment(Logger log = {}) const {
    Environment own = builtin_environment();
    own.open_model = remembering_models(own.open_model);
    own.log = std::move(log);
    if (registry) own.stages = *registry;
    return own;
  }
};

}  // namespace pipeline_runtime
