// Which pixels a kept point takes from later ones. Both back ends compile this text.
#pragma once

namespace spacing {

struct Spot {
  float x;
  float y;
};

/// The pixels from `first` to `last`, which are none if that is less.
struct Span {
  int first;
  int last;
};

/// An image's pixels have a bit each, which says that a kept point is too near. After them, each cell has a count.
struct Spacing {
  int width;
  int height;
  int cells_x;
  int cells_y;
  int reach;  ///< The distance, rounded up to whole pixels.
  float squared_distance;

  [[nodiscard]] DEVICE int words_in_row() const { return (width + 31) / 32; }
  [[nodiscard]] DEVICE int word_of(int x, int y) const { return y * words_in_row() + (x >> 5); }
  [[nodiscard]] DEVICE int count_of_cell(int x, int y) const {
    const auto part = [](long long at, int parts, int extent) { return static_cast<int>(at * parts / extent); };
    return height * words_in_row() + part(y, cells_y, height) * cells_x + part(x, cells_x, width);
  }
  [[nodiscard]] DEVICE int count_of_cell(Spot spot) const {
    const auto nearest = [](float at, int extent) { return clipped(static_cast<int>(floorf(at + 0.5F)), extent); };
    return count_of_cell(nearest(spot.x, width), nearest(spot.y, height));
  }

  [[nodiscard]] DEVICE bool are_near(Spot a, Spot b) const {
    return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) < squared_distance;
  }

  [[nodiscard]] DEVICE Span rows_near(Spot spot) const {
    const int row = static_cast<int>(floorf(spot.y));
    return {clipped(row + 1 - reach, height), clipped(row + reach, height)};
  }

  /// By bisection, since a square root could round the other way than `are_near` does.
  [[nodiscard]] DEVICE Span columns_near(Spot spot, int y) const {
    const auto is_near = [&](int x) { return are_near({static_cast<float>(x), static_cast<float>(y)}, spot); };
    const int column = static_cast<int>(floorf(spot.x));
    Span span{column + 1, column};
    int step = 1;
    while (step <= reach / 2) step *= 2;
    for (; step > 0; step /= 2) {
      span.first -= is_near(span.first - step) ? step : 0;
      span.last += is_near(span.last + step) ? step : 0;
    }
    return {span.first < 0 ? 0 : span.first, span.last < width ? span.last : width - 1};
  }

  /// Calls `set(word, bits)` for the pixels of a row that are near to a spot.
  template <class Set>
  DEVICE void take_row(Spot spot, int y, Set set) const {
    const Span span = columns_near(spot, y);
    for (int x = span.first; x <= span.last; x = (x | 31) + 1) {
      const int last = span.last < (x | 31) ? span.last : x | 31;
      set(word_of(x, y), ~0U >> (31 - (last - x)) << (x & 31));
    }
  }

  static DEVICE int clipped(int at, int extent) { return at < 0 ? 0 : at < extent ? at : extent - 1; }
};

}  // namespace spacing
