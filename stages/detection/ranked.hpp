// What `detect` and `top_k` share: labels, and a list of what was kept for each image of a batch.
#pragma once

#include "stages/list/lists.hpp"
#include "stages/primitives/suppress.hpp"

namespace pipeline_runtime::stages {

Parameter labels_parameter();
/// The `labels` key, which must name all `classes`, if their number is known.
std::vector<std::string> labels_for(Stage& stage, std::optional<std::int64_t> classes, std::string_view advice = {});

/// Refuses more candidates than can be ranked.
void require_rankable(const Stage& stage, std::int64_t candidates);

/// The stage's result: the rows of the first image, then those of the next. Several images add the column `image`.
Tensor list_of_kept(Stage& stage, ListSpec list, const Selection& kept,
                    const std::function<std::vector<Value>(const Value& image, const Value& position)>& row);

}  // namespace pipeline_runtime::stages
