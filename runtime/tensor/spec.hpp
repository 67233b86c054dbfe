#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runtime/support/yuv.hpp"
#include "runtime/tensor/geometry.hpp"

namespace pipeline_runtime {

/// What a tensor is: its type and shape, and the labels that say what its numbers mean.
struct Spec {
  Type type = Type::u8;
  Shape shape;
  const Format* format = nullptr;
  YuvCoding yuv;
  bool planar = false;             ///< [C,H,W], not [H,W,C].
  bool stacked = false;            ///< The first axis counts images.
  bool classes = false;            ///< Class numbers, which must never be blended.
  bool colored = false;            ///< Made from a colour image, even if its format has not lasted.
  std::vector<Geometry> geometry;  ///< One for each image; none where pixels no longer have a place.
  /// Of what comes from a network: the image that the network saw, in whose pixels it may give positions.
  std::shared_ptr<const Spec> seen;
  std::optional<MapGrid> map;

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  [[nodiscard]] bool is(Format::Family family) const { return format != nullptr && format->family == family; }
  [[nodiscard]] bool is_depth() const { return is(Format::Family::depth); }

  /// The axis of the channels, or -1 if there is none.
  [[nodiscard]] int channel_axis() const;
  [[nodiscard]] std::int64_t channels() const { return channel_axis() < 0 ? 1 : shape[channel_axis()]; }
  /// Whether the channels are known to come last. Plain numbers in three dimensions might be meant as [C,H,W].
  [[nodiscard]] bool is_interleaved() const { return colored && !planar && channel_axis() >= 0; }
  /// Of an [H,W] or [H,W,C] image.
  [[nodiscard]] Size size() const { return {shape[1], shape[0]}; }

  /// Whether it may be labelled with a format.
  [[nodiscard]] bool can_hold(const Format& label) const;

  [[nodiscard]] Spec with_type(Type element) const;
  /// Other numbers in the same places.
  [[nodiscard]] Spec recomputed(Type element) const;
  /// One channel has no axis.
  [[nodiscard]] Spec with_channels(std::int64_t count) const;
  /// The same elements in another arrangement, where they no longer have a place in an image.
  [[nodiscard]] Spec rearranged(Shape arrangement) const;
  /// An image of another size, whose pixel `p` shows this one's pixel `to_source * p`.
  [[nodiscard]] Spec resampled(Size new_size, const Matrix3& to_source) const;

  /// As in "u8[1080, 1920, 3] rgb8".
  [[nodiscard]] std::string describe() const;
  [[nodiscard]] TensorInfo info(const std::string& name) const;
};

}  // namespace pipeline_runtime
