// The outline of a pipeline file, and the overrides that edit it. What its inputs and stages say is checked later.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "pipeline_runtime/description.hpp"
#include "runtime/config/setting.hpp"
#include "runtime/tensor/list.hpp"
#include "runtime/tensor/spec.hpp"

namespace pipeline_runtime {

struct InputEntry {
  Setting keys;                            ///< Its own key is the input's name.
  bool source_overridden = false;          ///< The source is relative to the working directory.
  std::optional<TensorInfo> told;          ///< What the program said it is.
  std::shared_ptr<const Setting> written;  ///< The keys before any override.
  std::string converted_to;                ///< The format that its readers get, if that is not its own.
};

struct StageEntry {
  std::string name;
  Setting keys;
};

struct OutputEntry {
  Setting name;
  std::vector<std::string> paths;
};

/// A stage's result that its readers take from an input instead, which follows the file's own.
struct GivenResult {
  std::string name;  ///< STAGE, or STAGE.PORT.
  Spec spec;
  bool is_recomputed = true;  ///< Otherwise the output of this name is the given one too.
  std::shared_ptr<const ListSpec> list;
  std::string source;  ///< The input that it comes from.
};

struct PipelineFile {
  std::string name;
  std::string folder;
  Place place;
  std::vector<InputEntry> inputs;
  std::vector<StageEntry> stages;  ///< With every `each` expanded.
  std::vector<OutputEntry> outputs;
  Setting runtime;
  std::vector<GivenResult> given;

  /// Throws if there is no such input.
  InputEntry& input(const std::string& input_name, const Place& asked_at);
  /// The names of all inputs and stages.
  [[nodiscard]] Words tensor_names() const;
  /// Replaces `STAGE.PARAM`, `INPUT.KEY` or `runtime.KEY`.
  void set(const std::string& key, const std::string& value);
};

PipelineFile read_pipeline_file(const std::string& text, const std::string& path);

/// The path of a file that a setting names: relative to `folder`, unless an override gave it.
std::string resolve_path(const Setting& setting, const std::string& folder);

Options read_options(const Setting& runtime);

}  // namespace pipeline_runtime
