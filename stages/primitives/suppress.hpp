// Selection and greedy suppression. Candidates go by falling score and then by index, and each is kept unless one that
// was kept before it suppresses it. One whose score is NaN takes no part.
#pragma once

#include "stages/primitives/compact.hpp"
#include "stages/primitives/decode.hpp"

namespace pipeline_runtime::stages {

/// Of one image. Each batch of them takes a pass over all the scores.
inline constexpr std::int64_t kMaxCandidates = 1 << 20;
inline constexpr std::int64_t kMaxKept = 1 << 14;

// Both take f32 scores [images, N], and give positions [images, most] with a count for each image.

/// The greatest.
Selection select_greatest(Stage& stage, const Tensor& scores, std::int64_t most);

/// A box suppresses one with which its IoU is above `iou`: of its own class, unless `is_agnostic`.
Selection suppress_boxes(Stage& stage, const Candidates& candidates, const Value& iou, bool is_agnostic,
                         std::int64_t most);

}  // namespace pipeline_runtime::stages
