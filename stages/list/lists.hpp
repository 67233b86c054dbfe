// What the stages that read and make lists share.
#pragma once

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {

/// An input that is a list, or a plain f32 [N, K] that serves as one. The stage's type must say `reads_lists`.
class ListReader {
 public:
  /// Refuses a tensor that lacks one of the `needed` columns. A plain tensor's columns are taken to start with those.
  ListReader(const Stage& stage, const Tensor& tensor, const Words& needed);

  [[nodiscard]] const Tensor& tensor() const { return tensor_; }
  [[nodiscard]] std::int64_t capacity() const { return tensor_.shape[0]; }
  [[nodiscard]] const Value& length() const { return length_; }
  [[nodiscard]] bool has(std::string_view column) const;
  Value operator()(const Value& row, std::string_view column) const;

  /// From the pixel centres in which its points lie to those of an image. It is the identity unless both come from the
  /// same input. A box's edges lie half a pixel further on than such coordinates.
  [[nodiscard]] Matrix3 to_pixels_of(const Tensor& image) const;

 private:
  const Stage& stage_;
  Tensor tensor_;
  std::vector<std::string> columns_;
  Value length_;
};

/// From the pixel centres that `own` describes, in which `from` lies, to those of an image of the same input.
Matrix3 between_pixels(const Stage& stage, const Tensor& from, const Geometry& own, const Tensor& image);

/// The stage's result: a list whose length is in the i32 [1] `count`. `row` gives the columns of each of its rows.
Tensor list_result(Stage& stage, ListSpec list, std::int64_t capacity, const Tensor& count,
                   const std::function<std::vector<Value>(const Value& row)>& row);

/// The pixels of an image, for ListSpec::pixels.
std::optional<Geometry> pixels_of(const Spec& image);

}  // namespace pipeline_runtime::stages
