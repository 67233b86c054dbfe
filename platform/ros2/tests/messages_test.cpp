// What is read from messages, and what goes into them.
#include <cmath>
#include <map>

#include "logic/assembly.hpp"
#include "logic/encoding.hpp"
#include "logic/health.hpp"
#include "support.hpp"

namespace pipeline_runtime::ros {
namespace {

using testing::Contains;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pair;
using testing::Pointwise;

InputDeclaration declared(const std::string& keys) {
  return Description::parse("inputs: {a: " + keys + "}\nstages: [{op: relu}]\noutputs: [relu]").inputs().at(0);
}

ImageFields image(const std::string& encoding, std::uint32_t step = 64, std::size_t bytes = 512) {
  return {.encoding = encoding, .width = 4, .height = 2, .step = step, .data = payload(Bytes(bytes))};
}

TEST(Incoming, AnEncodingOfPlainNumbersMeansWhatTheFileSaysIfThatFits) {
  const auto form = [](const std::string& keys, const std::string& encoding) {
    return read_sample(declared(keys), image(encoding)).form;
  };
  EXPECT_EQ(form("{format: mono16}", "16UC1").format, "mono16");
  EXPECT_EQ(form("{format: bgr8}", "8UC3").format, "bgr8");
  EXPECT_EQ(form("{format: bgr8}", "rgb8").format, "rgb8");
  EXPECT_EQ(form("{format: depth16}", "32FC1").format, "32FC1");
  EXPECT_EQ(form("{format: nv12}", "8UC1").format, "8UC1");
  EXPECT_EQ(form("{}", "16UC1").format, "16UC1");
  EXPECT_EQ(form("{type: f32, shape: [9, 9]}", "32FC1"), (Form{"", Type::f32, {2, 4}}));
  EXPECT_EQ(form("{}", "16SC2"), (Form{"", Type::i16, {2, 4, 2}}));
}

TEST(Incoming, RefusesAnImageThatContradictsItself) {
  const auto cause = [](const ImageFields& fields) { return refusal([&] { read_sample({}, fields); }); };
  EXPECT_THAT(cause(image("rgb8", 11)), HasSubstr("needs a step of at least 12"));
  EXPECT_THAT(cause(image("rgb8", 16, 27)), HasSubstr("is cut off"));
  EXPECT_EQ(cause(image("rgb8", 16, 28)), "nothing was refused");
  EXPECT_THAT(cause(image("nv12", 4, 8)), HasSubstr("is cut off"));
  EXPECT_THAT(cause(image("mono8", UINT32_MAX)), HasSubstr("is cut off"));
  EXPECT_THAT(cause({.encoding = "rgba8", .width = UINT32_MAX, .height = UINT32_MAX}), HasSubstr("is cut off"));
  EXPECT_THAT(cause({.encoding = "mono8"}), HasSubstr("is empty"));
  for (const char* encoding : {"", "1", "64FC1", "8UC5", "jpeg"}) {
    EXPECT_THAT(cause(image(encoding)), HasSubstr("has an encoding that no pipeline reads")) << encoding;
  }
}

TEST(Incoming, RefusesATensorThatContradictsItself) {
  const auto cause = [](const std::string& type, const Shape& shape) {
    return refusal([&] { read_sample({}, TensorFields{{}, type, shape, payload(Bytes(12))}); });
  };
  EXPECT_EQ(cause("f16", {2, 3}), "nothing was refused");
  EXPECT_THAT(cause("f32", {2, 3}), HasSubstr("needs 24"));
  EXPECT_THAT(cause("u8", {(1LL << 62) + 3, 4}), HasSubstr("needs"));
  EXPECT_THAT(cause("u8", {-3, -4}), HasSubstr("is empty"));
  EXPECT_THAT(cause("u8", {}), HasSubstr("is empty"));
  EXPECT_THAT(cause("f64", {2}), HasSubstr("has a type that no pipeline reads"));
}

TEST(Incoming, TakesATensorWhereNoImageCanHoldTheInput) {
  for (const char* keys : {"{}", "{format: nv12, size: 8}", "{type: f32, shape: [8, 8, 3]}"}) {
    EXPECT_TRUE(takes_images(declared(keys))) << keys;
  }
  for (const char* keys : {"{type: f32, shape: [3, 8, 8]}", "{type: f16, shape: [8, 8]}", "{type: u8, shape: [8]}"}) {
    EXPECT_FALSE(takes_images(declared(keys))) << keys;
  }
}

TEST(Incoming, AppliesACamerasCropAndBinning) {
  const Calibration sent = read_calibration({stereo_camera(), 2, 0, 2, 1, 4, 2}).value();
  EXPECT_EQ(Shape({sent.width, sent.height}), Shape({2, 2}));
  EXPECT_THAT(sent.camera_matrix, ElementsAre(5, 0, 0.75, 0, 12, 0.5, 0, 0, 1));
  EXPECT_THAT(sent.projection, ElementsAre(10, 0, 1.25, -1, 0, 20, 1.5, 0, 0, 0, 1, 0));
}

TEST(Incoming, KnowsAnUncalibratedCameraAndABrokenOne) {
  EXPECT_FALSE(read_calibration({{.width = 8, .height = 4}}));
  Calibration broken = stereo_camera();
  broken.distortion[1] = NAN;
  EXPECT_THAT(refusal([&] { read_calibration({broken}); }), HasSubstr("not finite"));
}

TEST(Incoming, FindsTheCameraInfoOfATopic) {
  EXPECT_EQ(camera_info_topic("/front/image_raw"), "/front/camera_info");
  EXPECT_EQ(camera_info_topic("/image"), "/camera_info");
  EXPECT_EQ(camera_info_topic("/pipeline/in/left"), "/pipeline/in/left/camera_info");
  EXPECT_EQ(camera_info_topic("/first/out/small"), "/first/out/small/camera_info");
  EXPECT_EQ(camera_info_topic("/first/out/small/image"), "/first/out/small/camera_info");
  EXPECT_EQ(camera_info_topic("/front/image_raw/compressed"), "/front/camera_info");
  EXPECT_EQ(camera_info_topic("/depth/image_raw/compressedDepth"), "/depth/camera_info");
  EXPECT_EQ(camera_info_topic("/pipeline/in/compressed"), "/pipeline/in/compressed/camera_info");
}

TEST(Outgoing, NamesEncodingsAsRosDoes) {
  EXPECT_EQ(encoding_of({"", Type::u16, {2, 4}, "depth16"}), "16UC1");
  EXPECT_EQ(encoding_of({"", Type::u8, {2, 4, 2}, "uyvy"}), "yuv422");
  EXPECT_EQ(encoding_of({"", Type::u8, {2, 4}, "bayer_rggb8"}), "bayer_rggb8");
  EXPECT_EQ(encoding_of({"", Type::i16, {2, 4}}), "16SC1");
  EXPECT_EQ(encoding_of({"", Type::f32, {2, 4, 3}}), "32FC3");
  EXPECT_FALSE(encoding_of({"", Type::u32, {3, 256}}));
  EXPECT_FALSE(encoding_of({"", Type::u8, {3, 4, 4}, "rgb8", /*planar=*/true}));
  EXPECT_FALSE(encoding_of({"", Type::u8, {2, 4, 4}, "mono8", false, /*stacked=*/true}));
}

TEST(Outgoing, GivesSizesAndSteps) {
  const auto numbers = [](Grid grid) { return Shape{grid.width, grid.height, grid.step}; };
  EXPECT_EQ(numbers(image_grid({"", Type::u16, {2, 4, 3}, "rgb16"})), Shape({4, 2, 24}));
  EXPECT_EQ(numbers(image_grid({"", Type::u8, {6, 8}, "nv12"})), Shape({8, 4, 8}));
  EXPECT_EQ(numbers(cloud_grid({"", Type::f32, {2, 4, 3}})), Shape({4, 2, 48}));
  EXPECT_EQ(numbers(cloud_grid({"", Type::f32, {5, 3}})), Shape({5, 1, 60}));
  EXPECT_THAT(refusal([] { message_kind({"a", Type::u8, {2, 4, 3}}, true); }), HasSubstr("a point cloud is f32"));
}

class TwoCameras : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    const Description file = Description::parse(R"(
inputs: {left: {}, offset: {values: [1]}, right: {}}
stages:
  - {name: half, op: resize, factor: 0.5, in: right}
  - {name: straight, op: undistort}
  - {name: rectified, op: rectify, in: half}
  - {name: flipped, op: flip, axis: horizontal, in: right}
  - {name: window, op: crop, x: 2, y: 1, size: 4x2, in: left}
  - {name: levels, op: histogram}
  - {name: both, op: stack, in: [left, right]}
outputs: [half, straight, rectified, flipped, window, levels, both]
runtime: {backend: cpu}
)");
    const Form form{.format = "mono8", .shape = {4, 8}};
    const Assembly assembly(file, {{"left", form}, {"right", form, stereo_camera()}}, {}, {});
    for (std::size_t i = 0; i < assembly.routes.size(); ++i) {
      outputs[assembly.routes[i].topic] = {assembly.routes[i], assembly.pipeline.outputs()[i]};
    }
  }

  static std::optional<Calibration> camera(const std::string& name) {
    return output_calibration(outputs.at(name).second, stereo_camera());
  }

  static inline std::map<std::string, std::pair<Route, TensorInfo>> outputs;
  static constexpr std::array<double, 12> kHalfProjection = {10, 0, 2, -1, 0, 10, 1, 0, 0, 0, 1, 0};
};

TEST_F(TwoCameras, EachOutputKnowsItsInput) {
  for (const char* name : {"half", "straight", "rectified", "flipped"})
    EXPECT_EQ(outputs[name].first.input, 1U) << name;
  EXPECT_EQ(outputs["window"].first.input, 0U);
  EXPECT_EQ(outputs["levels"].first.input, 0U);
  EXPECT_FALSE(outputs["levels"].first.has_camera);
  EXPECT_FALSE(outputs["both"].first.input);
}

TEST_F(TwoCameras, AResizedImageKeepsItsLens) {
  const Calibration half = camera("half").value();
  EXPECT_EQ(Shape({half.width, half.height}), Shape({4, 2}));
  EXPECT_THAT(half.camera_matrix, ElementsAre(5, 0, 1.5, 0, 6, 0.5, 0, 0, 1));
  EXPECT_EQ(half.distortion, stereo_camera().distortion);
  EXPECT_EQ(half.rectification, stereo_camera().rectification);
  EXPECT_EQ(half.projection, kHalfProjection);
}

TEST_F(TwoCameras, AnUndistortedImageIsStillToBeRectified) {
  const Calibration straight = camera("straight").value();
  EXPECT_EQ(straight.distortion, std::vector<double>(5));
  EXPECT_EQ(straight.rectification, stereo_camera().rectification);
  EXPECT_EQ(straight.projection, kHalfProjection);
}

TEST_F(TwoCameras, ARectifiedImageKeepsTheBaseline) {
  const Calibration rectified = camera("rectified").value();
  EXPECT_THAT(rectified.camera_matrix, Pointwise(DoubleNear(1e-12), Matrix3{10, 0, 2, 0, 10, 1, 0, 0, 1}));
  EXPECT_EQ(rectified.distortion, std::vector<double>(5));
  EXPECT_THAT(rectified.rectification, ElementsAre(1, 0, 0, 0, 1, 0, 0, 0, 1));
  EXPECT_EQ(rectified.projection, kHalfProjection);
}

TEST_F(TwoCameras, NoCameraInfoDescribesAFlippedImage) { EXPECT_FALSE(camera("flipped")); }

class Diagnostics : public testing::Test {
 protected:
  Diagnostics() {
    before_ = {.inputs = {{"left", 5}, {"right", 5}}, .builds = 1, .report = Report{"cuda", "Orin"}};
    before_.dropped(Drop::full) = 4;
    now_ = before_;
    for (InputHealth& input : now_.inputs) ++input.received;
  }

  std::string warning() {
    const Diagnosis diagnosis = diagnose(now_, before_);
    EXPECT_EQ(diagnosis.level, Diagnosis::Level::warning);
    return diagnosis.message;
  }

  Health before_;
  Health now_;
};

TEST_F(Diagnostics, CarryTheBackEndTheStepsAndOldDropsWithoutAWarning) {
  now_.report.value().steps = {{.stages = {"gray", "blur"}, .latency_us = {9, 0, 7.5, 0, 8, 12}}};
  const Diagnosis diagnosis = diagnose(now_, before_);
  EXPECT_EQ(diagnosis.level, Diagnosis::Level::ok);
  EXPECT_EQ(diagnosis.hardware, "Orin");
  EXPECT_THAT(diagnosis.values, Contains(Pair("backend", "cuda")));
  EXPECT_THAT(diagnosis.values, Contains(Pair("dropped: full", "4")));
  EXPECT_THAT(diagnosis.values, Contains(Pair("step 0: kernel gray, blur (us)", "p50 7.5, p99 8.0, max 12.0")));
}

TEST_F(Diagnostics, WarnOfTheCpu) {
  now_.report.value().fallback = "no driver";
  EXPECT_EQ(warning(), "fell back to the CPU: no driver");
}

TEST_F(Diagnostics, WarnOfWhatIsNew) {
  now_.inputs[0].received = 5;
  now_.inputs[1].reused = 1;
  now_.dropped(Drop::full) = 6;
  now_.report.value().late = 3;
  EXPECT_EQ(warning(),
            "nothing arrives for 'left'; 'right' is late, and its last frame is reused; dropped 2 (full); 3 over the "
            "deadline");
}

TEST_F(Diagnostics, WarnOfWhatTheMiddlewareLost) {
  before_.inputs[1].lost = 2;
  now_.inputs[1].lost = 5;
  EXPECT_EQ(warning(), "the middleware lost 3 of 'right'");
  EXPECT_THAT(diagnose(now_, before_).values, Contains(Pair("lost: right", "5")));
}

TEST_F(Diagnostics, AFailureIsAnError) {
  now_.failure = "the device is lost";
  EXPECT_EQ(diagnose(now_, before_).level, Diagnosis::Level::error);
  EXPECT_EQ(diagnose(now_, before_).message, now_.failure);
}

}  // namespace
}  // namespace pipeline_runtime::ros
