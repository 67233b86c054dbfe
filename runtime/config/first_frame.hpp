// An input that declares no size or type takes them from its source's first frame. A constant is that frame.
#pragma once

#include "pipeline_runtime/description.hpp"
#include "runtime/tensor/array.hpp"

namespace pipeline_runtime {

struct SourceFrame {
  TensorInfo info;
  Array samples;
};

using FirstFrameReader = SourceFrame (*)(const InputDeclaration& input);

}  // namespace pipeline_runtime
