// Clouds, compressed images and poses in; detections, clouds and grids out.
#include <cmath>
#include <cstring>

#include "running.hpp"

namespace pipeline_runtime::ros {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::FloatNear;
using testing::IsEmpty;
using testing::Pointwise;

std::vector<float> floats_of(const Published& published) {
  std::vector<float> values(published.bytes.size() / sizeof(float));
  std::ranges::copy(published.bytes, reinterpret_cast<std::uint8_t*>(values.data()));
  return values;
}

/// Points of one signed byte for each of x, y and z.
CloudFields scan(const Header& header, const Bytes& points) {
  const auto width = static_cast<std::uint32_t>(points.size() / 3);
  return {header, {width, 1, {{"x", 0, 1}, {"y", 1, 1}, {"z", 2, 1}}, 3, 3 * width}, payload(points)};
}

TEST_F(Running, ACloudsFieldsBecomeColumnsByName) {
  start("inputs: {a: {columns: [ring, x], capacity: 2}}\nstages: []\noutputs: [a]");
  // Two padded rows of one big-endian point: x as f32, a byte that is passed over, and the ring as u16.
  const PointLayout layout{1, 2, {{"x", 0, 7}, {"tag", 4, 2}, {"ring", 5, 4}}, 7, 8, true};
  runner_->receive(0,
                   CloudFields{{5, "lidar"}, layout, payload({0x3F, 0xC0, 0, 0, 9, 1, 2, 9, 0xC0, 0, 0, 0, 9, 0, 7})});
  const Published rows = result(0);
  EXPECT_THAT(floats_of(rows), ElementsAre(258, 1.5, 7, -2));
  EXPECT_EQ(rows.header, (Header{5, "lidar"}));
  EXPECT_THAT(rows.route.outlets, ElementsAre(Outlet{"a/points", MessageKind::cloud}));
  EXPECT_THAT(cloud_fields(rows.tensor), ElementsAre("ring", "x"));
  EXPECT_EQ(cloud_grid(rows.tensor).step, 16U);

  runner_->receive(0, CloudFields{});
  EXPECT_EQ(cloud_grid(result(1).tensor).width, 0U);
  EXPECT_EQ(runner_->health().builds, 1U);
}

TEST(Incoming, RefusesACloudThatDoesNotFit) {
  const InputDeclaration list{.name = "lidar", .shape = {2, 2}, .columns = {"x", "z"}};
  const auto cause = [&](const auto& spoil) {
    CloudFields cloud = scan({}, Bytes(6));
    spoil(cloud);
    return refusal([&] { read_sample(list, cloud); });
  };
  EXPECT_EQ(cause([](CloudFields&) {}), "nothing was refused");
  EXPECT_THAT(cause([](CloudFields& cloud) { cloud.layout.fields.pop_back(); }), HasSubstr("has no field 'z'"));
  EXPECT_THAT(cause([](CloudFields& cloud) { cloud.layout.fields[2].datatype = 7; }), HasSubstr("outside its point"));
  EXPECT_THAT(cause([](CloudFields& cloud) { cloud.layout.fields[2].datatype = 99; }), HasSubstr("no known type"));
  EXPECT_THAT(cause([](CloudFields& cloud) { cloud.layout.height = UINT32_MAX; }), HasSubstr("and 6 bytes"));
  EXPECT_THAT(cause([](CloudFields& cloud) { cloud = scan({}, Bytes(9)); }),
              HasSubstr("capacity of input 'lidar' is 2"));
  EXPECT_THAT(refusal([] { read_sample({}, scan({}, {})); }), HasSubstr("is no list"));
}

TEST_F(Running, ACompressedImageGetsTheEncodingThatItWasMadeFrom) {
  // The RGB pixels 1, 2, 3 and 4, 5, 6.
  const Bytes png = {137, 80, 78, 71,  13,  10,  26,  10, 0,  0,   0,  13,  73, 72,  68,  82, 0,  0,
                     0,   2,  0,  0,   0,   1,   8,   2,  0,  0,   0,  123, 64, 232, 221, 0,  0,  0,
                     15,  73, 68, 65,  84,  120, 156, 99, 96, 100, 98, 102, 97, 101, 3,   0,  0,  63,
                     0,   22, 33, 186, 212, 84,  0,   0,  0,  0,   73, 69,  78, 68,  174, 66, 96, 130};
  start("inputs: {camera: {}}\nstages: [{op: scale, factor: 2}]\noutputs: [scale]");
  runner_->receive(0, CompressedImageFields{{3, "optical"}, "bgr8; png compressed bgr8", payload(png)});
  EXPECT_EQ(result(0).tensor.format, "bgr8");
  EXPECT_EQ(result(0).bytes, (Bytes{6, 4, 2, 12, 10, 8}));
  EXPECT_EQ(result(0).header, (Header{3, "optical"}));

  runner_->receive(0, CompressedImageFields{{}, "png", payload({png.begin(), png.begin() + 45})});
  runner_->receive(0, CompressedImageFields{{}, "h264", payload({0, 0, 0, 1})});
  EXPECT_EQ(dropped(Drop::malformed), 2U);
  EXPECT_THAT(runner_->health().inputs[0].complaint, HasSubstr("compressed as 'h264'; only JPEG and PNG are read"));
}

TEST_F(Running, BoxesBecomeDetectionsWithTheirLabels) {
  start(R"(
inputs: {head: {type: f32, shape: [2, 6]}}
stages: [{name: boxes, op: detect, layout: boxes, labels: [cat, dog], max: 4}]
outputs: [boxes])");
  runner_->receive(0, reals({2, 6}, {0, 0, 1, 1, 0.5, 0, 10, 20, 13, 28, 0.75, 1}));
  const Published boxes = result(0);
  EXPECT_EQ(boxes.route.kind, MessageKind::tensor);
  EXPECT_THAT(boxes.route.outlets, ElementsAre(Outlet{"boxes/detections", MessageKind::detections}));
  const std::vector<Detection> found = detections_of(boxes.tensor, boxes.view());
  ASSERT_EQ(found.size(), 2U);
  EXPECT_THAT((std::array{found[0].center_x, found[0].center_y, found[0].width, found[0].height}),
              ElementsAre(11.5, 24, 3, 8));
  EXPECT_EQ(found[0].hypothesis.value().label, "dog");
  EXPECT_EQ(found[0].hypothesis.value().score, 0.75);
  EXPECT_EQ(found[1].hypothesis.value().label, "cat");
}

TEST(Outgoing, ABoxHasWhatItsColumnsTell) {
  const std::array<float, 5> row = {0, 0, 2, 2, 7};
  const auto list_with = [](const std::string& column) {
    return TensorInfo{
        .type = Type::f32, .shape = {1, 5}, .columns = {"x1", "y1", "x2", "y2", column}, .labels = {"cat"}};
  };
  const auto hypothesis = [&](const TensorInfo& list) {
    return detections_of(list, View::dense(row.data(), list)).at(0).hypothesis;
  };
  EXPECT_FALSE(hypothesis(list_with("area")));
  EXPECT_EQ(hypothesis(list_with("class")).value().label, "7");
  EXPECT_EQ(hypothesis(list_with("class")).value().score, 1);
  EXPECT_TRUE(has_boxes(list_with("area")));
  EXPECT_FALSE(has_boxes(list_with("image")));
}

TEST(Outgoing, CostsTakeNav2sScale) {
  const Bytes costs = {0, 1, 3, 4, 99, 128, 251, 252, 99, 253, 254, 255, 0};
  EXPECT_THAT(occupancy_of(View::image(costs.data(), "mono8", 4, 2, 5)), ElementsAre(0, 1, 1, 2, 50, 97, 98, 38));
  EXPECT_THAT(occupancy_of(View::image(&costs[9], "mono8", 3, 1)), ElementsAre(99, 100, -1));
}

TEST(Poses, AQuaternionBecomesAMatrix) {
  const PoseInput pose{.frame = "odom", .form = {.type = Type::f32, .shape = {3, 4}}};
  // Half a turn about (1, 2, 2) / 3, and then a third of a turn about (1, 1, 1), neither of unit length.
  const auto matrix = [&](const std::array<double, 4>& rotation) {
    const Sample sample = pose.sample({}, {{7, 8, 9}, rotation});
    return floats_of({.bytes = packed(sample.view)});
  };
  constexpr float kNinth = 1.0F / 9;
  const std::vector<float> half = {-7 * kNinth, 4 * kNinth, 4 * kNinth, 7,          4 * kNinth, -kNinth,
                                   8 * kNinth,  8,          4 * kNinth, 8 * kNinth, -kNinth,    9};
  EXPECT_THAT(matrix({1, 2, 2, 0}), Pointwise(FloatNear(1e-6), half));
  EXPECT_THAT(matrix({1, 1, 1, 1}), ElementsAre(0, 0, 1, 7, 1, 0, 0, 8, 0, 1, 0, 9));
}

TEST(Poses, RefusesRulesThatDoNotFitTheFile) {
  const Description file = Description::parse(
      "inputs: {a: {}, b: {}, gain: {type: f32, shape: [1]}, fixed: {values: [1]}}\nstages: []\noutputs: [a]");
  const auto cause = [&](const std::vector<std::string>& rules) { return refusal([&] { return Feeds(file, rules); }); };
  for (const char* rule : {"a", "a=", "a=@b", "a=odom@", "a@b=odom"})
    EXPECT_THAT(cause({rule}), HasSubstr("write INPUT=FRAME")) << rule;
  EXPECT_THAT(cause({"c=odom"}), HasSubstr("'c', which is no input"));
  EXPECT_THAT(cause({"fixed=odom"}), HasSubstr("is constant"));
  EXPECT_THAT(cause({"a=odom", "a=map"}), HasSubstr("is named twice"));
  EXPECT_THAT(cause({"gain=odom"}), HasSubstr("f32 [4, 4] or [3, 4]"));
  EXPECT_THAT(cause({"a=odom@b", "b=odom"}), HasSubstr("the sensor 'b'"));
  EXPECT_EQ(Feeds(file, {"a=odom@gain"}).poses.at(0).sensor, 1U);
  EXPECT_EQ(Feeds(file, {"a=odom", "b=odom"}).common_frame(), "odom");
  EXPECT_EQ(Feeds(file, {"a=odom", "b=map"}).common_frame(), "");
  const Description lone = Description::parse("inputs: {a: {}}\nstages: []\noutputs: [a]");
  EXPECT_THAT(refusal([&] { return Feeds(lone, {"a=odom"}); }), HasSubstr("no message would ever start a frame"));
}

class RunningMap : public Running {
 protected:
  RunningMap() { settings_.poses = {"pose=odom"}; }

  /// The pose comes first, so that the pipeline's inputs are in another order than the topics.
  void start_map(const std::string& origin = "[-1, 0]", const std::string& inputs = "") {
    start(
        "inputs: {pose: {}, lidar: {columns: [x, y, z], capacity: 4}" + inputs + "}\nstages:\n" +
        "- {name: hits, op: height_map, in: lidar, fn: count, pose: {from: pose}, resolution: 2, size: 3x1, origin: " +
        origin + "}\n- {name: cost, op: expr, formula: 254 * hits, type: u8}\noutputs: [cost]");
  }

  void move_to(double x, std::int64_t stamp) {
    const std::lock_guard lock(mutex_);
    transforms_[{"odom", "laser", stamp}] = {{x, 0, 0}};
  }

  void send(std::int64_t stamp) { runner_->receive(0, scan({stamp, "laser"}, {0, 1, 0})); }
};

TEST_F(RunningMap, EachScanHasThePoseOfItsStamp) {
  settings_.set = {"runtime.when_full=wait", "runtime.in_flight=3"};
  start_map();
  ASSERT_EQ(runner_->inputs().size(), 1U);
  for (int stamp = 0; stamp < 3; ++stamp) move_to(2 * stamp, stamp);
  for (int stamp = 0; stamp < 3; ++stamp) send(stamp);
  EXPECT_EQ(result(0).bytes, (Bytes{254, 0, 0}));
  EXPECT_EQ(result(1).bytes, (Bytes{0, 254, 0}));
  EXPECT_EQ(result(2).bytes, (Bytes{0, 0, 254}));
  EXPECT_EQ(result(2).header, (Header{2, "laser"}));
  EXPECT_EQ(result(2).route.map_frame, "odom");
  EXPECT_THAT(result(2).route.outlets, ElementsAre(Outlet{"cost/image"}, Outlet{"cost/grid", MessageKind::grid}));
}

TEST_F(RunningMap, WaitsForATransformThatComesLate) {
  settings_.tf_timeout_ms = 3'000'000;
  start_map();
  send(1);
  await([&] { return locked(look_ups_) > 2; });
  move_to(2, 1);
  EXPECT_EQ(result(0).bytes, (Bytes{0, 254, 0}));
  const int so_far = locked(look_ups_);
  send(2);
  await([&] { return locked(look_ups_) > so_far; });  // The runner must then stop without waiting for it.
}

TEST_F(RunningMap, AMissingTransformDropsTheFrameAndShows) {
  settings_.tf_timeout_ms = 5;
  start_map();
  for (const std::uint64_t count : {1, 2}) {
    send(static_cast<std::int64_t>(count));
    await([&] { return dropped(Drop::no_transform) == count; });
  }
  const Diagnosis diagnosis = diagnose(runner_->health(), {});
  EXPECT_EQ(diagnosis.level, Diagnosis::Level::warning);
  EXPECT_THAT(diagnosis.message, HasSubstr("no transform from 'laser' to 'odom': not at 2; dropped 2 (no_transform)"));
  EXPECT_THAT(locked(log_), Contains(HasSubstr("no transform")).Times(1));
  move_to(0, 3);
  send(3);
  EXPECT_EQ(result(0).header.stamp_ns, 3);
  EXPECT_EQ(runner_->health().pose_complaint, "");
}

TEST_F(RunningMap, TheGridFollowsALiveOrigin) {
  settings_.map_frame = "floor";
  start_map();
  move_to(0, 1);
  send(1);
  EXPECT_THAT(result(0).tensor.map.value().origin, ElementsAre(-1, 0));
  runner_->change({{"hits.origin", {-3, 0.5}}});
  send(1);
  EXPECT_THAT(result(1).tensor.map.value().origin, ElementsAre(-3, 0.5));
  EXPECT_EQ(result(1).bytes, (Bytes{0, 254, 0}));
  EXPECT_EQ(result(1).route.map_frame, "floor");
}

TEST_F(RunningMap, ThereIsNoGridWithoutAnOrigin) {
  settings_.sync_timeout_ms = 0;
  start_map("{from: corner}", ", corner: {type: f32, shape: [2]}");
  move_to(0, 0);
  send(0);
  runner_->receive(1, reals({2}, {0, 0}));
  EXPECT_THAT(result(0).route.outlets, ElementsAre(Outlet{"cost/image"}));
  EXPECT_THAT(locked(log_), Contains(HasSubstr("'cost' has no OccupancyGrid, since its origin comes from a tensor")));
}

TEST_F(RunningMap, ThereIsNoGridWithoutAFrame) {
  settings_ = {.config = settings_.config, .sync_timeout_ms = 0};
  start_map();
  runner_->receive(0, reals({3, 4}, {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0}));
  runner_->receive(1, scan({}, {}));
  EXPECT_THAT(result(0).route.outlets, ElementsAre(Outlet{"cost/image"}));
  EXPECT_THAT(locked(log_), Contains(HasSubstr("give the parameter 'map_frame'")));
}

TEST_F(Running, WarnsOfAnEncodingThatRosLacks) {
  start("inputs: {camera: {}}\nstages: []\noutputs: [camera]");
  EXPECT_EQ(run({{}, "nv21", 2, 2, 2, false, payload(Bytes(6))}).tensor.format, "nv21");
  EXPECT_THAT(locked(log_), Contains(HasSubstr("neither Humble nor Jazzy")).Times(0));
  EXPECT_EQ(run({{}, "nv12", 2, 2, 2, false, payload(Bytes(6))}).tensor.format, "nv12");
  EXPECT_THAT(locked(log_), Contains(HasSubstr("'camera' is nv12, an encoding that neither Humble nor Jazzy knows")));
}

TEST_F(Running, ARectifiedInputTakesPAndHasNoLens) {
  start(
      "inputs: {depth: {rectified: true}}\nstages: [{op: points}, {op: undistort, in: depth}]\noutputs: [points, "
      "depth, undistort]");
  runner_->receive(0, CameraInfoFields{stereo_camera(1, 1)});
  EXPECT_THAT(floats_of(run({{}, "32FC1", 1, 1, 4, false, payload({0, 0, 0, 0x40})})),
              Pointwise(FloatNear(1e-6), std::vector<float>{-0.45F, -0.25F, 2}));
  for (const std::size_t output : {1, 2}) {
    const Calibration camera = result(output).calibration.value();
    EXPECT_THAT(camera.camera_matrix, ElementsAre(20, 0, 4.5, 0, 20, 2.5, 0, 0, 1));
    EXPECT_EQ(camera.distortion, std::vector<double>(5));
    EXPECT_THAT(camera.rectification, ElementsAre(1, 0, 0, 0, 1, 0, 0, 0, 1));
    EXPECT_EQ(camera.projection, stereo_camera().projection);
  }
}

TEST(Routes, AnOutputKeepsItsTopicFromAnothersOutlet) {
  // As from a network whose second output is called `image`.
  const std::vector<TensorInfo> outputs = {{"pair", Type::u8, {2, 2}}, {"pair.image", Type::u8, {2, 2}}};
  std::vector<std::string> log;
  const auto routes = routes_of(outputs, {}, {}, {}, [&](LogLevel, const char* text) { log.emplace_back(text); });
  EXPECT_THAT(routes.at(0).outlets, IsEmpty());
  EXPECT_EQ(routes.at(1).topic, "pair/image");
  EXPECT_THAT(log, Contains(HasSubstr("'pair' is not on ~/out/pair/image")));
}

}  // namespace
}  // namespace pipeline_runtime::ros
