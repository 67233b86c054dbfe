// Point clouds with named fields, as PCD files and ROS's PointCloud2 hold them. Failures throw an Error.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "pipeline_runtime/description.hpp"
#include "runtime/tensor/array.hpp"

namespace pipeline_runtime::io {

struct CloudField {
  std::string name;
  char kind = 'F';  ///< 'I', 'U' or 'F', as in PCD.
  std::uint64_t size = 4;
  std::uint64_t count = 1;
  std::uint64_t offset = 0;  ///< Of the first point's, in bytes.
  std::uint64_t step = 0;    ///< From one point's to the next one's.
};

struct CloudLayout {
  std::vector<CloudField> fields;
  std::uint64_t width = 0;
  std::uint64_t height = 1;
  std::uint64_t row_step = 0;
  bool is_big_endian = false;
};

/// What a list input's source gives.
TensorInfo list_info(const InputDeclaration& list);
/// Refuses a frame that is longer than the list's capacity.
void require_room(std::uint64_t length, const InputDeclaration& list, const std::string& path);
/// The field for each of the list's columns.
std::vector<CloudField> fields_for(const std::vector<CloudField>& fields, const InputDeclaration& list,
                                   const std::string& path);
/// The list's rows, in the cloud's order. `data` must hold all that the layout tells of.
Array columns_of(const CloudLayout& cloud, std::string_view data, const InputDeclaration& list,
                 const std::string& path);

}  // namespace pipeline_runtime::io
