// The schedules that keep a patch's neighbours in registers: its own for the rows above and below, and those of the
// next lanes for the columns beside.
#include <map>

#include "platform/cuda/codegen/phase_place.hpp"
#include "runtime/formula/scalar.hpp"
#include "runtime/plan/schedule/candidates.hpp"

namespace pipeline_runtime::cuda {
namespace {

class WarpPixels : public Pixels {
 public:
  /// `own` counts patches.
  WarpPixels(const Subject& its_subject, const Patch& patch, Position own, bool maps_rows)
      : Pixels(its_subject, patch.columns, patch.rows),
        needs_(needs_of(subject.formula.roots())),
        own_(std::move(own)) {
    for (const auto& [source, reach] : subject.sources) {
      if (maps_rows && reach.y > 0 && maps_its_rows(source, subject.program)) mapped_sources_.insert(source);
    }
  }

  [[nodiscard]] Range rows_of(const Value& window) const override {
    return {-needs_.at(window).y, rows - 1 + needs_.at(window).y};
  }

  [[nodiscard]] Position position(int column, int row) const override {
    return {own_[0] * columns + column, own_[1] * rows + row, own_[2], own_[3]};
  }

 protected:
  Value neighbour(const Value& reader, Spot spot) override {
    if (mapped_sources_.contains(reader[0])) return along_row(reader, with_mapped_rows(reader), spot);
    Value value = along_row(reader, reader[0], spot);
    for (const auto& [patch, row] : edge_cases(reader, 1, spot.row)) {
      if (!is_at_hand(reader[0], patch, row)) continue;
      value =
          select(equal(own_[1], patch), row ? along_row(reader, reader[0], {spot.column, *row, spot.width}) : 0, value);
    }
    return value;
  }

  /// Whether a patch with this index may want the row that a border gives it.
  [[nodiscard]] virtual bool is_at_hand(const Value& /*source*/, std::int64_t patch, std::optional<int> /*row*/) const {
    return patch >= 0 && patch * rows < subject.formula.domain[1];
  }

  std::unordered_map<Value, Reach> needs_;
  std::unordered_set<Value> mapped_sources_;

 private:
  /// The few patches for which an offset falls just outside the image, and the offset that the border gives them, if
  /// not a zero. That is never further away than the reader reaches, so edges need selects and no code of their own.
  [[nodiscard]] std::map<std::int64_t, std::optional<int>> edge_cases(const Value& reader, int axis, int offset) const {
    std::map<std::int64_t, std::optional<int>> cases;
    if (reader->border == Border::zero && !reads_zeros(reader)) return cases;
    const std::int64_t extent = subject.formula.domain[axis];
    const std::int64_t span = axis == 0 ? columns : rows;
    const Reach reach = subject.sources.at(reader[0]);
    for (int distance = 1; distance <= (axis == 0 ? reach.x : reach.y); ++distance) {
      for (const std::int64_t outside : {std::int64_t{-distance}, extent - 1 + distance}) {
        const std::int64_t start = outside - offset;
        if (start % span != 0) continue;
        const auto mapped = static_cast<int>(scalar::map_through_border(outside, extent, reader->border) - start);
        cases[start / span] = reads_zeros(reader) ? std::nullopt : std::optional(mapped);
      }
    }
    return cases;
  }

  Value along_row(const Value& reader, const Value& source, Spot spot) {
    using Columns = std::array<std::optional<int>, 2>;
    const Columns usual = {spot.column, spot.column + 1};
    std::map<std::int64_t, Columns> cases;
    for (int half = 0; half < (spot.width == Width::two ? 2 : 1); ++half) {
      for (const auto& [patch, column] : edge_cases(reader, 0, spot.column + half)) {
        if (patch >= 0 && patch * columns < subject.formula.domain[0])
          cases.try_emplace(patch, usual).first->second[half] = column;
      }
    }
    const auto read = [&](const Columns& wanted) {
      const auto one = [&](int half) {
        return wanted[half] ? beside(source, {*wanted[half], spot.row, spot.width}) : 0;
      };
      return spot.width == Width::two ? pairs::join(one(0), one(1)) : one(0);
    };
    Value value = read(usual);
    for (const auto& [patch, wanted] : cases) value = select(equal(own_[0], patch), read(wanted), value);
    return value;
  }

  /// One pixel at any column, which may be another lane's. The width says whether it travels in a pair.
  Value beside(const Value& source, Spot spot) {
    const auto lanes = static_cast<int>(scalar::floor_divide<std::int64_t>(spot.column, columns));
    const int column = spot.column - lanes * columns;
    Value there = spot.width == Width::one
                      ? confined(source, {column, spot.row})
                      : pairs::half(at(source, {column & ~1, spot.row, Width::two}), column & 1, source->range);
    if ((source->varies & kVariesWithX) == 0) return there;
    if (lanes == 0 || spot.width == Width::one) return shuffled(there, lanes);
    return pairs::half(shuffled(at(source, {column & ~1, spot.row, Width::two}), lanes), column & 1, source->range);
  }

  Position own_;
};

class StripPixels final : public WarpPixels {
 public:
  StripPixels(const Subject& its_subject, const Patch& patch, Position own)
      : WarpPixels(its_subject, patch, std::move(own), true), planned_(rings_of(subject.formula)) {
    for (const auto& [source, ring] : planned_) {
      if (!mapped_sources_.contains(source)) rings_.emplace(source, ring);
    }
  }

  [[nodiscard]] Range rows_of(const Value& window) const override {
    return {needs_.at(window).y, rows - 1 + needs_.at(window).y};
  }

  /// Each kept row is, a patch later, the one that lay a patch further down.
  std::vector<Carry> carries() {
    std::vector<Carry> all;
    while (all.size() < kept_.size()) {
      const auto [value, spot] = kept_[all.size()];
      const Value least = value->real ? Value(0.0F) : value->range.low;
      all.push_back({spot.width == Width::two ? pairs::both(least) : least, confined(value, spot.moved(0, rows))});
    }
    return all;
  }

 private:
  Value neighbour(const Value& reader, Spot spot) override {
    if (mapped_sources_.contains(reader[0])) rings_.emplace(with_mapped_rows(reader), planned_.at(reader[0]));
    return WarpPixels::neighbour(reader, spot);
  }

  [[nodiscard]] bool is_at_hand(const Value& source, std::int64_t /*patch*/, std::optional<int> row) const override {
    const Ring& ring = planned_.at(source);
    return !row || (*row >= ring.oldest && *row < ring.lead + rows);
  }

  std::optional<Value> recall(const Value& value, Spot spot) override {
    const auto ring = rings_.find(value);
    if (ring == rings_.end() || spot.row >= ring->second.lead || (value->varies & kVariesWithY) == 0)
      return std::nullopt;
    if (spot.width == Width::one && subject.pairing.fits(value) && (value->varies & kVariesWithX) != 0)
      return pairs::half(at(value, {spot.column & ~1, spot.row, Width::two}), spot.column & 1, value->range);
    kept_.emplace_back(value, spot);
    return make(Op::native, {},
                {.number = static_cast<std::int64_t>(Opcode::carried),
                 .dx = static_cast<int>(kept_.size() - 1),
                 .is_real = value->real,
                 .bounds = spot.width == Width::two ? range_of(Type::i32) : value->range});
  }

  std::unordered_map<Value, Ring> planned_;
  std::unordered_map<Value, Ring> rings_;  ///< A source whose rows are mapped is kept as it is mapped.
  std::vector<std::pair<Value, Spot>> kept_;
};

/// A streamed patch whose rows lie in a tile's layers.
class LayeredPixels final : public WarpPixels {
 public:
  LayeredPixels(const Subject& its_subject, const Tile::Phase& shape, const PhasePlace& place)
      : WarpPixels(its_subject, {shape.columns, shape.rows}, place.patch(), true), place_(place) {}

 private:
  Value neighbour(const Value& reader, Spot spot) override {
    if (const std::optional<std::size_t> layer = place_.find_layer(reader[0], reader->border))
      layers_.emplace(with_mapped_rows(reader), *layer);
    return WarpPixels::neighbour(reader, spot);
  }

  std::optional<Value> recall(const Value& value, Spot spot) override {
    const auto layer = layers_.find(value);
    return layer == layers_.end() ? std::nullopt : std::optional(place_.read(layer->second, spot));
  }

  const PhasePlace& place_;
  std::unordered_map<Value, std::size_t> layers_;  ///< By their sources, as those are mapped.
};

}  // namespace

Unrolled unroll_shuffling_phase(const Subject& subject, const Tile::Phase& shape, const PhasePlace& place) {
  LayeredPixels pixels(subject, shape, place);
  return {unroll_results(pixels, coordinate(PlaceAxis::is_owned, {0, 1}), true)};
}

Unrolled unroll_patch(const Subject& subject, const Patch& patch) {
  WarpPixels pixels(subject, patch, position_in(patch.patches(subject.formula.domain)), patch.is_streamed);
  return {unroll_results(pixels, coordinate(PlaceAxis::is_owned, {0, 1}), patch.lanes_x == kWarpSize)};
}

Unrolled unroll_slide(const Subject& subject, const Slide& slide) {
  const Domain patches = slide.patch.patches(subject.formula.domain);
  Position own = position_in(patches);
  const Value first = own[1];
  const Value step = coordinate(PlaceAxis::step, {-slide.warm_up, patches[1] - 1});
  const std::int64_t last_inner = (subject.formula.domain[1] - subject.halo.y) / slide.patch.rows - 1;
  own[1] = slide.has_inner_version ? expect(step, {ceil_div(subject.halo.y, slide.patch.rows), last_inner}) : step;
  StripPixels pixels(subject, slide.patch, own);
  Unrolled unrolled{unroll_results(pixels, coordinate(PlaceAxis::is_owned, {0, 1}) && step >= first, true)};
  unrolled.carries = pixels.carries();
  return unrolled;
}

}  // namespace pipeline_runtime::cuda
