#include "platform/io/list_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "platform/io/file.hpp"
#include "platform/io/npy.hpp"
#include "platform/io/pcd.hpp"

namespace pipeline_runtime::io {
namespace {

Array read_bin_rows(const std::string& path, const InputDeclaration& list) {
  const std::size_t row_bytes = list.columns.size() * sizeof(float);
  std::error_code unknown;
  if (const auto size = std::filesystem::file_size(path, unknown); !unknown && size % row_bytes == 0)
    require_room(size / row_bytes, list, path);
  const std::string bytes = read_file(path);
  if (bytes.size() % row_bytes != 0) {
    fail_on(path, fmt::format("has {} bytes, and a row of {} f32 has {}; it is cut off, or 'columns' does not name all "
                              "that it holds",
                              bytes.size(), list.columns.size(), row_bytes));
  }
  require_room(bytes.size() / row_bytes, list, path);
  Array rows(Type::f32, {static_cast<std::int64_t>(bytes.size() / row_bytes), list.shape[1]});
  std::ranges::copy(bytes, rows.data<char>());
  return rows;
}

Array read_npy_rows(const std::string& path, const InputDeclaration& list) {
  const Array stored = decode_npy_or_empty(read_file(path), path);
  if (stored.size() > 0 && (stored.shape().size() < 2 || stored.shape().back() != list.shape[1])) {
    fail_on(path, fmt::format("holds {}, and the list needs [rows, {}]; 'columns' must name all that it holds",
                              describe(stored.type(), stored.shape()), list.shape[1]));
  }
  require_room(stored.size() / list.shape[1], list, path);
  Array rows(Type::f32, {stored.size() / list.shape[1], list.shape[1]});
  for (std::int64_t i = 0; i < rows.size(); ++i) rows.data<float>()[i] = static_cast<float>(stored.get(i));
  return rows;
}

}  // namespace

Array read_list(const std::string& path, const InputDeclaration& list) {
  const std::string ending = ending_of(path);
  if (ending == ".bin") return read_bin_rows(path, list);
  if (ending == ".npy") return read_npy_rows(path, list);
  if (ending == ".pcd") return decode_pcd(read_file(path), list, path);
  if (ending.empty()) open_for_reading(path);  // A missing folder is told as such.
  fail_on(path, "cannot be a list; use .npy, .bin or .pcd files, or a bag's PointCloud2");
}

}  // namespace pipeline_runtime::io
