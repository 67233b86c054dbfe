// Reads a detector's head: each candidate's box, its best class, and whether it counts at all. A formula would give
// each candidate one thread, and a head has too few of them to hide a walk through its classes.
#pragma once

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {

/// A candidate's fields are four for its box, and then a score and a class; or its centre and size, perhaps an
/// objectness that multiplies the rest, and a score for each class.
struct HeadLayout {
  std::int64_t images = 1;
  std::int64_t candidates = 0;  ///< Of an image.
  std::int64_t fields = 0;
  std::int64_t classes = 0;     ///< How many fields at the end are their scores.
  bool has_field_rows = false;  ///< An image is [fields, candidates], and not the other way round.
};

/// All are f32.
struct Candidates {
  Tensor scores;   ///< [images, N]. NaN unless it is above the least, the box has an area, and all is finite.
  Tensor classes;  ///< [images, N]: the lowest of those with the best score.
  Tensor boxes;    ///< [images, N, 4], with x1 y1 x2 y2.
};

/// `head` is f32 or f16, with the images' rows one below the other. If any classes are `wanted`, no other counts.
Candidates decode(Stage& stage, const Tensor& head, const HeadLayout& layout, const Value& least_score,
                  const std::vector<double>& wanted);

}  // namespace pipeline_runtime::stages
