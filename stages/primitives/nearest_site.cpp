#include "stages/primitives/nearest_site.hpp"

#include <cmath>

#include "runtime/program/primitive.hpp"

namespace pipeline_runtime::stages {
namespace {

/// Each has its own scratch row on the CPU.
constexpr std::int64_t kMostStrips = 32;

/// Leaves in the result the distance to the nearest site in each pixel's column.
void measure_gaps(const PrimitiveCall& call) {
  constexpr std::int64_t kColumns = 256;
  const HostRows mask = call.tensor<const std::uint8_t>("mask");
  const HostRows gaps = call.tensor<std::int32_t>("result");
  const auto reach = static_cast<std::int32_t>(call.constant("kReach"));
  const bool sites_are_zero = call.constant("kSitesAreZero") != 0;
  call.for_each(ceil_div(mask.columns(), kColumns), [&](std::int64_t part) {
    const std::int64_t left = part * kColumns;
    const std::int64_t count = std::min(kColumns, mask.columns() - left);
    std::array<std::int32_t, kColumns> last{};
    last.fill(reach);
    for (std::int64_t y = 0; y < mask.rows(); ++y) {
      const std::uint8_t* pixels = mask[y] + left;
      for (std::int64_t x = 0; x < count; ++x)
        last[x] = (pixels[x] == 0) == sites_are_zero ? 0 : std::min(last[x] + 1, reach);
      std::copy_n(last.begin(), count, gaps[y] + left);
    }
    for (std::int64_t y = mask.rows(); y-- > 0;) {
      std::int32_t* row = gaps[y] + left;
      for (std::int64_t x = 0; x < count; ++x) row[x] = last[x] = std::min(row[x], last[x] + 1);
    }
  });
}

/// The square distance from x to a column's nearest site is `x^2 + height - 2 x column`.
struct Parabola {
  std::int64_t column;
  std::int64_t height;
  std::int64_t start;  ///< From here on it is the lowest so far.

  [[nodiscard]] std::int64_t at(std::int64_t x) const { return x * (x - 2 * column) + height; }
};

/// Meijster's lower envelope of the row's parabolas. It returns how many have a part in it.
std::int64_t find_envelope(const std::int32_t* gaps, std::int64_t width, std::int64_t reach, Parabola* envelope) {
  std::int64_t count = 0;
  for (std::int64_t x = 0; x < width; ++x) {
    if (gaps[x] >= reach) continue;
    Parabola next{x, std::int64_t{gaps[x]} * gaps[x] + x * x, 0};
    while (count > 0 && next.at(envelope[count - 1].start) <= envelope[count - 1].at(envelope[count - 1].start))
      --count;
    if (count > 0) {
      const Parabola& last = envelope[count - 1];
      const std::int64_t rise = next.height - last.height;
      next.start = 1 + (last.column == x - 1 ? rise / 2 : rise / (2 * (x - last.column)));
    }
    if (next.start < width) envelope[count++] = next;
  }
  return count;
}

/// `result_for` gives the bits for a square distance.
template <class ResultFor>
void search_rows(const PrimitiveCall& call, const ResultFor& result_for) {
  measure_gaps(call);
  const HostRows rows = call.tensor<std::int32_t>("result");
  const HostRows envelopes = call.tensor<Parabola>("envelopes");
  const std::int64_t reach = call.constant("kReach");
  const std::int64_t width = rows.columns();
  call.for_each(envelopes.rows(), [&](std::int64_t strip) {
    Parabola* envelope = envelopes[strip];
    for (auto y = rows.rows() * strip / envelopes.rows(); y < rows.rows() * (strip + 1) / envelopes.rows(); ++y) {
      std::int32_t* row = rows[y];
      std::int64_t count = find_envelope(row, width, reach, envelope);
      if (count == 0) std::fill_n(row, width, result_for(reach * reach));
      for (std::int64_t x = width - 1; count > 0; --x) {
        row[x] = result_for(std::min(envelope[count - 1].at(x), reach * reach));
        count -= x == envelope[count - 1].start ? 1 : 0;
      }
    }
  });
}

void find_squares_on_cpu(const PrimitiveCall& call) {
  search_rows(call, [](std::int64_t square) { return static_cast<std::int32_t>(square); });
}

void find_distances_on_cpu(const PrimitiveCall& call) {
  const std::int64_t limit = call.constant("kReach") * call.constant("kReach");
  search_rows(call, [limit, most = call.number("most")](std::int64_t square) {
    const float root = square < kExactInFloat ? std::sqrt(static_cast<float>(square))
                                              : static_cast<float>(std::sqrt(static_cast<double>(square)));
    return std::bit_cast<std::int32_t>(square < limit ? std::min(root, most) : most);
  });
}

void add_gpu_search(Stage& stage, Primitive& primitive, Size size, std::int64_t reach) {
  constexpr int kThreads = 256;
  constexpr std::int64_t kMostNearby = 32;
  constexpr std::int64_t kMostSharedBytes = 64 << 10;
  constexpr std::int64_t kMostWideRows = 512;
  const auto add_scratch = [&](std::string_view name, const Spec& spec) {
    primitive.operands.push_back({name, stage.add_tensor(spec).id, Primitive::Use::written, Primitive::Needed::on_gpu});
  };
  const std::int64_t bands = ceil_div(size.height, 32);
  const std::int64_t across = ceil_div(size.width, kThreads);
  add_scratch("sites", {Type::u32, {bands, size.width}});
  primitive.constants.push_back({"kThreads", kThreads});
  primitive.launches.push_back({"pack_sites", kThreads, ceil_div(bands * ceil_div(size.width, 4), kThreads)});
  if (reach <= kMostNearby) {
    const std::int64_t words = 16 * (kThreads + 2 * kMostNearby) + reach * reach + 4;
    primitive.launches.push_back({"search_nearby", kThreads, bands * across, 4 * words});
    return;
  }
  const std::int64_t padded = round_up(size.width, 32);
  const bool needs_i64 = std::hypot(reach, padded, padded) >= std::sqrt(INT32_MAX);
  const std::int64_t row_bytes = round_up(padded * (needs_i64 ? 8 : 4) + 4 * (padded / 32 + 1), 16);
  const bool is_wide = row_bytes > kMostSharedBytes;
  const std::int64_t blocks = is_wide ? std::min(size.height, kMostWideRows) : size.height;
  add_scratch("outer_gaps", {Type::i32, {2 * bands, size.width}});
  if (is_wide) add_scratch("wide_rows", {Type::i32, {blocks, row_bytes / 4}});
  primitive.constants.push_back({"kIsWide", is_wide ? 1 : 0});
  primitive.launches.push_back({"link_bands", kThreads, 2 * across});
  primitive.launches.push_back(
      {needs_i64 ? "search_rows<i64>" : "search_rows<i32>", kThreads, blocks, is_wide ? 0 : row_bytes});
}

/// Without `most`, it gives squares.
Tensor search(Stage& stage, const Tensor& mask, Sites sites, std::int64_t reach, const Spec& spec,
              std::optional<double> most) {
  const Size size = mask.size();
  Tensor result = stage.add_tensor(spec);
  const Tensor envelopes = stage.add_tensor({Type::i64, {std::min(size.height, kMostStrips), 3 * size.width}});
  Primitive primitive{.name = "nearest_site",
                      .operands = {{"mask", mask.id},
                                   {"result", result.id, Primitive::Use::written},
                                   {"envelopes", envelopes.id, Primitive::Use::written, Primitive::Needed::on_cpu}},
                      .constants = {{"kReach", reach},
                                    {"kSitesAreZero", sites == Sites::zero ? 1 : 0},
                                    {"kGivesSquares", most ? 0 : 1}},
                      .on_cpu = most ? find_distances_on_cpu : find_squares_on_cpu};
  if (most) primitive.numbers.push_back({"most", stage.live(*most)});
  add_gpu_search(stage, primitive, size, reach);
  stage.add_primitive(std::move(primitive));
  return result;
}

}  // namespace

Tensor distances_to_sites(Stage& stage, const Tensor& mask, Sites sites, double most, const Spec& image) {
  // No two pixels lie as far apart as the image's corners.
  const double reach = std::ceil(std::clamp(most, 1.0, std::hypot(mask.size().width, mask.size().height)));
  return search(stage, mask, sites, static_cast<std::int64_t>(reach), image.recomputed(Type::f32), most);
}

Tensor square_distances_to_sites(Stage& stage, const Tensor& mask, Sites sites, std::int64_t reach) {
  return search(stage, mask, sites, reach, {Type::i32, mask.shape}, std::nullopt);
}

}  // namespace pipeline_runtime::stages
