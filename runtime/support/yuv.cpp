#include "runtime/support/yuv.hpp"

#include <cmath>

#include "pipeline_runtime/description.hpp"

namespace pipeline_runtime {

YuvCoding::Factors YuvCoding::factors() const {
  // OpenCV's cvtColor rounds the standard's numbers to three decimals first.
  if (*this == YuvCoding{}) return {1'220'542, 1'673'527, -852'492, -409'993, 2'116'026};
  const auto fixed = [](double real) {
    return static_cast<std::int32_t>(std::lround(std::ldexp(real, Factors::kBits)));
  };
  const double red_v = (2 - 2 * red_share()) / chroma_gain();
  const double blue_u = (2 - 2 * blue_share()) / chroma_gain();
  return {fixed(1 / luma_gain()), fixed(red_v), fixed(-red_v * red_share() / green_share()),
          fixed(-blue_u * blue_share() / green_share()), fixed(blue_u)};
}

YuvCoding declared_coding(const InputDeclaration& input) {
  using Space = YuvCoding::Space;
  return {input.bt2020 ? Space::bt2020 : input.bt709 ? Space::bt709 : Space::bt601, input.full_range};
}

}  // namespace pipeline_runtime
