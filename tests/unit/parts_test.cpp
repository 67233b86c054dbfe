// The small parts that stand alone.
#include <gtest/gtest.h>

#include <cmath>

#include "platform/io/listing.hpp"
#include "runtime/support/statistics.hpp"
#include "runtime/tensor/type.hpp"
#include "tools/cli/pace.hpp"

namespace pipeline_runtime {
namespace {

using namespace std::chrono_literals;
using cli::Pace;

unsigned bits_of(float value) { return std::bit_cast<std::uint16_t>(Half(value)); }
float value_of(unsigned bits) { return std::bit_cast<Half>(static_cast<std::uint16_t>(bits)); }

TEST(Half, ReadsEveryFiniteValueAndWritesItBack) {
  for (unsigned bits = 0; bits < 0x7C00; ++bits) {
    const int exponent = static_cast<int>(bits / 1024);
    const auto digits = static_cast<float>(bits % 1024 + (exponent > 0 ? 1024 : 0));
    ASSERT_EQ(value_of(bits), std::ldexp(digits, std::max(exponent, 1) - 25));
    ASSERT_EQ(bits_of(value_of(bits)), bits);
    ASSERT_EQ(bits_of(-value_of(bits)), bits + 0x8000);
  }
}

TEST(Half, RoundsHalfToEven) {
  for (unsigned bits = 0; bits < 0x7BFF; ++bits) {
    const float middle = (value_of(bits) + value_of(bits + 1)) / 2;
    ASSERT_EQ(bits_of(middle), bits + bits % 2);
    ASSERT_EQ(bits_of(std::nextafter(middle, 0.0F)), bits);
    ASSERT_EQ(bits_of(std::nextafter(middle, INFINITY)), bits + 1);
  }
}

TEST(Half, OverflowsToInfinityAndKeepsNaN) {
  EXPECT_EQ(Half(65519.0F), 65504.0F);
  EXPECT_EQ(Half(65520.0F), INFINITY);
  EXPECT_EQ(Half(-1e30F), -INFINITY);
  EXPECT_TRUE(std::isnan(static_cast<float>(Half(NAN))));
}

TEST(Statistics, PercentilesAreWithinHalfAPercent) {
  Statistics statistics;
  for (int time = 1000; time >= 1; --time) statistics.add(time);
  const Summary summary = statistics.summary();
  EXPECT_EQ(summary.count, 1000U);
  EXPECT_EQ(summary.mean, 500.5);
  EXPECT_EQ(summary.max, 1000);
  EXPECT_NEAR(summary.p50, 500, 2.5);
  EXPECT_NEAR(summary.p90, 900, 4.5);
  EXPECT_NEAR(summary.p99, 990, 4.95);
}

TEST(Statistics, OneValueIsEveryPercentileHoweverExtreme) {
  EXPECT_EQ(Statistics().summary().count, 0U);
  for (const double time : {0.0, 1e-6, 12.34, 1e12}) {
    Statistics statistics;
    for (int i = 0; i < 200; ++i) statistics.add(time);
    EXPECT_EQ(statistics.summary().p50, time);
    EXPECT_EQ(statistics.summary().p99, time);
  }
}

TEST(NaturalOrder, IsAStrictOrderInWhichDigitsAreNumbers) {
  const std::vector<std::string> sorted = {
      "", "1", "a", "a02", "a2", "a2_9", "a2_10", "a10", "a99999999999999999999999", "a100000000000000000000000", "b1"};
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    for (std::size_t j = 0; j < sorted.size(); ++j)
      EXPECT_EQ(io::is_naturally_less(sorted[i], sorted[j]), i < j) << sorted[i] << " and " << sorted[j];
  }
}

constexpr Pace::Clock::time_point kStart{1h};

TEST(Pace, WithoutARateEveryFrameIsThereAtOnce) {
  Pace pace(2, std::nullopt, Options::WhenFull::drop_oldest, kStart);
  EXPECT_EQ(pace.take(kStart + 1h), 0U);
  EXPECT_EQ(pace.arrival(), kStart);
  EXPECT_EQ(pace.take(kStart + 2h), 1U);
  EXPECT_FALSE(pace.has_more());
  EXPECT_EQ(pace.dropped(), 0U);
}

TEST(Pace, WhenFullPicksWhichOfTheWaitingFramesGoes) {
  using enum Options::WhenFull;
  struct Case {
    Options::WhenFull when_full;
    std::uint64_t taken;
    std::uint64_t dropped;
    std::chrono::milliseconds next_arrival;
  };
  for (const Case& each : {Case{wait, 1, 0, 500ms}, Case{drop_oldest, 4, 3, 1250ms}, Case{automatic, 4, 3, 1250ms},
                           Case{drop_newest, 1, 3, 1250ms}}) {
    Pace pace(100, 4, each.when_full, kStart);
    EXPECT_EQ(pace.take(kStart), 0U);
    EXPECT_EQ(pace.take(kStart + 1100ms), each.taken);
    EXPECT_EQ(pace.dropped(), each.dropped);
    EXPECT_EQ(pace.arrival(), kStart + each.next_arrival);
  }
}

TEST(Pace, NeverGoesPastTheLastFrame) {
  Pace pace(5, 4, Options::WhenFull::drop_oldest, kStart);
  EXPECT_EQ(pace.take(kStart + 1h), 4U);
  EXPECT_EQ(pace.dropped(), 4U);
  EXPECT_FALSE(pace.has_more());
}

}  // namespace
}  // namespace pipeline_runtime
