#include "platform/io/bag/clouds.hpp"

#include "platform/io/bag/messages.hpp"

namespace pipeline_runtime::io {

MessageFrame frame_of_cloud(const Record& message, const InputDeclaration& list) {
  const std::string& path = message.bytes()->path;
  CloudMessage cloud = read_cloud(message);
  require_room(cloud.layout.width * cloud.layout.height, list, path);
  const auto rows = std::make_shared<Array>(columns_of(cloud.layout, cloud.data.rest(), list, path));
  return {list_info(list), [rows](View& to) {
            to.rows = rows->view().rows;
            copy_rows(rows->view(), to);
          }};
}

}  // namespace pipeline_runtime::io
