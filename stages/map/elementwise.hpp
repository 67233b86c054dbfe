// What the stages that work element by element share.
#pragma once

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {

/// A parameter with one number, or one for each channel of `image`.
Definition per_channel(Stage& stage, std::string_view key, const Spec& image);

/// A second input, read at the first's index: as NumPy broadcasts it, and [H,W] for every channel.
Definition broadcast(const Stage& stage, const Tensor& second, const Spec& first);

/// The first input with other numbers in it. It is a map if any input of its size is.
Spec recomputed_input(const Stage& stage, Type type);

/// The result, in the first input's shape. Where that is depth, it is invalid wherever an input's depth is.
Tensor map_result(Stage& stage, Type natural, const Definition& definition);

}  // namespace pipeline_runtime::stages
