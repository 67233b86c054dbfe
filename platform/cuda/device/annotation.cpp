#include "platform/cuda/device/annotation.hpp"

// NVTX is only headers, which a small installation of the Toolkit leaves out.
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
namespace {
void nvtxRangePushA(const char* /*name*/) {}
void nvtxRangePop() {}
}  // namespace
#endif

namespace pipeline_runtime::cuda {

Annotation::Annotation(const std::string& name) { nvtxRangePushA(name.c_str()); }
Annotation::~Annotation() { nvtxRangePop(); }

}  // namespace pipeline_runtime::cuda
