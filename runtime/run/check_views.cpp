#include "runtime/run/check_views.hpp"

#include "runtime/run/refusal.hpp"
#include "runtime/tensor/format.hpp"

namespace pipeline_runtime {
namespace {

/// Above this a pitch is a negative number that was cast, and the GPU's would overflow.
constexpr std::size_t kMaxPitch = INT32_MAX;

bool is_usable_pitch(std::size_t pitch, const View& view) {
  return pitch >= view.row_bytes && (pitch <= kMaxPitch || view.rows == 1);
}

Status check_view(const View& view, const TensorInfo& tensor, std::string_view role) {
  const View wanted = View::dense(nullptr, tensor);
  const Format* format = find_format(tensor.format);
  const bool may_be_short = tensor.is_list() && role == "input";
  if (may_be_short && view.rows == 0) return Status::ok;
  if (may_be_short && view.rows > wanted.rows) {
    return refuse(Status::bad_frame, "input '{}' has {} rows, and its capacity is {}; raise that", tensor.name,
                  view.rows, wanted.rows);
  }
  if (view.data == nullptr) return refuse(Status::bad_frame, "{} '{}' has no data", role, tensor.name);
  if (!view.format.empty() && (format == nullptr || find_format(view.format) != format)) {
    return refuse(Status::bad_frame, "{} '{}' is {} in this frame; it must be {}", role, tensor.name, view.format,
                  format != nullptr ? format->name : "plain numbers, with no format");
  }
  if ((view.rows != wanted.rows && !may_be_short) || view.row_bytes != wanted.row_bytes ||
      !is_usable_pitch(view.pitch, view)) {
    return refuse(Status::bad_frame, "{} '{}' has {} rows of {} bytes with a pitch of {}; it needs {} of {}", role,
                  tensor.name, view.rows, view.row_bytes, view.pitch, wanted.rows, wanted.row_bytes);
  }
  if (view.chroma == nullptr) return Status::ok;
  if (format == nullptr || format->family != Format::Family::planar_yuv || format->has_two_chroma_planes()) {
    return refuse(Status::bad_frame, "{} '{}' has a chroma plane, which only nv12 and nv21 have", role, tensor.name);
  }
  if (!is_usable_pitch(view.chroma_pitch, view)) {
    return refuse(Status::bad_frame, "{} '{}' has a chroma pitch of {}, and its rows have {} bytes", role, tensor.name,
                  view.chroma_pitch, view.row_bytes);
  }
  return Status::ok;
}

}  // namespace

Status check_views(const std::vector<View>& views, const std::vector<TensorInfo>& tensors, std::string_view role,
                   const Backend& backend, Delivery delivery) {
  if (views.size() != tensors.size()) {
    return refuse(Status::bad_frame, "the frame has {} {}s, not {}", views.size(), role, tensors.size());
  }
  for (std::size_t i = 0; i < views.size(); ++i) {
    if (const Status status = check_view(views[i], tensors[i], role); status != Status::ok) return status;
    if (const char* objection = views[i].rows > 0 ? backend.objection_to(views[i], delivery) : nullptr) {
      return refuse(Status::bad_frame, "{} '{}' {}", role, tensors[i].name, objection);
    }
  }
  return Status::ok;
}

}  // namespace pipeline_runtime
