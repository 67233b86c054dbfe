// The shapes that the planner gives to kernels.
#include <gtest/gtest.h>

#include "runtime/config/yaml.hpp"
#include "runtime/plan/plan.hpp"
#include "tests/library/rows_cases.hpp"

namespace pipeline_runtime {
namespace {

Schedule schedule_on_any_rows(const RowsCase& tested) {
  const Plan plan = make_plan(read_pipeline_file(tested.pipeline(), "p.yaml"), builtin_environment(), kAgxOrin);
  return for_any_rows(plan.schedules.back().value(), *plan.program.kernels.back().formula(), plan.program, plan.target);
}

TEST(ForAnyRows, TheLibrarysCasesGetTheSchedulesThatTheyAreMeantToTest) {
  for (const RowsCase& tested : kRowsCases) {
    const Schedule schedule = schedule_on_any_rows(tested);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, tested.schedule, describe(schedule)) << tested.name;
    if (std::string_view(tested.name).starts_with("inner")) {
      EXPECT_TRUE(std::get<Tile>(schedule.shape).phases[0].has_inner_version) << tested.name;
    }
    if (std::string_view(tested.name).find("passed") != std::string_view::npos) {
      EXPECT_TRUE(std::get<Tile>(schedule.shape).phases[0].passes_words) << tested.name;
    }
    if (std::string_view(tested.name) == "layered_bytes") {
      EXPECT_EQ(std::get<Tile>(schedule.shape).layers[0].type, Type::u8);
    }
    if (std::string_view(tested.name).starts_with("unpacked")) {
      EXPECT_EQ(std::get<Tile>(schedule.shape).layers[0].type, Type::u16) << tested.name;
    }
    if (std::string_view(tested.name).starts_with("transposed")) {
      EXPECT_TRUE(std::holds_alternative<Tile>(schedule.shape)) << tested.name;
    }
  }
}

}  // namespace
}  // namespace pipeline_runtime
