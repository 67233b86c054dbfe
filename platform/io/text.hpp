// Tensors and lists as CSV and as JSON lines.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "platform/io/arrival.hpp"
#include "runtime/tensor/array.hpp"

namespace pipeline_runtime::io {

/// Which frame a line belongs to.
struct Moment {
  std::uint64_t frame = 0;
  std::optional<Time> time;
};

/// A line for each row of an image, or for each run of the last axis.
std::string encode_csv(const Array& samples);
std::string list_csv_header(const TensorInfo& list);
std::string encode_list_csv(const Moment& moment, const TensorInfo& list, const Array& rows);
std::string encode_json_line(const Moment& moment, const TensorInfo& tensor, const Array& samples);

}  // namespace pipeline_runtime::io
