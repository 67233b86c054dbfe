// Stages that a program adds.
#include <memory>

#include "tests/library/host.hpp"

namespace pipeline_runtime {
namespace {

FormulaStage blend() {
  return {.op = "blend",
          .inputs = {"front", "back"},
          .parameters = {{"share", "the front's", "1/2"}},
          .formula = {"share * front(1, 0) + (1 - share) * back"},
          .keeps_type = true};
}

/// Passes its input on as `same`, and gives `frames`: its `start`, plus the frames since the first.
StepStage counter() {
  StepStage stage{.op = "counter", .parameters = {{"start", "the first count", "0"}}};
  stage.results = [](const StepSetup& setup) {
    if (setup.inputs[0].type != Type::u8) throw std::runtime_error("counter takes u8; convert it first");
    TensorInfo same = setup.inputs[0];
    same.name = "same";
    return std::vector<TensorInfo>{same, {"frames", Type::u32, {1}}};
  };
  stage.cpu = stage.cuda = [](const StepSetup&) {
    return [host = std::make_shared<Host>(), frames = 0U](const StepCall& call) mutable {
      if (call.numbers.at(0) < 0) throw std::runtime_error("the count is negative");
      const View& in = call.inputs.at(0);
      EXPECT_EQ(in.pitch, in.row_bytes);
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(in.data) % 16, 0U);
      frames = call.is_first ? 0 : frames + 1;
      host->copy(call.outputs.at(0).data, in.data, in.rows * in.row_bytes, call.stream);
      host->fill(call.outputs.at(1).data, static_cast<unsigned>(call.numbers.at(0)) + frames, call.stream);
    };
  };
  return stage;
}

Description with_custom(const std::string& text, const StepStage& step = counter()) {
  CustomStages stages;
  stages.add(blend());
  stages.add(step);
  Description description = parse(text);
  description.set_custom_stages(stages);
  return description;
}

constexpr const char* kAroundAStep = R"(
inputs: {a: {format: mono8, size: 3x2}}
stages:
  - {name: before, op: scale, offset: 1}
  - {name: count, op: counter, start: 10}
  - {name: after, op: scale, in: count.same, factor: 2}
outputs: [after, count.frames])";

TEST(Custom, AFormulaFusesAndItsParametersAreLive) {
  Pipeline pipeline(with_custom(R"(
inputs: {a: {format: mono8, size: 3x1}}
stages: [{op: scale, factor: 2}, {op: blend, in: [scale, a], border: zero}]
outputs: [blend])"));
  const std::vector<std::uint8_t> row = {10, 20, 30};
  Result result;
  ASSERT_EQ(pipeline.run({{View::image(row.data(), "mono8", 3, 1)}}, result), Status::ok);
  EXPECT_EQ(numbers_of(result), (Numbers{25, 40, 15}));
  EXPECT_EQ(pipeline.report().steps.at(1).stages, (std::vector<std::string>{"scale", "blend"}));
  pipeline.set("blend.share", 1);
  ASSERT_EQ(pipeline.run({}, result), Status::ok);
  EXPECT_EQ(numbers_of(result), (Numbers{40, 60, 0}));
}

TEST(Custom, AStepHasSeveralResultsStateAndATime) {
  for (const std::size_t width : {3, 32}) {  // With padded rows, and without.
    Description description = with_custom(kAroundAStep);
    description.set_input("a", "mono8", static_cast<std::int64_t>(width), 2);
    Pipeline pipeline(description);
    EXPECT_EQ(pipeline.outputs().at(1).name, "count.frames");
    EXPECT_EQ(pipeline.outputs().at(0).format, "mono8");
    std::vector<std::uint8_t> pixels;
    Numbers expected;
    for (std::uint8_t i = 0; i < 2 * width; ++i) expected.push_back(2 * (pixels.emplace_back(i) + 1));
    const Frame frame{{View::image(pixels.data(), "mono8", width, 2)}};
    pipeline.profile(frame.inputs);
    Result result;
    for (const int count : {10, 11, 22, 20}) {
      if (count == 22) pipeline.set("count.start", 20);
      if (count == 20) pipeline.reset();
      ASSERT_EQ(pipeline.run(frame, result), Status::ok) << pipeline.error();
      EXPECT_EQ(numbers_of(result, 0), expected);
      EXPECT_EQ(numbers_of<std::uint32_t>(result, 1), Numbers{count});
    }
    const Report report = pipeline.report();
    EXPECT_GT(report.stages.at(1).alone_us.count, 0U);
    for (const std::size_t step : report.stages.at(1).steps) EXPECT_EQ(report.steps.at(step).latency_us.count, 4U);
  }
}

TEST(Custom, AStepThatThrowsFailsThePipelineAndEarlierFramesSurvive) {
  std::string logged;
  Pipeline pipeline(with_custom(kAroundAStep), [&](LogLevel level, const char* text) {
    if (level == LogLevel::error) logged += text;
  });
  const std::vector<std::uint8_t> pixels(6, 4);
  const Frame frame{{View::image(pixels.data(), "mono8", 3, 2)}};
  ASSERT_EQ(pipeline.submit(frame), Status::ok);
  pipeline.set("count.start", -1);
  EXPECT_EQ(pipeline.submit(frame), Status::failed);
  EXPECT_EQ(std::string(pipeline.error()).find("stage 'count': the count is negative"), 0U) << pipeline.error();
  EXPECT_EQ(logged, pipeline.error());
  Result result;
  ASSERT_EQ(pipeline.wait(result), Status::ok);
  EXPECT_EQ(numbers_of(result), Numbers(6, 10));
  EXPECT_EQ(pipeline.wait(result), Status::failed);
}

TEST(Custom, AStepThatPassesItsInputOnChangesNothingAfterIt) {
  const std::vector<std::uint8_t> bytes = noise(2048, 1);
  for (const auto& [input, before, after] :
       {std::tuple{"format: mono8, size: 16x8, calibration: {fx: 9, fy: 9, cx: 8, cy: 4, distortion: [0.3]}", "flip",
                   "undistort"},
        {"format: nv12, size: 16x8, color_space: bt709, color_range: full", "", "color, to: rgb8"},
        {"type: f32, shape: [3, 8, 16]", "argmax, axis: 0, type: u8", "resize, size: 23x11"}}) {
    StepStage same = counter();
    same.results = [](const StepSetup& setup) {
      std::vector<TensorInfo> results = {setup.inputs[0], {"frames", Type::u32, {1}}};
      results[0].name = "same";
      return results;
    };
    const std::string start = std::string("outputs: [last]\ninputs: {a: {") + input + "}}\nstages:\n" +
                              (*before != '\0' ? std::string("- {op: ") + before + "}\n" : "");
    Pipeline direct(parse(start + "- {name: last, op: " + after + "}"));
    Pipeline stepped(with_custom(start + "- {op: counter}\n- {name: last, in: counter.same, op: " + after + "}", same));
    const Frame frame{{View::dense(bytes.data(), direct.inputs()[0])}};
    Result wanted;
    Result got;
    ASSERT_EQ(direct.run(frame, wanted), Status::ok);
    ASSERT_EQ(stepped.run(frame, got), Status::ok);
    EXPECT_EQ(elements_of(got.outputs()[0]), elements_of(wanted.outputs()[0])) << after;
    EXPECT_EQ(got.tensors()[0].source, "a");
  }
}

TEST(Custom, AStepThatCallsItsPipelineFailsItAndDoesNotHang) {
  Pipeline* own = nullptr;
  StepStage step = counter();
  step.cpu = step.cuda = [&](const StepSetup&) {
    return [&](const StepCall&) {
      if (own != nullptr) own->set("before.offset", 2);
    };
  };
  Pipeline pipeline(with_custom(kAroundAStep, step));
  own = &pipeline;
  const std::vector<std::uint8_t> pixels(6);
  EXPECT_EQ(pipeline.submit({{View::image(pixels.data(), "mono8", 3, 2)}}), Status::failed);
  EXPECT_TRUE(mentions(pipeline.error(), "must not call its own pipeline"));
}

TEST(Custom, AStepWithoutABodyForTheCpuSaysSo) {
  StepStage step = counter();
  step.cpu = nullptr;
  Description description = with_custom(kAroundAStep, step);
  description.set("runtime.backend", "cpu");
  EXPECT_TRUE(mentions(message_of<Error>([&] { Pipeline{description}; }), "no CPU body"));
  EXPECT_TRUE(mentions(message_of([&] { return description.check(); }), "no CPU body"));
  description.set("runtime.backend", "auto");
  EXPECT_EQ(description.check().size(), 2U);
}

TEST(Custom, MistakesInTheFileNameTheirPlace) {
  const auto mistake_with = [](const char* key, const char* value) {
    Description description = with_custom(kAroundAStep);
    description.set(key, value);
    return message_of([&] { return description.check(); });
  };
  EXPECT_TRUE(mentions(mistake_with("before.type", "f32"), "pipeline.yaml:5:23: stage 'count': counter takes u8"));
  EXPECT_TRUE(mentions(mistake_with("count.strat", "1"), "start"));
  EXPECT_TRUE(mentions(mistake_with("after.in", "count"), "count.same"));
  EXPECT_TRUE(mentions(mistake_with("after.in", "count.sane"), "count.same"));
  EXPECT_TRUE(mentions(mistake_with("after.in", "before.same"), "before"));
}

TEST(Custom, ABadDeclarationIsRefused) {
  const auto refusal_of = [](const std::function<void(FormulaStage&)>& spoil) {
    FormulaStage stage = blend();
    spoil(stage);
    return message_of([&] { CustomStages().add(stage); });
  };
  EXPECT_TRUE(mentions(refusal_of([](FormulaStage& stage) { stage.op = "relu"; }), "taken"));
  EXPECT_TRUE(mentions(refusal_of([](FormulaStage& stage) { stage.op = "a;b"; }), "letters"));
  EXPECT_TRUE(mentions(refusal_of([](FormulaStage& stage) { stage.inputs = {}; }), "inputs"));
  EXPECT_TRUE(mentions(refusal_of([](FormulaStage& stage) { stage.formula = {}; }), "no formula"));
  EXPECT_TRUE(mentions(refusal_of([](FormulaStage& stage) { stage.parameters[0].name = "type"; }), "reserved"));
  EXPECT_TRUE(mentions(refusal_of([](FormulaStage& stage) { stage.parameters[0].fallback = "half"; }), "half"));
  EXPECT_TRUE(mentions(message_of([] { CustomStages().add(StepStage{.op = "empty"}); }), "results"));
  EXPECT_TRUE(mentions(message_of([] { CustomStages().load_plugin("absent.so"); }), "absent.so"));
}

}  // namespace
}  // namespace pipeline_runtime
