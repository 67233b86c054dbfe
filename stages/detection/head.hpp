// How a detector's output holds its candidates.
#pragma once

#include "stages/list/boxes.hpp"

namespace pipeline_runtime::stages {

inline const Words kHeadLayouts = {"yolov8", "yolov5", "yolox", "boxes"};

struct Candidate {
  Box box;
  Value score;  ///< NaN if that of any class is.
  Value kind;   ///< Its class.
};

class Head {
 public:
  /// The stage's first input, by its `layout` key. `seen` is the image that the network saw, or null.
  Head(const Stage& stage, const Spec* seen);

  [[nodiscard]] std::int64_t images() const { return shape_[0]; }
  [[nodiscard]] std::int64_t candidates() const { return shape_[layout_ == Layout::yolov8 ? 2 : 1]; }
  /// Nothing where the head gives class numbers, and not their scores.
  [[nodiscard]] std::optional<std::int64_t> classes() const;
  [[nodiscard]] Candidate operator()(const Value& image, const Value& position) const;

 private:
  enum class Layout : std::uint8_t { yolov8, yolov5, yolox, boxes };

  [[nodiscard]] std::int64_t fields() const { return shape_[layout_ == Layout::yolov8 ? 1 : 2]; }
  void require_shape(const Stage& stage) const;
  void require_cells(const Stage& stage, const Spec* seen);
  [[nodiscard]] Box from_cell(const Box& relative, const Value& position) const;

  const Tensor& tensor_;
  Layout layout_;
  Shape shape_;  ///< With an axis for the images.
  Size seen_;
};

}  // namespace pipeline_runtime::stages
