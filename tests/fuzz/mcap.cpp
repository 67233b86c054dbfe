#include "platform/io/bag/clouds.hpp"
#include "platform/io/bag/messages.hpp"
#include "platform/io/bag/storage.hpp"
#include "tests/fuzz/target.hpp"

using namespace pipeline_runtime;

void fuzz(const std::string& bytes) {
  const io::Storage storage = io::open_mcap(io::bytes_in_memory(bytes, "a.mcap"), "/a");
  for (const auto& [name, topic] : storage.topics) {
    const io::Messages messages = storage.play(name);
    while (const std::optional<io::Record> message = messages()) {
      io::read_stamp(*message);
      if (topic.type.ends_with("/Image")) io::read_image(*message).data.rest();
      if (topic.type.ends_with("/CompressedImage")) io::read_compressed_image(*message).data.rest();
      if (topic.type.ends_with("/PointCloud2")) io::frame_of_cloud(*message, {.shape = {100'000, 1}, .columns = {"x"}});
      if (topic.type.ends_with("/CameraInfo")) io::read_camera_info(*message);
    }
  }
}
