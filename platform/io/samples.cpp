#include "platform/io/samples.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/tensor/layout.hpp"

namespace pipeline_runtime::io {

Samples::Samples(const TensorInfo& tensor, const View& view)
    : tensor_(tensor), view_(view), in_row_(static_cast<std::int64_t>(view.row_bytes) / size_of(tensor.type)) {}

double Samples::operator[](std::int64_t index) const {
  const void* row = row_of(view_, index / in_row_);
  return with_storage(tensor_.type,
                      [&]<class T>(T) { return static_cast<double>(static_cast<const T*>(row)[index % in_row_]); });
}

bool Samples::has_same_bytes(const Samples& other) const {
  bool is_same = rows() == other.rows() && view_.row_bytes == other.view_.row_bytes;
  for (std::int64_t row = 0; is_same && row < rows(); ++row)
    is_same = std::memcmp(row_of(view_, row), row_of(other.view_, row), view_.row_bytes) == 0;
  return is_same;
}

const std::string* Samples::label(std::int64_t row) const {
  const auto column = std::ranges::find(tensor_.columns, "class");
  if (column == tensor_.columns.end()) return nullptr;
  const double number = (*this)[row * std::ssize(tensor_.columns) + (column - tensor_.columns.begin())];
  const bool is_known =
      number >= 0 && number < static_cast<double>(tensor_.labels.size()) && number == std::floor(number);
  return is_known ? &tensor_.labels[static_cast<std::size_t>(number)] : nullptr;
}

std::string_view type_name(const TensorInfo& tensor) { return name_of(tensor.type); }

std::string type_and_shape(const TensorInfo& tensor) { return describe(tensor.type, tensor.shape); }

bool is_interleaved(const TensorInfo& tensor) { return has_channels_last(tensor.shape); }

}  // namespace pipeline_runtime::io
