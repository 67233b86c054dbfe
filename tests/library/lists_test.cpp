// Lists, whose lengths come in and go out as their views' rows.
#include <array>
#include <cmath>

#include "tests/library/host.hpp"

namespace pipeline_runtime {
namespace {

using Floats = std::vector<float>;

constexpr const char* kFiltered = R"(
inputs: {a: {columns: [x, y, z], capacity: 4}}
stages: [{name: high, op: filter, where: z > low, params: {low: 2}}]
outputs: [high, high.count])";

constexpr std::array<float, 15> kPoints = {1, 2, 3, 4, 5, 0, 7, 8, 9, 10, 11, 12, 13, 14, 15};

View first_rows(const void* data, std::size_t rows, Memory memory = Memory::pageable) {
  return {const_cast<void*>(data), rows, 3 * sizeof(float), 3 * sizeof(float), memory};
}

TEST(Lists, EachFrameInFlightHasItsOwnLength) {
  for (const char* memory : {"copy", "mapped"}) {
    Description description = parse(kFiltered);
    description.set("runtime.memory", memory);
    Pipeline pipeline(description);
    EXPECT_EQ(pipeline.outputs()[0].columns, (std::vector<std::string>{"x", "y", "z"}));
    View pinned = pipeline.allocate_input(0);
    std::memcpy(pinned.data, &kPoints[9], pinned.row_bytes);
    pinned.rows = 1;
    ASSERT_EQ(pipeline.submit({{first_rows(kPoints.data(), 3)}}), Status::ok);
    ASSERT_EQ(pipeline.submit({{View{}}}), Status::ok);
    ASSERT_EQ(pipeline.submit({{pinned}}), Status::ok);
    Result result;
    for (const Floats& rows : {Floats{1, 2, 3, 7, 8, 9}, Floats{}, Floats{10, 11, 12}}) {
      ASSERT_EQ(pipeline.wait(result), Status::ok);
      EXPECT_EQ(elements_of<float>(result.outputs()[0]), rows);
    }

    ASSERT_EQ(pipeline.run({{first_rows(kPoints.data(), 5)}}, result), Status::bad_frame);
    EXPECT_TRUE(mentions(pipeline.error(), "has 5 rows, and its capacity is 4"));
    pipeline.set("high.params.low", -1);
    ASSERT_EQ(pipeline.run({}, result), Status::ok);
    EXPECT_EQ(result.outputs()[0].rows, 1U) << "reused inputs keep their length";
    ASSERT_EQ(pipeline.run({{first_rows(kPoints.data(), 4)}}, result), Status::ok);
    EXPECT_EQ(pipeline.report().lists.at(0).full_frames, 1U);
  }
}

TEST(Lists, EnqueuedTheyFillTheirCapacity) {
  Host host;
  Pipeline pipeline(parse(kFiltered));
  Stream stream = host.new_stream();
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(kPoints.data());
  std::vector<std::vector<View>> outputs;
  for (const std::size_t length : {4, 2, 0}) {
    // Exactly as long as the list, so that a read of its capacity would show.
    const void* points = length > 0 ? host.allocate({bytes, bytes + 12 * length}) : nullptr;
    std::vector<View>& views = outputs.emplace_back();
    for (const TensorInfo& output : pipeline.outputs())
      views.push_back(View::dense(host.allocate(noise(48, length)), output, Host::memory()));
    ASSERT_EQ(pipeline.enqueue({first_rows(points, length, Host::memory())}, views, stream), Status::ok)
        << pipeline.error();
  }
  for (auto views = outputs.begin(); Floats rows : {Floats{1, 2, 3, 7, 8, 9, 10, 11, 12}, Floats{1, 2, 3}, Floats{}}) {
    EXPECT_EQ(host.read((*views)[1].data, 4, stream)[0], rows.size() / 3);
    rows.resize(12);
    EXPECT_EQ(elements_of<float>(first_rows(host.read((*views++)[0].data, 48, stream).data(), 4)), rows);
  }
}

TEST(Lists, ACustomStageSeesTheCapacityAndMayReadTheCount) {
  StepStage step{.op = "pass", .inputs = 2};
  step.results = [](const StepSetup& setup) {
    EXPECT_EQ(setup.inputs.at(1).shape, Shape{1});
    return std::vector{setup.inputs[0]};
  };
  step.cpu = step.cuda = [](const StepSetup&) {
    return [host = std::make_shared<Host>()](const StepCall& call) {
      host->copy(call.outputs[0].data, call.inputs[0].data, 48, call.stream);
    };
  };
  CustomStages stages;
  stages.add(step);
  Description description = parse("inputs: {a: {}}\nstages: [{op: pass, in: [a, a.count]}]\noutputs: [pass]");
  description.set_custom_stages(stages);
  description.set_input({.name = "a", .type = Type::f32, .shape = {4, 3}, .columns = {"x", "y", "z"}});
  Pipeline pipeline(description);
  Result result;
  for (const std::size_t length : {4, 4, 4, 1})
    ASSERT_EQ(pipeline.run({{first_rows(kPoints.data(), length)}}, result), Status::ok);
  EXPECT_FALSE(pipeline.outputs()[0].is_list());
  EXPECT_EQ(elements_of<float>(result.outputs()[0]), (Floats{1, 2, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0}));
}

TEST(Lists, AFrameWithABadPoseIsFlaggedHoweverItRuns) {
  int warnings = 0;
  Pipeline pipeline(parse(R"(
inputs: {a: {columns: [x, y, z], capacity: 4}, pose: {type: f32, shape: [3, 4]}}
stages: [{op: height_map, in: a, pose: {from: pose}, origin: [0, 0], resolution: 9, size: 1}]
outputs: [height_map])"),
                    [&](LogLevel level, const char*) { warnings += level == LogLevel::warning ? 1 : 0; });
  Host host;
  Floats pose = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0};
  Frame frame{{first_rows(kPoints.data(), 2), View::dense(pose.data(), pipeline.inputs()[1])}};
  Result result;
  for (const bool downloads : {true, false}) {
    for (const float height : {0.0F, NAN}) {
      pose.back() = height;
      frame.download = downloads;
      ASSERT_EQ(pipeline.run(frame, result), Status::ok);
      EXPECT_EQ(result.has_bad_parameters(), std::isnan(height));
    }
  }
  const View bad =
      View::dense(host.allocate(std::vector<std::uint8_t>(48, 0xFF)), pipeline.inputs()[1], Host::memory());
  const View map = View::dense(host.allocate(noise(4, 0)), pipeline.outputs()[0], Host::memory());
  Stream stream = host.new_stream();
  ASSERT_EQ(pipeline.enqueue({View{}, bad}, {map}, stream), Status::ok) << pipeline.error();
  host.read(map.data, 4, stream);
  EXPECT_EQ(pipeline.report().bad_parameters, 3U);
  EXPECT_EQ(warnings, 1);
}

}  // namespace
}  // namespace pipeline_runtime
