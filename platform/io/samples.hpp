// Looking at an output, for programs that see only the public types.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "pipeline_runtime/tensor.hpp"

namespace pipeline_runtime::io {

/// A frame's output as a sequence of numbers. Of a list, it has the rows that are there, which may be none.
class Samples {
 public:
  /// The tensor and the view's memory, which is the host's, must outlive it.
  Samples(const TensorInfo& tensor, const View& view);

  [[nodiscard]] std::int64_t rows() const { return static_cast<std::int64_t>(view_.rows); }
  [[nodiscard]] std::int64_t size() const { return rows() * in_row_; }
  [[nodiscard]] double operator[](std::int64_t index) const;
  [[nodiscard]] bool has_same_bytes(const Samples& other) const;
  /// The name of the class in a row of a list. Null if the list has none for it.
  [[nodiscard]] const std::string* label(std::int64_t row) const;

 private:
  const TensorInfo& tensor_;
  View view_;
  std::int64_t in_row_;
};

/// As in "u8".
std::string_view type_name(const TensorInfo& tensor);
/// As in "u8[1080, 1920, 3]".
std::string type_and_shape(const TensorInfo& tensor);
/// Whether the last axis holds a pixel's channels.
bool is_interleaved(const TensorInfo& tensor);

}  // namespace pipeline_runtime::io
