// The union-find of forest.cuh, which primitives begin with.
#pragma once

#include "runtime/program/primitive.hpp"
#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {

/// A primitive's first operands, and its first two launches.
struct ForestPrimitive {
  ForestPrimitive(Stage& stage, const Tensor& mask, bool diagonals, std::string_view first_launch,
                  std::int64_t more_shared_bytes = 0);

  Tensor bits;
  Tensor parents;
  Primitive primitive;
};

/// Fills `bits` and `parents` on the CPU. No parent comes after its run. With `has_marks`, pixels from 128 are marked.
void grow_forest(const PrimitiveCall& call, bool has_marks);

}  // namespace pipeline_runtime::stages
