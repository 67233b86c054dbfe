// The keys of an input.
#pragma once

#include "runtime/config/first_frame.hpp"
#include "runtime/config/pipeline_file.hpp"
#include "runtime/tensor/spec.hpp"

namespace pipeline_runtime {

/// What the file says, checked, without opening any source.
InputDeclaration declare_input(const InputEntry& entry, const std::string& folder);

struct Input {
  std::string name;
  Spec spec;
  std::optional<Array> constant;
  std::vector<std::string> warnings;
  std::shared_ptr<const ListSpec> list;
  std::optional<std::string> source;  ///< Of one that stands for a stage's result: the input which that comes from.
};

/// Opens the source only for a constant, or if nothing else tells the type and shape.
Input resolve_input(const InputEntry& entry, const std::string& folder, FirstFrameReader read_first_frame);

}  // namespace pipeline_runtime
