#include "stages/gather/sampling.hpp"

#include "runtime/tensor/array.hpp"

namespace pipeline_runtime::stages {
namespace {

/// A pixel this far from the last can be loaded with its neighbours, a word at a time, with no test for the row's end.
constexpr std::int64_t kUsualMargin = 4;

/// A coordinate's pixel and how far it is towards the next. NaN and all that is far away end up just outside.
struct Between {
  Between(const Value& coordinate, std::int64_t extent, bool is_nearest) {
    const Value near =
        clamp(expect(coordinate, {0, extent - 1 - kUsualMargin}), -2.0F, static_cast<double>(extent + 1));
    const Value integer = is_nearest ? near : floor(near);
    first = clamp(cast(integer, Type::i32), -2, extent + 1);
    share = near - integer;
  }

  /// On a pixel's centre its neighbour takes no part, even if that is NaN.
  [[nodiscard]] Value blend(const Value& a, const Value& b, bool may_be_nan) const {
    if (!may_be_nan) return fma(share, to_float(b) - a, a);
    return select(share > 0, fma(share, b, (1.0F - share) * a), a);  // The shorter form makes NaN of an infinite `a`.
  }

  Value first;
  Value share;
};

bool may_blend_nan(const Stage& stage) {
  return is_float(stage.result_type(stage.input().type)) || is_float(stage.input().type);
}

Value bilinear(const Between& x, const Between& y, const std::function<Value(int, int)>& pixel, bool may_be_nan) {
  return y.blend(x.blend(pixel(0, 0), pixel(1, 0), may_be_nan), x.blend(pixel(0, 1), pixel(1, 1), may_be_nan),
                 may_be_nan);
}

}  // namespace

Parameter method_parameter(Words methods) {
  return parameter::word("method", std::move(methods),
                         "`linear` by default; on depth and class numbers always `nearest`")
      .optional();
}

std::string method_of(const Stage& stage) {
  const Tensor& in = stage.image();
  if (!in.is_depth() && !in.classes) {
    stage.require_blendable();
    return stage.has("method") ? stage["method"].text() : "linear";
  }
  if (stage.has("method") && stage["method"].text() != "nearest") {
    stage["method"].fail(in.is_depth() ? "would blend holes into depth; use nearest"
                                       : "would blend the class numbers of argmax's labels; use nearest");
  }
  return "nearest";
}

Parameter fill_parameter(std::string_view help) { return parameter::numbers("fill", help).optional(); }

Definition fill_of(Stage& stage, int otherwise) {
  const Tensor& in = stage.input();
  if (!stage.has("fill")) return [fill = in.is_depth() ? in.invalid() : otherwise](const Index&) { return fill; };
  const std::vector<double> given = stage["fill"].numbers().values;
  const Array stored(is_float(in.type) || is_float(stage.result_type(in.type)) ? Type::f32 : in.type,
                     {std::ssize(given)}, given);
  if (stored.size() != 1 && stored.size() != in.channels())
    stage["fill"].fail("must be one number, or one for each channel");
  if (stored.size() > kMaxPixelChannels) {
    return [table = stage.table(stored.type(), stored.shape(), given)](const Index& at) { return table({at.back()}); };
  }
  std::vector<Value> fills;
  for (std::int64_t i = 0; i < stored.size(); ++i) {
    fills.push_back(is_float(stored.type()) ? Value(given[i]) : Value(static_cast<std::int64_t>(stored.get(i))));
  }
  return [fills](const Index& at) { return pick(at.back(), fills); };
}

Spec moved(const Spec& image, Size size, const Matrix3& to_source) {
  Spec result = image.resampled(size, to_source);
  if (!image.is(Format::Family::bayer)) return result;
  std::string order;
  for (const auto& [x, y] : {std::pair{0, 0}, {1, 0}, {0, 1}, {1, 1}}) {
    const auto parity = [&, x = x, y = y](std::size_t row) {
      return std::lround(to_source[3 * row] * x + to_source[3 * row + 1] * y + to_source[3 * row + 2]) & 1;
    };
    order += image.format->order[2 * parity(1) + parity(0)];
  }
  result.format = find_format(Format::Family::bayer, image.type, order);
  return result;
}

Definition sample_at(Stage& stage, const Lookup& lookup) {
  const bool is_nearest = method_of(stage) == "nearest";
  return [=, may_be_nan = may_blend_nan(stage), image = stage.image(), fill = fill_of(stage, 0)](const Index& at) {
    const std::array<Value, 2> source = lookup(at);
    const Between x(source[0], image.shape[1], is_nearest);
    const Between y(source[1], image.shape[0], is_nearest);
    const auto pixel = [&](int dx, int dy) {
      const Value is_within = is_inside(x.first + dx, image.shape[1]) && is_inside(y.first + dy, image.shape[0]);
      return select(is_within, pixel_at(image, at, x.first + dx, y.first + dy), fill(at));
    };
    return is_nearest ? pixel(0, 0) : bilinear(x, y, pixel, may_be_nan);
  };
}

Value sample_inside(const Stage& stage, const Index& at, const std::array<Value, 2>& source, bool is_nearest) {
  const Tensor& image = stage.input();
  const Between x(source[0], image.shape[1], is_nearest);
  const Between y(source[1], image.shape[0], is_nearest);
  const auto pixel = [&](int dx, int dy) { return pixel_at(image, at, x.first + dx, y.first + dy); };
  return is_nearest ? pixel(0, 0) : bilinear(x, y, pixel, may_blend_nan(stage));
}

Projection::Projection(Stage& stage, const Matrix3& matrix, bool is_affine)
    : entries_(stage.live(std::vector(matrix.begin(), matrix.end() - (is_affine ? 3 : 0)))) {}

std::array<Value, 3> Projection::operator()(const Value& x, const Value& y) const {
  const auto row = [&](std::size_t i) {
    return i < entries_.size() ? fma(entries_[i], x, fma(entries_[i + 1], y, entries_[i + 2])) : 1.0F;
  };
  return {row(0), row(3), row(6)};
}

}  // namespace pipeline_runtime::stages
