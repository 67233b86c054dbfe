#include "platform/io/picture.hpp"

namespace pipeline_runtime::io {

Array in_true_colors(const Array& samples, const TensorInfo& tensor, std::int64_t channels) {
  const std::int64_t held = channels_of(samples);
  const bool is_bgr = tensor.format.starts_with("bgr");
  if (held == channels && !is_bgr) return samples;
  Array picture = blank_picture(samples.type(), samples.shape()[1], samples.shape()[0], channels, tensor.name);
  with_storage(samples.type(), [&]<class T>(T) {
    for (std::int64_t i = 0; i < picture.size(); ++i) {
      const std::int64_t c = i % channels;
      picture.data<T>()[i] = samples.data<T>()[i / channels * held + (held == 1 ? 0 : is_bgr && c < 3 ? 2 - c : c)];
    }
  });
  return picture;
}

}  // namespace pipeline_runtime::io
