#pragma once

#include "stages/primitives/compact.hpp"

namespace pipeline_runtime::stages {

struct SpreadRule {
  Size image;
  std::int64_t most = 1;
  double min_distance = 0;
  Size grid = {1, 1};  ///< Each of its cells gets at most its share of `most`, rounded up.
};

/// Points that are kept whatever the rule says: those of the first `count` f32 rows `x y found` that are found.
struct Seeds {
  Tensor rows;
  Tensor count;
};

struct Spread {
  Tensor sources;  ///< i32 [most]: the rows of the seeds, and then the positions of the candidates that are kept.
  Tensor seeds;    ///< i32: how many of them are seeds.
  Tensor count;    ///< i32.
};

/// Goes through pixels of an image in their order, and keeps each unless it is nearer than `min_distance` to a kept
/// point, or its cell is full.
Spread spread(Stage& stage, const SpreadRule& rule, const Selection& candidates, const std::optional<Seeds>& seeds);

}  // namespace pipeline_runtime::stages
