// The runner's frames, rebuilds, drops and parameters.
#include <cmath>
#include <future>
#include <numeric>

#include "running.hpp"

namespace pipeline_runtime::ros {
namespace {

using testing::Contains;
using testing::ElementsAre;

constexpr const char* kScale = "inputs: {camera: {}}\nstages: [{name: gain, op: scale, factor: 2}]\noutputs: [gain]";
constexpr const char* kCrop = "inputs: {camera: {}}\nstages: [{op: crop, size: 2x1}]\noutputs: [crop]";

class RunningFull : public Running {
 protected:
  /// Sends frames 2 to 4 while the result of frame 1 is held up, and gives the stamp of the next result.
  std::int64_t survivor(const std::string& when_full) {
    settings_.set = {"runtime.when_full=" + when_full};
    holds_results_ = true;
    start(kScale);
    run(gray(1));
    for (const int stamp : {2, 3, 4}) runner_->receive(0, gray(stamp));
    EXPECT_EQ(dropped(Drop::full), 2U);
    open();
    return result(1).header.stamp_ns;
  }
};

TEST_F(Running, HonoursStepAndByteOrderAndKeepsTheHeader) {
  start(kScale);
  ImageFields image{{7, "optical"}, "mono16", 2, 2, 5, true, payload({1, 2, 0, 3, 99, 0, 4, 5, 0, 99})};
  const Published big = run(image);
  EXPECT_EQ(big.header, image.header);
  EXPECT_EQ(big.bytes, (Bytes{4, 2, 6, 0, 8, 0, 0, 10}));
  image.is_bigendian = false;
  EXPECT_EQ(run(image).bytes, (Bytes{2, 4, 0, 6, 0, 8, 10, 0}));
  EXPECT_EQ(runner_->health().builds, 1U);
}

TEST_F(Running, RebuildsForAnotherSizeEncodingOrCalibrationAndOnlyThen) {
  start("inputs: {camera: {format: rgb8, size: 1920x1080}}\nstages: [{op: scale, factor: 2}]\noutputs: [scale]");
  const auto builds_after = [&](const ImageFields& image) { return run(image), runner_->health().builds; };
  EXPECT_EQ(builds_after(gray(1)), 1U);
  EXPECT_EQ(builds_after(gray(2)), 1U);
  EXPECT_EQ(builds_after(gray(3, 2)), 2U);
  EXPECT_EQ(result(2).bytes, (Bytes{6, 8}));
  const ImageFields wide{{4}, "mono16", 2, 1, 4, false, payload(Bytes(4))};
  EXPECT_EQ(builds_after(wide), 3U);

  CameraInfoFields info{stereo_camera(2, 1)};
  for (int repeat = 0; repeat < 2; ++repeat) {
    runner_->receive(0, info);
    EXPECT_EQ(builds_after(wide), 4U);
  }
  info.full.distortion[0] = 0.5;
  runner_->receive(0, info);
  EXPECT_EQ(run(wide).calibration.value().distortion[0], 0.5);
}

TEST_F(Running, TheCameraInfoReplacesTheFilesCalibration) {
  start(R"(
inputs: {depth: {format: depth16, size: 8x8, calibration: {fx: 1, fy: 1, cx: 0, cy: 0}}}
stages: [{op: convert_depth}, {op: points}]
outputs: [points])");
  const auto x_of_the_point = [&] {
    const Published cloud = run({{}, "32FC1", 1, 1, 4, false, payload({0, 0, 0, 0x40})});
    EXPECT_EQ(cloud.route.kind, MessageKind::cloud);
    return *reinterpret_cast<const float*>(cloud.bytes.data());
  };
  EXPECT_EQ(x_of_the_point(), 7);  // The one pixel lies where the file's 8x8 have their middle, at x = 3.5.
  runner_->receive(0, CameraInfoFields{{.width = 1, .height = 1, .camera_matrix = {4, 0, -1, 0, 4, 0, 0, 0, 1}}});
  EXPECT_EQ(x_of_the_point(), 0.5);
}

TEST_F(Running, SaysWhyItCannotBuildAndRecovers) {
  start("inputs: {camera: {}}\nstages: [{op: undistort}]\noutputs: [undistort]");
  runner_->receive(0, CameraInfoFields{stereo_camera(8, 4)});
  for (const std::uint64_t count : {1, 2}) {
    runner_->receive(0, gray(1));
    await([&] { return dropped(Drop::failed) == count; });
  }
  EXPECT_THAT(runner_->health().failure, HasSubstr("needs a camera"));
  EXPECT_THAT(locked(log_), ElementsAre(HasSubstr("its camera_info is for 8x4 and its images are 4x1"),
                                        HasSubstr("camera 4x1 mono8 without camera_info")));

  runner_->receive(0, CameraInfoFields{stereo_camera(4, 1)});
  EXPECT_TRUE(run(gray(2)).calibration);
  EXPECT_EQ(runner_->health().failure + runner_->health().inputs[0].camera_complaint, "");
}

TEST_F(Running, DropsAMalformedMessageAndGoesOn) {
  start(kScale);
  ImageFields cut = gray(1);
  cut.height = 2;
  for (int repeat = 0; repeat < 3; ++repeat) runner_->receive(0, cut);
  EXPECT_EQ(dropped(Drop::malformed), 3U);
  EXPECT_THAT(locked(log_), ElementsAre(HasSubstr("input 'camera': a 4x2 'mono8' image")));
  EXPECT_EQ(run(gray(2)).bytes, (Bytes{4, 6, 8, 10}));
}

TEST_F(Running, GoesOnAfterAResultThatCouldNotBeSent) {
  refuses_once_ = true;
  start(kScale);
  runner_->receive(0, gray(1));
  await([&] { return dropped(Drop::failed) == 1; });
  EXPECT_THAT(locked(log_), Contains("the transport is full"));
  EXPECT_EQ(run(gray(2)).header.stamp_ns, 2);
}

TEST_F(Running, RunsAPluginAndReportsItsFailure) {
  settings_.plugins = {TEST_PLUGIN};
  start("inputs: {camera: {}}\nstages: [{op: ends}]\noutputs: [ends.last]");
  const Published last = run(gray(1));
  EXPECT_EQ(last.route.topic, "ends/last");
  EXPECT_EQ(last.route.kind, MessageKind::tensor);
  EXPECT_EQ(last.bytes, Bytes{4});

  for (const std::uint64_t count : {1, 2}) {
    runner_->receive(0, gray(12 + count));
    await([&] { return dropped(Drop::failed) == count; });
  }
  EXPECT_THAT(runner_->health().failure, HasSubstr("an unlucky frame"));
  EXPECT_EQ(run(gray(1, 2)).bytes, Bytes{2});
}

TEST_F(Running, ReceivesWhileItBuilds) {
  holds_builds_ = true;
  start(kScale);
  runner_->receive(0, gray(1));
  await([&] { return runner_->health().is_building; });
  for (const int stamp : {2, 3}) runner_->receive(0, gray(stamp));
  EXPECT_EQ(dropped(Drop::building), 2U);
  open();
  EXPECT_EQ(result(0).header.stamp_ns, 3);
}

TEST_F(RunningFull, DropsTheOldestByDefault) { EXPECT_EQ(survivor("auto"), 4); }
TEST_F(RunningFull, DropsTheNewestIfAsked) { EXPECT_EQ(survivor("drop_newest"), 2); }

TEST_F(Running, WaitingLosesNothingEvenAcrossRebuilds) {
  settings_.set = {"runtime.when_full=wait", "runtime.in_flight=3"};
  start(kScale);
  for (int stamp = 0; stamp < 60; ++stamp) runner_->receive(0, gray(stamp, 1 + stamp / 7));
  for (int stamp = 0; stamp < 60; ++stamp) {
    EXPECT_EQ(result(stamp).header.stamp_ns, stamp);
    EXPECT_EQ(result(stamp).bytes.back(), 2 * (stamp + stamp / 7));
  }
}

TEST_F(Running, AccountsForEveryMessageOfAFloodWhileItIsTuned) {
  settings_.set = {"runtime.in_flight=3"};
  start(kScale);
  run(gray(0));
  auto tuner = std::async(std::launch::async, [&] {
    for (int i = 0; i < 300; ++i) runner_->change({{"gain.factor", {1.0 + i % 2}}});
  });
  for (int i = 1; i < 3000; ++i) runner_->receive(0, gray(i, 1 + i / 500));
  tuner.get();
  await([&] {
    const Health health = runner_->health();
    return std::accumulate(health.drops.begin(), health.drops.end(), health.frames) == 3000;
  });
  EXPECT_EQ(locked(published_).back().header.stamp_ns, 2999);
  EXPECT_EQ(locked(published_).size(), runner_->health().frames);
}

TEST_F(Running, ReusesALateCameraUnderItsOwnHeader) {
  settings_.sync_timeout_ms = 20;
  start(R"(
inputs: {left: {}, right: {}}
stages: [{name: sum, op: add, in: [left, right]}, {name: both, op: stack, in: [left, right]}]
outputs: [sum, both])");
  await([&] {  // On a busy machine the first of the two may time out.
    runner_->receive(0, gray(1, 1, "left"));
    runner_->receive(1, gray(1, 1, "right"));
    return !locked(published_).empty();
  });
  runner_->receive(1, gray(5, 1, "right"));
  await([&] { return locked(published_).back().bytes == Bytes{1, 5}; });
  const std::vector<Published> results = locked(published_);
  EXPECT_EQ(results.end()[-2].header, (Header{1, "left"}));
  EXPECT_EQ(results.end()[-1].header, (Header{5, "right"}));
  EXPECT_GE(runner_->health().inputs[0].reused, 1U);
}

TEST_F(Running, ChangesParametersTogetherOrNotAtAll) {
  start("inputs: {camera: {}}\nstages: [{name: a, op: scale}, {op: crop, size: 2x1}]\noutputs: [crop]");
  EXPECT_THAT(refusal([&] { runner_->change({{"crop.x", {1}}}); }), HasSubstr("no pipeline"));
  run(gray(1));
  EXPECT_THAT(locked(news_), Contains(testing::Field(&LiveParameter::key, "crop.x")));
  runner_->change({{"a.factor", {3}}, {"crop.x", {1}}});
  EXPECT_EQ(run(gray(1)).bytes, (Bytes{6, 9}));
  EXPECT_THAT(refusal([&] { runner_->change({{"a.factor", {5}}, {"crop.x", {3}}}); }), HasSubstr("crop"));
  EXPECT_THAT(refusal([&] { runner_->change({{"a.factr", {5}}}); }), HasSubstr("factr"));
  EXPECT_EQ(run(gray(1)).bytes, (Bytes{6, 9}));
}

TEST_F(Running, KeepsAParameterAcrossRebuildsWhileItIsValid) {
  start(kCrop);
  run(gray(0));
  runner_->change({{"crop.x", {2}}});
  runner_->receive(0, CameraInfoFields{stereo_camera(6, 1)});
  EXPECT_EQ(run(gray(0, 6)).bytes, (Bytes{2, 3}));
  EXPECT_EQ(result(1).calibration.value().camera_matrix[2], 1.5);
  EXPECT_TRUE(locked(news_).empty());

  EXPECT_EQ(run(gray(0, 3)).bytes, (Bytes{0, 1}));
  EXPECT_EQ(locked(news_).at(0).values, std::vector<double>{0});
  EXPECT_THAT(locked(log_), Contains(HasSubstr("crop.x goes back to the file's value")));
}

TEST_F(Running, MovesARangePastItsOldEnds) {
  start("inputs: {a: {}}\nstages: [{name: gate, op: convert_depth, to: depth16, min: 1, max: 2}]\noutputs: [gate]");
  const auto at_half_a_metre = [&](std::uint32_t rows) {
    return run({{}, "16UC1", 1, rows, 2, false, payload({244, 1, 244, 1})}).bytes[0];
  };
  EXPECT_EQ(at_half_a_metre(1), 0);
  runner_->change({{"gate.min", {3}}, {"gate.max", {4}}});
  EXPECT_EQ(at_half_a_metre(2), 0);
  EXPECT_TRUE(locked(news_).empty());
  runner_->change({{"gate.min", {0.25}}, {"gate.max", {0.75}}});
  EXPECT_EQ(at_half_a_metre(1), 244);
}

TEST_F(Running, RefusesBadSettingsAtTheStart) {
  const auto cause = [&](Settings settings, const char* text = kScale) {
    settings.config = settings_.config;
    settings_ = settings;
    return refusal([&] { start(text); });
  };
  EXPECT_THAT(refusal([&] { Runner({}, hooks()); }), HasSubstr("'config' is missing"));
  EXPECT_THAT(cause({.set = {"gain.factor"}}), HasSubstr("write KEY=VALUE"));
  EXPECT_THAT(cause({.plugins = {"absent.so"}}), HasSubstr("absent.so"));
  EXPECT_THAT(cause({.clouds = {"points"}}), HasSubstr("not an output"));
  EXPECT_THAT(cause({.sync_tolerance_ms = -1}), HasSubstr("'sync_tolerance_ms' is -1"));
  EXPECT_THAT(cause({}, "inputs: {a: {values: [1]}}\nstages: [{op: relu}]\noutputs: [relu]"), HasSubstr("constant"));
}

TEST_F(Running, AListComesAndGoesAsATensorOfItsLength) {
  start("inputs: {a: {columns: [x, y], capacity: 3}}\nstages: [{op: filter, where: x > 1}]\noutputs: [filter]");
  EXPECT_FALSE(takes_images(runner_->inputs()[0]));
  runner_->receive(0, reals({3, 2}, {1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(result(0).route.kind, MessageKind::tensor);
  EXPECT_THAT(result(0).tensor.shape, ElementsAre(2, 2));
  EXPECT_THAT(result(0).bytes, testing::ElementsAreArray(reals({2, 2}, {3, 4, 5, 6}).data.bytes));
  runner_->receive(0, reals({4, 2}, std::vector<float>(8)));
  runner_->receive(0, reals({1, 3}, {1, 2, 3}));
  runner_->receive(0, reals({0, 2}, {}));
  EXPECT_THAT(result(1).tensor.shape, ElementsAre(0, 2));
  EXPECT_EQ(dropped(Drop::malformed), 2U);
  EXPECT_EQ(runner_->health().builds, 1U);
}

TEST_F(Running, AFrameWithBadParametersIsCountedAndNotPublished) {
  start(R"(
inputs: {corner: {type: f32, shape: [2]}, cloud: {values: [[0, 0, 1]]}}
stages: [{op: height_map, in: cloud, pose: [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0]], origin: {from: corner},
          resolution: 1, size: 1}]
outputs: [height_map])");
  runner_->receive(0, reals({2}, {NAN, 0}));
  await([&] { return dropped(Drop::bad_parameters) == 1; });
  EXPECT_THAT(diagnose(runner_->health(), {}).message, HasSubstr("dropped 1 (bad_parameters)"));
  EXPECT_TRUE(locked(published_).empty());
  runner_->receive(0, reals({2}, {0, 0}));
  EXPECT_THAT(result(0).bytes, testing::ElementsAreArray(reals({1}, {1}).data.bytes));
}

}  // namespace
}  // namespace pipeline_runtime::ros
