#include <fmt/core.h>

#include <algorithm>

#include "stages/scatter/counting.hpp"
#include "stages/stencil/window.hpp"

namespace pipeline_runtime::stages {
namespace {

constexpr std::int64_t kLevels = 256;
constexpr std::int64_t kLevelsInStep = 8;
constexpr std::int64_t kMaxTilesASide = 256;

const Tensor& byte_image(const Stage& stage) {
  const Tensor& in = stage.image();
  stage.require_blendable();
  if (in.type != Type::u8)
    stage.fail(fmt::format("{} reads u8, and {} is {}; scale it with 'type: u8' first", stage.op(), quote(in.name),
                           in.describe()));
  return in;
}

/// Combines `term(count, its level)` over a row of counts. A step takes a few, which one load brings.
Value over_levels(Op op, const Tensor& counts, const Value& row,
                  const std::function<Value(const Value&, const Value&)>& term) {
  return fold(op, kLevels / kLevelsInStep, [&](const Value& step) {
    std::vector<Value> terms;
    for (std::int64_t i = 0; i < kLevelsInStep; ++i) {
      const Value level = step * kLevelsInStep + i;
      terms.push_back(term(counts({row, level}), level));
    }
    return terms;
  });
}

/// For a table's entry [row, level].
Value sum_over_levels(const Tensor& counts, const Index& at,
                      const std::function<Value(const Value&, const Value&)>& term) {
  return min(over_levels(Op::fold_sum, counts, at[0], term), kMaxElements);
}

Tensor equalize(Stage& stage) {
  const Tensor& in = byte_image(stage);
  const Shape rows = {in.channels(), kLevels};
  const Tensor counts = stage.accumulate({Type::u32, rows}, Combine::add, in.shape, [&](const Index& at) {
    return Contribution{{channel_at(in, at), in(at)}};
  });
  const Tensor table = stage.define({Type::u8, rows}, [&](const Index& at) {
    const Value darkest = over_levels(Op::fold_min, counts, at[0], [](const Value& count, const Value& level) {
      return select(count > 0, level, kLevels - 1);
    });
    const Value at_darkest = counts({at[0], darkest});
    const Value up_to_here = sum_over_levels(
        counts, at, [&](const Value& count, const Value& level) { return select(level <= at[1], count, 0); });
    const Value brighter = in.shape[0] * in.shape[1] - at_darkest;
    return select(brighter > 0, (up_to_here - at_darkest) * (255.0F / brighter), darkest);
  });
  return stage.result(in.recomputed(in.type), [&](const Index& at) { return table({channel_at(in, at), in(at)}); });
}

/// The most that a level may count in a tile.
Value count_limit(Stage& stage, std::int64_t area) {
  if (stage.source_of("clip") != nullptr) {
    const Value clip = stage.live_number("clip") * (static_cast<double>(area) / kLevels);
    return select(clip > 0, clamp(cast(floor(clip), Type::i32), 1, area), area);
  }
  const double clip = stage["clip"].number() * static_cast<double>(area) / kLevels;
  return stage.live(clip > 0 ? static_cast<std::int64_t>(std::clamp(clip, 1.0, static_cast<double>(area))) : area,
                    {1, area});
}

/// Each tile's table: its counts are clipped, what is clipped off is spread over all levels, and the sum is scaled.
Tensor clipped_tables(Stage& stage, const Tensor& counts, std::int64_t area) {
  const Value limit = count_limit(stage, area);
  return stage.define({Type::u8, counts.shape}, [&](const Index& at) {
    const Value excess =
        max(area - sum_over_levels(counts, at, [&](const Value& count, const Value&) { return min(count, limit); }), 0);
    const Value kept = sum_over_levels(counts, at, [&](const Value& count, const Value& level) {
      return select(level <= at[1], min(count, limit), 0);
    });
    const Value leftover = excess % kLevels;
    const Value spread = excess / kLevels * (at[1] + 1) + min(leftover, at[1] / (kLevels / leftover) + 1);
    return (kept + spread) * (255.0F / static_cast<float>(area));
  });
}

/// Of a table with a row for each channel and each place in a grid.
Value row_in_grid(const Value& channel, const Value& x, const Value& y, Size grid) {
  return (channel * grid.height + y) * grid.width + x;
}

/// Along one axis, the span between two tiles' centres that a position lies in. The first and the last are open.
struct Cell {
  Cell(const Value& position, std::int64_t side, std::int64_t tiles) {
    const Value among_tiles = position * (1.0F / static_cast<float>(side)) - 0.5F;
    const Value before = clamp(cast(floor(among_tiles), Type::i32), -1, tiles - 1);
    index = before + 1;
    share = among_tiles - before;
  }

  [[nodiscard]] Value blend(const Value& before, const Value& after) const {
    return before * (1.0F - share) + after * share;
  }

  Value index;
  Value share;
};

Tensor clahe(Stage& stage) {
  const Tensor& in = byte_image(stage);
  const Size tiles = stage["tiles"].size();
  // Unless both sides divide, OpenCV mirrors more onto both.
  const std::int64_t extra = in.shape[1] % tiles.width == 0 && in.shape[0] % tiles.height == 0 ? 0 : 1;
  const Size tile = {in.shape[1] / tiles.width + extra, in.shape[0] / tiles.height + extra};
  Shape padded = in.shape;
  padded[0] = tile.height * tiles.height;
  padded[1] = tile.width * tiles.width;

  const Window window(in, Border::mirror);
  const Tensor counts = stage.accumulate(
      {Type::u32, {in.channels() * tiles.height * tiles.width, kLevels}}, Combine::add, padded, [&](const Index& at) {
        return Contribution{
            {row_in_grid(channel_at(in, at), at[1] / tile.width, at[0] / tile.height, tiles), window.at(at, 0, 0)}};
      });
  const Tensor tables = clipped_tables(stage, counts, tile.width * tile.height);

  // A pixel blends the tables of the four tiles whose centres surround it. Side by side, their entries are one load.
  const Size cells = {tiles.width + 1, tiles.height + 1};
  const Shape by_cell = {in.channels() * cells.height * cells.width, kLevels, 4};
  const Tensor corners = stage.define({Type::u8, by_cell}, [&](const Index& at) {
    const Value x = clamp(at[0] % cells.width + at[2] % 2 - 1, 0, tiles.width - 1);
    const Value y = clamp(at[0] / cells.width % cells.height + at[2] / 2 - 1, 0, tiles.height - 1);
    return tables({row_in_grid(at[0] / (cells.width * cells.height), x, y, tiles), at[1]});
  });

  return stage.result(in.recomputed(in.type), [&](const Index& at) {
    const Cell x(at[1], tile.width, tiles.width);
    const Cell y(at[0], tile.height, tiles.height);
    const auto corner = [&](int which) {
      return corners({row_in_grid(channel_at(in, at), x.index, y.index, cells), in(at), which});
    };
    return y.blend(x.blend(corner(0), corner(1)), x.blend(corner(2), corner(3)));
  });
}

}  // namespace

void declare_equalize(Registry& registry) {
  registry.push_back({.op = "equalize",
                      .help = "`equalizeHist` on each channel of a u8 image.",
                      .example = "in: gray",
                      .lower = equalize});
  registry.push_back(
      {.op = "clahe",
       .help = "`createCLAHE` on each channel of a u8 image.",
       .example = "in: gray, clip: 2",
       .parameters =
           {parameter::number("clip", "the limit on contrast; 0 for none").otherwise("40").within(0, 1e9).live(),
            parameter::size("tiles", "how many tiles across and down").otherwise("8x8").within(1, kMaxTilesASide)},
       .lower = clahe});
}

}  // namespace pipeline_runtime::stages
