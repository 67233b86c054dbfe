#pragma once

#include "stages/list/lists.hpp"

namespace pipeline_runtime::stages {

/// Text, as formulas.
struct Text {
  Value length;
  std::function<Value(const Value& index)> glyph;
};

/// For each row of a list, its label or else its class's number, and its score: "cat 0.82".
class Captions {
 public:
  Captions(Stage& stage, const ListReader& list);
  Text operator()(const Value& row) const;

 private:
  [[nodiscard]] Text name(const Value& kind) const;

  ListReader list_;
  std::optional<Tensor> labels_;  ///< For each, its length and then its glyphs.
};

}  // namespace pipeline_runtime::stages
