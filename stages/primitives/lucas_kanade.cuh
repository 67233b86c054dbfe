// Bouguet's pyramidal Lucas-Kanade method for one point, with the fixed-point formats and the stopping rules of
// `calcOpticalFlowPyrLK`. Both back ends compile this text, and each brings a Window that takes the sums over its
// pixels. Those sums are exact, so their order does not matter.
#pragma once

namespace lucas_kanade {

constexpr int kWeightBits = 14;
/// A grey value is interpolated to 1/32, which is also the unit of Scharr's derivative.
constexpr int kGreyShift = kWeightBits - 5;
constexpr float kSumUnit = 0x1p-20F;
constexpr int kMostSteps = 30;
constexpr float kLeastStep = 0.01F;
constexpr float kLeastEigenvalue = 1e-4F;  ///< For each pixel of the window.
constexpr float kLeastDeterminant = 0x1p-23F;

enum class Side : bool { before, after };

struct Point {
  float x;
  float y;
};

struct Extent {
  int width;
  int height;

  [[nodiscard]] DEVICE Extent at_level(int level) const {
    return {((width - 1) >> level) + 1, ((height - 1) >> level) + 1};
  }
};

/// The pixel at a window's top left, and the weights of the four pixels around each of its samples.
struct Placement {
  int x;
  int y;
  int top_left;
  int top_right;
  int bottom_left;
  int bottom_right;
};

/// The products of the derivatives, summed over the window.
struct Structure {
  long long xx;
  long long xy;
  long long yy;
};

/// The difference in grey times each derivative, summed over the window.
struct Mismatch {
  long long x;
  long long y;
};

struct Match {
  Point at;
  bool is_found;
};

DEVICE int mirrored(int index, int extent) {
  const int period = extent > 1 ? 2 * (extent - 1) : 1;
  do {
    index = index < 0 ? -index : index;
    index = index < extent ? index : period - index;
  } while (index < 0);
  return index;
}

DEVICE Placement place(Point corner) {
  constexpr int kOne = 1 << kWeightBits;
  const auto weight = [](float a, float b) { return static_cast<int>(rintf(a * b * kOne)); };
  const Point pixel{floorf(corner.x), floorf(corner.y)};
  const Point part{corner.x - pixel.x, corner.y - pixel.y};
  Placement at{static_cast<int>(pixel.x),  static_cast<int>(pixel.y),  weight(1 - part.x, 1 - part.y),
               weight(part.x, 1 - part.y), weight(1 - part.x, part.y), 0};
  const int rest = kOne - at.top_left - at.top_right - at.bottom_left;
  at.bottom_right = rest < 0 ? 0 : rest;
  return at;
}

/// Moves `guess` to where the other side's image looks as this side's does around `start`. False if the window has too
/// little texture, or leaves the image.
template <class Window>
DEVICE bool refine(Window& window, Side side, int level, Point start, Point& guess) {
  const Extent size = window.size();
  const Extent image = window.image().at_level(level);
  const Point half{static_cast<float>(size.width - 1) / 2, static_cast<float>(size.height - 1) / 2};
  const auto corner_of = [&](Point centre) { return Point{centre.x - half.x, centre.y - half.y}; };
  const auto touches_image = [&](Point corner) {  // NaN does not.
    return corner.x >= static_cast<float>(-size.width) && corner.x < static_cast<float>(image.width) &&
           corner.y >= static_cast<float>(-size.height) && corner.y < static_cast<float>(image.height);
  };
  const auto real = [](long long sum) { return static_cast<float>(sum) * kSumUnit; };

  if (!touches_image(corner_of(start))) return false;
  const Structure structure = window.remember(side, level, place(corner_of(start)));
  const float xx = real(structure.xx);
  const float xy = real(structure.xy);
  const float yy = real(structure.yy);
  const float determinant = xx * yy - xy * xy;
  const float twice_eigenvalue = xx + yy - sqrtf((xx - yy) * (xx - yy) + 4 * xy * xy);
  if (twice_eigenvalue < 2 * kLeastEigenvalue * static_cast<float>(size.width * size.height) ||
      determinant < kLeastDeterminant) {
    return false;
  }

  const float scale = 1 / determinant;
  Point corner = corner_of(guess);
  Point last{0, 0};
  for (int steps = 0; steps < kMostSteps; ++steps) {
    if (!touches_image(corner)) return false;
    const Mismatch mismatch = window.compare(side == Side::before ? Side::after : Side::before, level, place(corner));
    const Point step{(xy * real(mismatch.y) - yy * real(mismatch.x)) * scale,
                     (xy * real(mismatch.x) - xx * real(mismatch.y)) * scale};
    corner = {corner.x + step.x, corner.y + step.y};
    guess = {corner.x + half.x, corner.y + half.y};
    if (step.x * step.x + step.y * step.y <= kLeastStep * kLeastStep) break;
    if (steps > 0 && fabsf(step.x + last.x) < kLeastStep && fabsf(step.y + last.y) < kLeastStep) {
      guess = {guess.x - step.x / 2, guess.y - step.y / 2};  // It swings to and fro, so the answer lies between.
      break;
    }
    last = step;
  }
  return true;
}

/// Where a point of one side's image lies in the other's.
template <class Window>
DEVICE Match follow(Window& window, Side side, Point point) {
  const auto at_level = [&](int level) {
    const float scale = 1 / static_cast<float>(1 << level);
    return Point{point.x * scale, point.y * scale};
  };
  Point guess = at_level(window.top_level());
  for (int level = window.top_level();; --level) {
    const bool is_found = refine(window, side, level, at_level(level), guess);
    if (level == 0) {
      return {guess, is_found && guess.x >= -0.5F && guess.x <= static_cast<float>(window.image().width) - 0.5F &&
                         guess.y >= -0.5F && guess.y <= static_cast<float>(window.image().height) - 0.5F};
    }
    guess = {guess.x * 2, guess.y * 2};
  }
}

/// From before to after. Unless `tolerance` is infinite, the way back must also end that near to the point.
template <class Window>
DEVICE Match follow_and_check(Window& window, Point point, float tolerance) {
  constexpr float kLargestFloat = 0x1.fffffep127F;
  const Match there = follow(window, Side::before, point);
  if (!there.is_found || tolerance > kLargestFloat) return there;
  const Match back = follow(window, Side::after, there.at);
  const Point off{back.at.x - point.x, back.at.y - point.y};
  return {there.at, back.is_found && off.x * off.x + off.y * off.y <= tolerance * tolerance};
}

}  // namespace lucas_kanade
