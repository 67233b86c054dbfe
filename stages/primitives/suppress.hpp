// Selection and greedy suppression. Candidates go by falling score and then by index, and each is kept unless one that
// was kept before it suppresses it. One whose score is NaN takes no part.
#pragma once

#include "stages/primitives/compact.hpp"

namespace pipeline_runtime::stages {

/// Of one image. Each batch of them takes a pass over all the scores.
inline constexpr std::int64_t kMaxCandidates = 1 << 20;
inline constexpr std::int64_t kMaxKept = 1 << 14;

// Both take f32 scores [images, N], and give positions [images, most] with a count for each image.

/// The greatest.
Selection select_greatest(Stage& stage, const Tensor& scores, std::int64_t most);

/// A box suppresses one of its group with which its IoU is above `iou`. The boxes are f32 [images, N, 4], with x1 y1 x2
/// y2, and the groups f32 [images, N].
Selection suppress_boxes(Stage& stage, const Tensor& scores, const Tensor& boxes, const Tensor& groups,
                         const Value& iou, std::int64_t most);

}  // namespace pipeline_runtime::stages
