#include "pipeline_runtime/messages.hpp"

#include <fmt/core.h>

#include "platform/io/bag/images.hpp"

namespace pipeline_runtime {
namespace {

io::Record data_of_message(const std::string& type, std::string_view data) {
  return io::Record(io::borrowed_bytes(data, type, "in its data"));
}

}  // namespace

DecodedFrame decode_image(const InputDeclaration& input, const std::string& format, std::string_view data) {
  const auto [info, samples] = io::decompress({format, data_of_message("CompressedImage", data)}, input);
  return {info, samples->view(), samples};
}

DecodedFrame decode_cloud(const InputDeclaration& list, const PointLayout& layout, std::string_view data) {
  if (list.columns.empty()) throw Error(fmt::format("input '{}' is no list; give it columns and capacity", list.name));
  const std::string type = "PointCloud2";
  const io::CloudMessage cloud = io::checked_cloud(layout, data_of_message(type, data));
  const auto rows = std::make_shared<const Array>(io::columns_of(cloud.layout, data, list, type));
  return {io::list_info(list), rows->view(), rows};
}

}  // namespace pipeline_runtime
