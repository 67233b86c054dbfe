#pragma once

#include <string>

namespace pipeline_runtime::cuda {

/// An NVTX range, which Nsight shows above the work that was launched in it. Without a profiler it does nothing.
class Annotation {
 public:
  explicit Annotation(const std::string& name);
  Annotation(const Annotation&) = delete;
  Annotation& operator=(const Annotation&) = delete;
  ~Annotation();
};

}  // namespace pipeline_runtime::cuda
