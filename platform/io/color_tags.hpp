// What a video says about its colours, without GStreamer's guesses.
#pragma once

#include <optional>

#include "platform/io/gstreamer.hpp"
#include "runtime/support/yuv.hpp"
#include "runtime/tensor/format.hpp"

namespace pipeline_runtime::io {

/// Makes each decoder of a pipeline pass on the stream's own tags, else the container's, and else none.
void follow_color_tags(GstElement* pipeline);

struct ColorTags {
  std::optional<YuvCoding::Space> space;
  std::optional<bool> full_range;
  bool is_hdr = false;
  bool has_bt2020_primaries = false;
};

ColorTags color_tags_of(GstSample* sample);

}  // namespace pipeline_runtime::io
