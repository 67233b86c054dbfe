#include "runtime/formula/formula.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace pipeline_runtime {
namespace {

std::int64_t evaluated(const Value& formula, std::int64_t x) {
  const Value result = moved_to({x, 0, 0, 0})(formula);
  EXPECT_TRUE(result->is_constant());
  return result->number;
}

std::int64_t floor_divide(std::int64_t a, std::int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

/// Steps back inside, one reflection or one period at a time.
std::int64_t walked_inside(std::int64_t index, std::int64_t extent, Border border) {
  if (border == Border::clamp || extent == 1) return std::clamp<std::int64_t>(index, 0, extent - 1);
  const std::int64_t repeats_edge = border == Border::symmetric ? 1 : 0;
  while (index < 0 || index >= extent) {
    if (border == Border::wrap) {
      index += index < 0 ? extent : -extent;
    } else {
      index = index < 0 ? -index - repeats_edge : 2 * (extent - 1) - index + repeats_edge;
    }
  }
  return index;
}

TEST(Simplifier, KeepsAnIndexAsBasePlusConstant) {
  const Value x = coordinate(0, {0, 99});
  EXPECT_TRUE((x + 3) - 5 + 2 == x);
  EXPECT_TRUE((x + 3) - x == 3);
  EXPECT_TRUE((x + 1) * 2 == x * 2 + 2);
  EXPECT_TRUE((x * 4 + 6) / 2 == x * 2 + 3);
  EXPECT_TRUE((x * 4 + 7) % 2 == 1);
}

TEST(Simplifier, UsesRanges) {
  const Value x = coordinate(0, {0, 99});
  EXPECT_TRUE(clamp(x, 0, 99) == x);
  EXPECT_FALSE(clamp(x, 0, 98) == x);
  EXPECT_TRUE(through_border(x, 100, Border::mirror) == x);
  EXPECT_TRUE(select(x < 100, x, 7) == x);
  EXPECT_TRUE(cast(to_float(x), Type::u8) == x);
}

TEST(Simplifier, LeavesFloatsAloneWhereABitCouldChange) {
  const Value real = make_node(Op::parameter, {}, {.is_real = true});
  EXPECT_TRUE(real * 1.0F == real);
  EXPECT_FALSE(real + 0.0F == real);                // -0 becomes +0.
  EXPECT_FALSE((real * 0.0F)->is_constant());       // NaN stays.
  EXPECT_FALSE((real - real)->is_constant());       // Likewise.
  EXPECT_FALSE(real + 1.0F + 2.0F == real + 3.0F);  // Each sum rounds.
  EXPECT_FALSE(real / 3.0F == real * (1.0F / 3.0F));
}

TEST(Simplifier, FoldsCastsAsTheBackEndsComputeThem) {
  EXPECT_TRUE(cast(2.5F, Type::u8) == 2);
  EXPECT_TRUE(cast(3.5F, Type::u8) == 4);
  EXPECT_TRUE(cast(-1.0F, Type::u8) == 0);
  EXPECT_TRUE(cast(kInfinity, Type::i16) == 32767);
  EXPECT_TRUE(cast(kNaN, Type::i32) == 0);
  EXPECT_TRUE(min(kNaN, 2.0F) == 2.0F);
  EXPECT_TRUE(std::signbit(min(0.0F, -0.0F)->real_constant()));
}

TEST(Simplifier, NeverChangesAnIntegerOrMisjudgesItsRange) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const std::int64_t x = static_cast<std::int64_t>(random() % 41) - 20;
    std::vector<std::pair<Value, std::int64_t>> terms = {{coordinate(0, {-20, 20}), x}};
    for (int step = 0; step < 7; ++step) {
      const auto [a, i] = terms.back();
      const auto [b, j] = terms[random() % terms.size()];
      const auto k = static_cast<std::int64_t>(1 + random() % 6);
      switch (random() % 9) {
        case 0: terms.emplace_back(a + (k - 4), i + k - 4); break;
        case 1: terms.emplace_back(a + b, i + j); break;
        case 2: terms.emplace_back(b - a, j - i); break;
        case 3: terms.emplace_back(a * (k - 2), i * (k - 2)); break;
        case 4: terms.emplace_back(a / k, floor_divide(i, k)); break;
        case 5: terms.emplace_back(a % k, i - k * floor_divide(i, k)); break;
        case 6: terms.emplace_back(abs(a), std::abs(i)); break;
        case 7: terms.emplace_back(min(a, b), std::min(i, j)); break;
        default: terms.emplace_back(select(a < k, b, a), i < k ? j : i);
      }
      const auto& [formula, expected] = terms.back();
      ASSERT_EQ(evaluated(formula, x), expected) << "trial " << trial;
      ASSERT_TRUE((Range{expected, expected}.within(formula->range))) << "trial " << trial;
    }
  }
}

TEST(Borders, MapEveryIndexHoweverSmallTheAxis) {
  for (const Border border : {Border::mirror, Border::clamp, Border::symmetric, Border::wrap}) {
    for (const std::int64_t extent : {1, 2, 3, 7}) {
      for (const std::int64_t reach : {1, 2, 6, 7, 30}) {
        const Value mapped = through_border(coordinate(0, {-reach, extent - 1 + reach}), extent, border);
        const Value expanded = mapped->op == Op::border ? expand_border(mapped) : mapped;
        for (std::int64_t x = -reach; x < extent + reach; ++x) {
          SCOPED_TRACE(testing::Message() << "border " << static_cast<int>(border) << ": " << x << " in " << extent);
          EXPECT_EQ(evaluated(mapped, x), walked_inside(x, extent, border));
          EXPECT_EQ(evaluated(expanded, x), walked_inside(x, extent, border));
        }
      }
    }
  }
}

}  // namespace
}  // namespace pipeline_runtime
