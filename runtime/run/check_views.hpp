#pragma once

#include <string_view>
#include <vector>

#include "runtime/run/backend.hpp"

namespace pipeline_runtime {

/// Refuses views that do not fit their tensors, or that the back end cannot use. `role` is "input" or "output".
Status check_views(const std::vector<View>& views, const std::vector<TensorInfo>& tensors, std::string_view role,
                   const Backend& backend, Delivery delivery);

}  // namespace pipeline_runtime
