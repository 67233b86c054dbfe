#include "stages/primitives/semi_global.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdlib>

#include "stages/primitives/vectorised.hpp"

namespace pipeline_runtime::stages {
namespace {

/// A right pixel keeps the greatest bid for it: this, less `sum * 256 + disparity`.
constexpr std::int32_t kTopBid = INT32_MAX;

/// The CPU keeps a cell for each pixel and disparity: the cost above these bits, and in them what all paths carried.
/// A pixel's cells go from the highest disparity down, as the right pixels do, since loops that run backwards do not
/// vectorise.
using Cell = std::uint16_t;
constexpr int kCarriedBits = 11;
static_assert(8 * kMaxPenalty < 1 << kCarriedBits);

/// With shifts, which vectorise on every compiler. It takes up to 31 bits.
Cell differing_bits(std::uint32_t a, std::uint32_t b) {
  std::uint32_t bits = a ^ b;
  bits -= bits >> 1 & 0x5555'5555;
  bits = (bits & 0x3333'3333) + (bits >> 2 & 0x3333'3333);
  auto nibbles = static_cast<Cell>(bits + (bits >> 16));
  nibbles = (nibbles & 0x0F0F) + (nibbles >> 4 & 0x0F0F);
  return static_cast<Cell>(nibbles * 0x0101) >> 8;
}

template <int kDisparities>
class Matcher {
 public:
  explicit Matcher(const PrimitiveCall& call)
      : call_(call),
        left_(call.tensor<const std::uint32_t>("left")),
        right_(call.tensor<const std::uint32_t>("right")),
        cells_(call.tensor<Cell>("cells")),
        disparity_(call.tensor<float>("disparity")),
        bids_(call.tensor<std::int32_t>("bids")),
        paths_(static_cast<std::int16_t>(call.constant("kPaths"))),
        p1_(static_cast<std::int16_t>(call.number<std::int32_t>("p1"))),
        p2_(static_cast<std::int16_t>(call.number<std::int32_t>("p2"))),
        uniqueness_(call.number("uniqueness")) {}

  void run() const {
    for_each_vectorised(call_, height_, [&](std::int64_t y) { walk_row(y); });
    const int steepest = paths_ == 8 ? 1 : 0;
    for (int slope = -steepest; slope <= steepest; ++slope) {
      const std::int64_t lines = width_ + std::abs(slope) * (height_ - 1);
      const std::int64_t first = slope > 0 ? 1 - height_ : 0;
      for_each_vectorised(call_, ceil_div(lines, kStrip),
                          [&](std::int64_t strip) { walk_strip(first + strip * kStrip, slope); });
    }
    for_each_vectorised(call_, height_, [&](std::int64_t y) {
      for (std::int64_t x = 0; x < width_; ++x) choose(y, x);
    });
  }

 private:
  /// Lines that one thread walks side by side.
  static constexpr int kStrip = 32;
  static constexpr int kHighest = kDisparities - 1;
  static constexpr std::int16_t kNever = 0x3FFF;

  struct Path {
    Path() { costs.front() = costs.back() = kNever; }

    std::array<std::int16_t, kDisparities + 2> costs{};  ///< Of the last pixel, between two that never win.
    std::int16_t least = 0;
  };

  [[nodiscard]] Cell* cells_of(std::int64_t y, std::int64_t x) const { return cells_[y * width_ + x]; }

  /// How many of a pixel's first cells have no right pixel.
  static int outside(std::int64_t x) { return static_cast<int>(std::max<std::int64_t>(kHighest - x, 0)); }

  void write_costs(std::int64_t y, std::int64_t x) const {
    Cell* cells = cells_of(y, x);
    const std::uint32_t own = left_[y][x];
    const std::uint32_t* right = right_[y];
    std::fill_n(cells, outside(x), differing_bits(own, 0) << kCarriedBits);
    for (int i = outside(x); i < kDisparities; ++i)
      cells[i] = differing_bits(own, right[x - kHighest + i]) << kCarriedBits;
  }

  void step(Path& path, Cell* cells) const {
    using Short = std::int16_t;
    const Short p1 = p1_;
    const Short p2 = p2_;
    const Short least_before = path.least;
    const auto& before = path.costs;
    std::array<Short, kDisparities> costs;
    Short least = kNever;
    for (int i = 0; i < kDisparities; ++i) {
      const auto stepped = static_cast<Short>(std::min(before[i], before[i + 2]) + p1);
      const Short carried = std::min(static_cast<Short>(std::min(before[i + 1], stepped) - least_before), p2);
      costs[i] = static_cast<Short>(carried + (cells[i] >> kCarriedBits));
      cells[i] += carried;
      least = std::min(least, costs[i]);
    }
    std::ranges::copy(costs, path.costs.begin() + 1);
    path.least = least;
  }

  void walk_row(std::int64_t y) const {
    Path rightwards;
    for (std::int64_t x = 0; x < width_; ++x) {
      write_costs(y, x);
      step(rightwards, cells_of(y, x));
    }
    Path leftwards;
    for (std::int64_t x = width_ - 1; x >= 0; --x) step(leftwards, cells_of(y, x));
  }

  /// Down and then up the lines `x = first + line + slope * y`.
  void walk_strip(std::int64_t first, int slope) const {
    const std::int64_t entry = slope > 0 ? 1 - kStrip - first : slope < 0 ? first - width_ + 1 : 0;
    const std::int64_t exit = slope > 0 ? width_ - first : slope < 0 ? first + kStrip : height_;
    const std::int64_t top = std::max<std::int64_t>(entry, 0);
    const std::int64_t rows = std::min(exit, height_) - top;
    for (const bool descends : {true, false}) {
      std::array<Path, kStrip> paths;
      for (std::int64_t row = 0; row < rows; ++row) {
        const std::int64_t y = top + (descends ? row : rows - 1 - row);
        const std::int64_t start = first + slope * y;
        for (std::int64_t x = std::max<std::int64_t>(start, 0); x < std::min(start + kStrip, width_); ++x)
          step(paths[x - start], cells_of(y, x));
      }
    }
  }

  void choose(std::int64_t y, std::int64_t x) const {
    const Cell* cells = cells_of(y, x);
    std::array<std::int16_t, kDisparities> sums;
    for (int i = 0; i < kDisparities; ++i)
      sums[i] = static_cast<std::int16_t>(cells[i] % (1 << kCarriedBits) + paths_ * (cells[i] >> kCarriedBits));
    const auto key_at = [&](int i) { return sums[i] * 256 + kHighest - i; };

    std::int32_t* bids = bids_[y];
    for (int i = outside(x); i < kDisparities; ++i)
      bids[x - kHighest + i] = std::max(bids[x - kHighest + i], kTopBid - key_at(i));

    std::int32_t key = INT32_MAX;
    for (int i = 0; i < kDisparities; ++i) key = std::min(key, key_at(i));
    const int winner = key % 256;
    const int least = key / 256;
    const int won = kHighest - winner;
    std::int16_t rival = kNever;
    for (std::int16_t i = 0; i < std::int16_t{kDisparities}; ++i) {
      const std::int16_t barred = static_cast<Cell>(i - won + 1) <= 2 ? kNever : 0;
      rival = std::min(rival, std::max(sums[i], barred));
    }

    float fraction = 0;
    if (winner > 0 && winner < kHighest) {
      const int below = sums[won + 1];
      const int above = sums[won - 1];
      fraction = static_cast<float>(below - above) / static_cast<float>(2 * (std::max(below, above) - least));
    }
    const bool is_ambiguous = static_cast<float>(least) > uniqueness_ * static_cast<float>(rival);
    disparity_[y][x] = is_ambiguous ? -1 : static_cast<float>(winner) + fraction;
  }

  const PrimitiveCall& call_;
  HostRows<const std::uint32_t> left_;
  HostRows<const std::uint32_t> right_;
  HostRows<Cell> cells_;
  HostRows<float> disparity_;
  HostRows<std::int32_t> bids_;
  std::int64_t height_ = left_.rows();
  std::int64_t width_ = left_.columns();
  std::int16_t paths_;
  std::int16_t p1_;
  std::int16_t p2_;
  float uniqueness_;
};

void match_on_cpu(const PrimitiveCall& call) {
  const std::int64_t disparities = call.constant("kDisparities");
  if (disparities == 64) Matcher<64>(call).run();
  if (disparities == 128) Matcher<128>(call).run();
  if (disparities == 256) Matcher<256>(call).run();
}

/// Writes each left pixel's `disparity`, or -1 where it is ambiguous, and each right pixel's `bids`.
Primitive matching_primitive(Stage& stage, const Tensor& left, const Tensor& right, const Matching& matching,
                             const Tensor& disparity, const Tensor& bids) {
  using enum Primitive::Use;
  using enum Primitive::Needed;
  constexpr std::int64_t kLanes = 32;
  constexpr std::int64_t kWarps = 4;
  constexpr std::int64_t kRun = 4;
  const auto [width, height] = left.size();
  const std::int64_t disparities = matching.disparities;
  const std::int64_t volumes = matching.paths - 2;
  if (width * height * disparities * volumes / 4 > kMaxElements) {
    stage.fail(
        fmt::format("{}x{} with {} disparities and {} paths needs 8 GiB or more; resize the pair, or use fewer of them",
                    width, height, disparities, matching.paths));
  }
  // In words, since a large image's bytes are more than a tensor may have elements.
  const auto scratch = [&](std::int64_t rows, std::int64_t bytes) {
    return stage.add_tensor({Type::i32, {rows, bytes / 4}}).id;
  };
  const std::int64_t segments = ceil_div(width, kLanes);
  const std::int64_t diagonal_walks = matching.paths == 8 ? 4 * ceil_div(width + height - 1, kRun) : 0;
  const std::int64_t walks = diagonal_walks + 2 * ceil_div(width, kRun) + 2 * height;
  return {.name = "semi_global",
          .operands = {{"left", left.id},
                       {"right", right.id},
                       {"disparity", disparity.id, written},
                       {"bids", bids.id, cleared},
                       {"volumes", scratch(volumes * height, width * disparities), written, on_gpu},
                       {"checkpoints", scratch(2 * height, segments * disparities), written, on_gpu},
                       {"cells", scratch(height * width, 2 * disparities), written, on_cpu}},
          .numbers = {{"p1", matching.p1}, {"p2", matching.p2}, {"uniqueness", matching.uniqueness}},
          .constants = {{"kWidth", width},
                        {"kHeight", height},
                        {"kDisparities", disparities},
                        {"kPaths", matching.paths},
                        {"kWarps", kWarps},
                        {"kTopBid", kTopBid}},
          .launches = {{"walk_paths", kWarps * kLanes, ceil_div(walks, kWarps)},
                       {"choose_winners", kLanes, height * segments, kLanes * (2 * disparities + 16)}},
          .on_cpu = match_on_cpu};
}

}  // namespace

Definition match_semi_globally(Stage& stage, const Tensor& left, const Tensor& right, const Matching& matching) {
  const Tensor disparity = stage.add_tensor({Type::f32, left.shape});
  const Tensor bids = stage.add_tensor({Type::i32, left.shape});
  stage.add_primitive(matching_primitive(stage, left, right, matching, disparity, bids));
  return [=](const Index& at) {
    // The fraction lies above -0.5, and reaches 0.5.
    const Value winner = -cast(floor(0.5F - disparity(at)), Type::i16);
    const Value seen_at = at[1] - winner;
    const Value from_right = 255 - bids({at[0], seen_at}) % 256;
    return select(winner >= 0 && seen_at >= 0 && abs(from_right - winner) <= 1, disparity(at), kNaN);
  };
}

}  // namespace pipeline_runtime::stages
