// Hirschmüller's semi-global matching.
//
// The cost C(d) of a pixel at x is the number of bits in which its left census differs from the right one at x - d,
// which is 0 outside the image. Along each straight path through the image, a pixel's path cost is L = C + carried,
// where
//
//   carried(d) = min(L'(d), L'(d - 1) + p1, L'(d + 1) + p1, min L' + p2) - min L'
//
// comes from the pixel before, and is 0 at the first. It is at most p2, and so fits in a byte. The winner is the lowest
// disparity with the least sum of L over all paths; that of the right view at x is chosen among the sums at (x + d, d).
#pragma once

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {

inline constexpr int kMaxPenalty = 255;

struct Matching {
  int disparities = 0;  ///< 64, 128 or 256.
  int paths = 0;        ///< 4 or 8.
  Value p1;             ///< An integer up to kMaxPenalty.
  Value p2;             ///< Likewise.
  Value uniqueness;
};

/// The left view's f32 disparity, or NaN, from two i32 [H, W] of up to 31 census bits.
Definition match_semi_globally(Stage& stage, const Tensor& left, const Tensor& right, const Matching& matching);

}  // namespace pipeline_runtime::stages
