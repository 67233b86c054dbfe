#include "runtime/tensor/spec.hpp"

#include <utility>

#include "runtime/tensor/layout.hpp"

namespace pipeline_runtime {
namespace {

/// Only a shift and a scale that is the same on both axes leave a grid.
std::optional<MapGrid> resampled_map(const MapGrid& map, const Matrix3& to_source) {
  const double scale = to_source[0];
  if (scale <= 0 || to_source != Matrix3{scale, 0, to_source[2], 0, scale, to_source[5], 0, 0, 1}) return std::nullopt;
  const auto corner = [&](double origin, double shift) { return origin + (shift + (1 - scale) / 2) * map.resolution; };
  return MapGrid{{corner(map.origin[0], to_source[2]), corner(map.origin[1], to_source[5])}, scale * map.resolution};
}

}  // namespace

int Spec::channel_axis() const {
  if (rank() - (stacked ? 1 : 0) < 3) return -1;
  return planar ? rank() - 3 : rank() - 1;
}

bool Spec::can_hold(const Format& label) const {
  if (label.is_encoded()) return label.fits(type, shape);
  const bool has_channels = label.family == Format::Family::depth || (rank() >= 2 && channels() == label.channels);
  return type == label.type && has_channels;
}

Spec Spec::with_type(Type element) const {
  Spec result = *this;
  result.type = element;
  return result;
}

Spec Spec::recomputed(Type element) const {
  Spec result = with_type(element);
  result.classes = false;
  return result;
}

Spec Spec::with_channels(std::int64_t count) const {
  Spec result = *this;
  if (channel_axis() >= 0) result.shape.erase(result.shape.begin() + channel_axis());
  result.planar = planar && count > 1;
  if (count > 1) result.shape.insert(result.shape.end() - (planar ? 2 : 0), count);
  return result;
}

Spec Spec::rearranged(Shape arrangement) const {
  return {.type = type,
          .shape = std::move(arrangement),
          .format = is(Format::Family::bayer) ? nullptr : format,
          .classes = classes,
          .seen = seen};
}

Spec Spec::resampled(Size new_size, const Matrix3& to_source) const {
  Spec result = *this;
  result.shape[0] = new_size.height;
  result.shape[1] = new_size.width;
  for (Geometry& image : result.geometry) image = image.resampled(to_source);
  result.map = map ? resampled_map(*map, to_source) : std::nullopt;
  return result;
}

std::string Spec::describe() const {
  std::string text = pipeline_runtime::describe(type, shape);
  if (format != nullptr) text.append(" ").append(format->name);
  return planar ? text + " planar" : text;
}

TensorInfo Spec::info(const std::string& name) const {
  TensorInfo info{name, type, shape, std::string(format != nullptr ? format->name : ""), planar, stacked};
  for (const Geometry& image : geometry) {
    info.transforms.push_back(image.transform);
    if (image.camera) info.camera_matrices.push_back(image.camera->matrix);
  }
  if (info.camera_matrices.size() != info.transforms.size()) info.camera_matrices.clear();
  if (!info.camera_matrices.empty()) info.lens = geometry[0].camera.value().state;
  info.map = map;
  return info;
}

}  // namespace pipeline_runtime
