#include "stages/primitives/follow.hpp"

#include <array>
#include <cmath>
#include <cstring>

#include "runtime/program/primitive.hpp"

#define DEVICE inline
#include "stages/primitives/lucas_kanade.cuh"
#undef DEVICE

namespace pipeline_runtime::stages {
namespace {

using lucas_kanade::Extent;
using lucas_kanade::kGreyShift;
using lucas_kanade::kWeightBits;
using lucas_kanade::Placement;
using lucas_kanade::Side;

/// The window's rows lie end to end, each with the three more pixels that its samples' derivatives read. So every loop
/// is flat, and vectorises whatever the window's width.
class HostWindow {
 public:
  explicit HostWindow(const PrimitiveCall& call)
      : call_(call),
        size_{integer("kWindowWidth"), integer("kWindowHeight")},
        image_{integer("kWidth"), integer("kHeight")},
        top_level_(integer("kTopLevel")),
        stride_(size_.width + 3),
        samples_(static_cast<int>(round_up(std::int64_t{stride_} * size_.height, kChunk))) {
    std::fill_n(pixels_.begin(), samples_ + kMargin, 0);
  }

  [[nodiscard]] Extent size() const { return size_; }
  [[nodiscard]] Extent image() const { return image_; }
  [[nodiscard]] int top_level() const { return top_level_; }

  lucas_kanade::Structure remember(Side side, int level, const Placement& at) {
    load(side, level, at.x - 1, at.y - 1, size_.height + 3);
    interpolate_grey(&pixels_[stride_ + 1], at, samples_, grey_.data());
    sample_derivative(level, at, 1, stride_, along_x_);
    sample_derivative(level, at, stride_, 1, along_y_);
    lucas_kanade::Structure sums{};
    for (int first = 0; first < samples_; first += kChunk) {
      sums.xx += dot(&along_x_[first], &along_x_[first]);
      sums.xy += dot(&along_x_[first], &along_y_[first]);
      sums.yy += dot(&along_y_[first], &along_y_[first]);
    }
    loaded_.reset();
    return sums;
  }

  lucas_kanade::Mismatch compare(Side side, int level, const Placement& at) {
    if (loaded_ != std::pair{at.x, at.y}) load(side, level, at.x, at.y, size_.height + 1);
    loaded_ = {at.x, at.y};
    lucas_kanade::Mismatch sums{};
    for (int first = 0; first < samples_; first += kChunk) {
      std::array<std::int16_t, kChunk> differences;
      interpolate_grey(&pixels_[first], at, kChunk, differences.data());
      for (int i = 0; i < kChunk; ++i) differences[i] = static_cast<std::int16_t>(differences[i] - grey_[first + i]);
      sums.x += dot(differences.data(), &along_x_[first]);
      sums.y += dot(differences.data(), &along_y_[first]);
    }
    return sums;
  }

 private:
  /// This many products of a grey difference and a derivative fit in 32 bits.
  static constexpr int kChunk = 64;
  static constexpr int kMargin = 4 * (kMaxFlowWindow + 3);
  using Plane = std::array<std::int16_t, round_up((kMaxFlowWindow + 3) * kMaxFlowWindow, kChunk) + kMargin>;

  [[nodiscard]] int integer(std::string_view constant) const { return static_cast<int>(call_.constant(constant)); }

  static std::int32_t dot(const std::int16_t* a, const std::int16_t* b) {
    std::int32_t sum = 0;
#pragma GCC unroll 1  // Unrolled first, it would not be vectorised.
    for (int i = 0; i < kChunk; ++i) sum += a[i] * b[i];
    return sum;
  }

  void load(Side side, int level, int x, int y, int rows) {
    const HostRows source = call_.tensor<const std::uint8_t>(side == Side::before ? "before" : "after", level);
    const Extent extent = image_.at_level(level);
    for (int row = 0; row < rows; ++row) {
      const std::uint8_t* from = source[lucas_kanade::mirrored(y + row, extent.height)];
      const int first = row * stride_;
      if (x >= 0 && x + stride_ <= extent.width) {
        std::copy_n(from + x, stride_, &pixels_[first]);
        continue;
      }
      for (int i = 0; i < stride_; ++i) pixels_[first + i] = from[lucas_kanade::mirrored(x + i, extent.width)];
    }
  }

  /// With the weights split at their sixth bit, both sums fit in 16 bits, which doubles the lanes.
  void interpolate_grey(const std::int16_t* pixels, const Placement& at, int count,
                        std::int16_t* __restrict out) const {
    constexpr int kSplit = 6;
    const auto weighted = [&, below = pixels + stride_](int i, auto part) {
      return static_cast<std::uint16_t>(pixels[i] * part(at.top_left) + pixels[i + 1] * part(at.top_right) +
                                        below[i] * part(at.bottom_left) + below[i + 1] * part(at.bottom_right));
    };
    for (int i = 0; i < count; ++i) {
      const std::uint16_t high = weighted(i, [](int weight) { return weight >> kSplit; });
      const std::uint16_t low = weighted(i, [](int weight) { return weight & ((1 << kSplit) - 1); });
      const auto sum = static_cast<std::uint16_t>(high + (low >> kSplit) + (1 << (kGreyShift - kSplit - 1)));
      out[i] = static_cast<std::int16_t>(sum >> (kGreyShift - kSplit));
    }
  }

  /// Scharr's derivative, which is 0 outside the image. `along` and `across` are steps in `pixels_`.
  void sample_derivative(int level, const Placement& at, int along, int across, Plane& out) {
    const std::int16_t* centre = &pixels_[stride_ + 1];
    const auto difference = [&](int i) { return centre[i + along] - centre[i - along]; };
    for (int i = 0; i <= samples_ + stride_; ++i)
      slopes_[i] =
          static_cast<std::int16_t>(3 * (difference(i - across) + difference(i + across)) + 10 * difference(i));
    const Extent extent = image_.at_level(level);
    keep_only(slopes_, {-at.x, extent.width - 1 - at.x}, {-at.y, extent.height - 1 - at.y});

    const auto term = [&](int i, int weight) { return slopes_[i] * static_cast<std::int16_t>(weight); };
    for (int i = 0; i < samples_; ++i) {
      const int sum = term(i, at.top_left) + term(i + 1, at.top_right) + term(i + stride_, at.bottom_left) +
                      term(i + stride_ + 1, at.bottom_right);
      out[i] = static_cast<std::int16_t>((sum + (1 << (kWeightBits - 1))) >> kWeightBits);
    }
    for (int end = stride_; end <= stride_ * size_.height; end += stride_)
      out[end - 3] = out[end - 2] = out[end - 1] = 0;
    std::fill(out.begin() + std::ptrdiff_t{stride_} * size_.height, out.begin() + samples_, 0);
  }

  void keep_only(Plane& plane, Range columns, Range rows) const {
    if (Range{0, size_.width}.within(columns) && Range{0, size_.height}.within(rows)) return;
    for (std::int64_t y = 0; y <= size_.height; ++y) {
      for (std::int64_t x = 0; x <= size_.width; ++x) {
        if (!Range{x, x}.within(columns) || !Range{y, y}.within(rows)) plane[y * stride_ + x] = 0;
      }
    }
  }

  const PrimitiveCall& call_;
  Extent size_;
  Extent image_;
  int top_level_;
  int stride_;
  int samples_;
  std::optional<std::pair<int, int>> loaded_;
  Plane pixels_;
  Plane slopes_;
  Plane grey_;
  Plane along_x_;
  Plane along_y_;
};

void follow_on_cpu(const PrimitiveCall& call) {
  constexpr std::int64_t kPointsOfTask = 8;
  const HostRows points = call.tensor<const float>("points");
  const HostRows matches = call.tensor<float>("matches");
  const std::int64_t count = std::clamp<std::int64_t>(call.number<std::int32_t>("count"), 0, points.rows());
  const float back_check = call.number("back_check");
  call.for_each(ceil_div(count, kPointsOfTask), [&](std::int64_t task) {
    HostWindow window(call);
    for (std::int64_t row = task * kPointsOfTask; row < std::min(count, (task + 1) * kPointsOfTask); ++row) {
      const auto [at, is_found] = lucas_kanade::follow_and_check(window, {points[row][0], points[row][1]}, back_check);
      std::ranges::copy(std::array{at.x, at.y, is_found ? 1.0F : 0.0F}, matches[row]);
    }
  });
}

}  // namespace

Tensor follow(Stage& stage, const Flow& flow, const Tensor& points, const Tensor& count) {
  constexpr std::int64_t kPixelsOfRun = 4;
  constexpr std::int64_t kMostThreads = 512;
  constexpr std::int64_t kMostBlocks = 8192;
  constexpr std::int64_t kSharedBytesOfThread = 2;
  const std::int64_t runs = ceil_div(flow.window.width, kPixelsOfRun) * flow.window.height;
  const int threads = static_cast<int>(std::min<std::int64_t>(round_up(runs, 32), kMostThreads));
  Tensor matches = stage.add_tensor({Type::f32, {points.shape[0], 3}});
  Primitive primitive{
      .name = "follow",
      .operands = {{"points", points.id}, {"count", count.id}, {"matches", matches.id, Primitive::Use::written}},
      .numbers = {{"back_check", flow.back_check}},
      .constants = {{"kThreads", threads},
                    {"kWindowWidth", flow.window.width},
                    {"kWindowHeight", flow.window.height},
                    {"kWidth", flow.before[0].size().width},
                    {"kHeight", flow.before[0].size().height},
                    {"kTopLevel", std::ssize(flow.before) - 1}},
      .launches = {{"follow_points", threads, std::min(points.shape[0], kMostBlocks), threads * kSharedBytesOfThread}},
      .on_cpu = follow_on_cpu};
  for (const Tensor& level : flow.before)
    primitive.operands.push_back({.name = "before", .tensor = level.id, .is_item = true});
  for (const Tensor& level : flow.after)
    primitive.operands.push_back({.name = "after", .tensor = level.id, .is_item = true});
  stage.add_primitive(std::move(primitive));
  return matches;
}

}  // namespace pipeline_runtime::stages
