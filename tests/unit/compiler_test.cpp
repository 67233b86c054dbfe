// The rules of each level of the compiler, and what no built-in stage shows of them.
#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "platform/cpu/backend.hpp"
#include "runtime/config/yaml.hpp"
#include "runtime/formula/print.hpp"
#include "runtime/formula/sorting.hpp"
#include "runtime/plan/plan.hpp"
#include "runtime/stage/stage.hpp"

namespace pipeline_runtime {
namespace {

/// A plan of one stage, `b`, on a constant row of five bytes.
Plan plan_of(const std::function<Results(Stage&)>& lower, const std::string& outputs = "b") {
  const Registry registry = {{.op = "tested", .lower = lower}};
  Environment environment = builtin_environment();
  environment.stages = registry;
  const std::string text =
      "inputs: {a: {values: [3, 1, 4, 1, 5], type: u8}}\nstages: [{name: b, op: tested}]\noutputs: [" + outputs + "]\n";
  return make_plan(read_pipeline_file(text, "p.yaml"), environment, kCpu);
}

std::vector<std::int32_t> computed(const std::function<Value(const Tensor& a, const Value& x)>& element) {
  const Plan plan = plan_of([&](Stage& stage) {
    return stage.result({Type::i32, {5}}, [&](const Index& at) { return element(stage.input(), at[0]); });
  });
  const std::unique_ptr<Backend> backend = cpu::open_backend(plan);
  backend->launch(0, {});
  const auto* first = static_cast<const std::int32_t*>(backend->outputs(0)[0].data);
  return {first, first + 5};
}

TEST(Folds, NestWithACounterEach) {
  // How many pairs of elements are in falling order, and x more for each of the 25.
  const auto inversions = [](const Tensor& a, const Value& x) {
    return fold(Op::fold_sum, 5, [&](const Value& i) {
      return std::vector{
          fold(Op::fold_sum, 5, [&](const Value& j) { return std::vector{(i < j && a({i}) > a({j})) + x}; })};
    });
  };
  EXPECT_EQ(computed(inversions), (std::vector{3, 28, 53, 78, 103}));
}

TEST(Division, RoundsDownWhateverTheDivisorsSign) {
  EXPECT_TRUE(Value(7) / -2 == -4);
  EXPECT_TRUE(Value(7) % -2 == -1);
  EXPECT_TRUE(Value(-7) / -2 == 3);
  // The divisors are -1, -3, 0, -3 and 1.
  EXPECT_EQ(computed([](const Tensor& a, const Value& x) { return 7 / (a({x}) - 4); }),
            (std::vector{-7, -3, 7, -3, 7}));
  EXPECT_EQ(computed([](const Tensor& a, const Value& x) { return 7 % (a({x}) - 4); }), (std::vector{0, -2, 0, -2, 0}));
}

TEST(Conditions, CannotBeMadeByComparingFormulas) {
  EXPECT_FALSE((std::is_convertible_v<decltype(Value() == 0), Value>));
  EXPECT_EQ(computed([](const Tensor& a, const Value& x) { return select(equal(a({x}), 1), 9, x); }),
            (std::vector{0, 9, 2, 9, 4}));
}

TEST(Results, AreKnownByTheirPorts) {
  const auto two_results = [](Stage& stage) {
    std::vector results = {stage.result(stage.input(), stage.input()),
                           stage.define({Type::i32, {1}}, [](const Index&) { return 5; })};
    results[0].name = "";
    results[1].name = "count";
    return Results(results);
  };
  const Program program = plan_of(two_results, "b, b.count").program;
  const std::vector<TensorInfo> outputs = program.describe(program.outputs);
  EXPECT_EQ(std::pair(outputs.at(0).name, outputs.at(0).type), std::pair(std::string("b"), Type::u8));
  EXPECT_EQ(std::pair(outputs.at(1).name, outputs.at(1).type), std::pair(std::string("b.count"), Type::i32));
  EXPECT_THROW(plan_of(two_results, "b.length"), ConfigError);
}

TEST(Check, NamesTheRuleThatAStageBreaks) {
  const auto broken_rule = [](const std::function<Value(const Tensor&, const Value&)>& element) -> std::string {
    try {
      computed(element);
    } catch (const std::logic_error& fault) {
      return fault.what();
    }
    return "";
  };
  const auto outside = [](const Tensor& a, const Value& x) { return make(Op::load, {x + 1}, *a({x})); };
  EXPECT_EQ(broken_rule(outside),
            "stage 'b' breaks the rule that a load stays inside its tensor\nv0 = add(x, 1)\nv1 = "
            "load<0>(v0)\nstore<1>(v1)\n");
  const auto escaped = [](const Tensor&, const Value&) {
    Value counter;
    fold(Op::fold_sum, 9, [&](const Value& step) { return std::vector{counter = step}; });
    return counter;
  };
  EXPECT_NE(broken_rule(escaped).find("a counter is used only inside its loop"), std::string::npos);
  const auto not_a_condition = [](const Tensor& a, const Value& x) { return select(a({x}), 1, 2); };
  EXPECT_NE(broken_rule(not_a_condition).find("a select has a condition"), std::string::npos);
}

TEST(FloatRanges, HoldEveryValue) {
  std::mt19937 random(1);
  const Value x = coordinate(0, {-20, 20});
  for (int trial = 0; trial < 2000; ++trial) {
    Rewriter evaluate = moved_to({static_cast<int>(random() % 41) - 20, 0, 0, 0});
    std::vector<Value> terms = {to_float(x), kNaN, to_float(x) / 0.0F};
    for (int step = 0; step < 6; ++step) {
      const Value a = terms[random() % terms.size()];
      const Value b = terms[random() % terms.size()];
      const float k = static_cast<float>(random() % 40) / 8 - 2;
      const std::array made = {
          a + b, a - k, a * b, fma(a, k, b), min(a, b), max(a, k), a - floor(a), floor(a), select(a < b, abs(a), k)};
      const FloatRange& range = terms.emplace_back(made.at(random() % made.size()))->float_range;
      const float value = evaluate(terms.back())->real_constant();
      ASSERT_TRUE(std::isnan(value) ? range.may_be_nan : range.low <= value && value <= range.high)
          << "trial " << trial;
      ASSERT_TRUE(!range.is_integer || value == std::floor(value)) << "trial " << trial;
    }
  }
}

TEST(FloatRanges, LetIntegersComputeWhatNeverRounds) {
  const Value x = coordinate(0, {0, 255});
  EXPECT_TRUE(cast(2.0F * to_float(x) - 7.0F, Type::i16) == x * 2 - 7);
  EXPECT_TRUE((to_float(x) > 5.0F) == (x > 5));
  EXPECT_EQ(cast(0.5F * to_float(x), Type::i16)->op, Op::to_i32);
  EXPECT_EQ(cast(to_float(x) * 100'000.0F + 1.0F, Type::i32)->op, Op::to_i32);  // Odd numbers above 2^24 round.
}

TEST(SortingNetworks, SortAnyLengthAndFindTheMedianOfASquare) {
  std::mt19937 random(1);
  for (int length = 1; length <= 81; ++length) {
    std::vector<int> numbers(length);
    std::iota(numbers.begin(), numbers.end(), 0);
    const std::vector<Value> ordered(numbers.begin(), numbers.end());
    std::ranges::shuffle(numbers, random);
    EXPECT_TRUE(sorted(std::vector<Value>(numbers.begin(), numbers.end())) == ordered) << length;
  }
  for (int trial = 0; trial < 400; ++trial) {
    const int radius = 1 + trial % 2;
    const int side = 2 * radius + 1;
    const int row = trial / 2 % 4 - 2;
    std::vector<int> numbers(std::size_t{1} * side * side);
    std::iota(numbers.begin(), numbers.end(), 0);
    std::ranges::shuffle(numbers, random);
    const auto sample = [&](int x, int y) { return numbers.at((y - row + radius) * side + x + radius); };
    EXPECT_TRUE(median_of_square(radius, 0, row, sample) == side * side / 2) << "trial " << trial;
  }
}

}  // namespace
}  // namespace pipeline_runtime
