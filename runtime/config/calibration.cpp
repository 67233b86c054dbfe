#include "runtime/config/calibration.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "runtime/config/calibration_text.hpp"
#include "runtime/config/pipeline_file.hpp"
#include "runtime/config/yaml.hpp"
#include "runtime/tensor/stereo.hpp"

namespace pipeline_runtime {
namespace {

const Setting* find_any(const Setting& map, const Words& spellings) {
  for (const std::string_view spelling : spellings) {
    for (const Setting& item : map.items) {
      if (lowercase(item.key) == spelling) return &item;
    }
  }
  return nullptr;
}

/// A list, or a matrix with its numbers under `data`. Its `rows` and `cols` are ignored: some tools swap them.
std::vector<double> finite_numbers(const Setting& setting, std::size_t count = 0) {
  const Setting& data = setting.kind == Setting::Kind::map ? setting.require("data") : setting;
  std::vector<double> values;
  if (data.kind == Setting::Kind::scalar || !data.items.empty()) values = data.numbers().values;
  if (count != 0 && values.size() != count) setting.fail(fmt::format("has {} numbers, not {}", values.size(), count));
  const auto is_finite = [](double value) { return std::isfinite(static_cast<float>(value)); };
  if (!std::ranges::all_of(values, is_finite)) setting.fail("must be finite");
  return values;
}

Matrix3 left_square(const std::vector<double>& values) {
  const std::size_t columns = values.size() / 3;
  Matrix3 matrix{};
  for (std::size_t i = 0; i < matrix.size(); ++i) matrix[i] = values[i / 3 * columns + i % 3];
  return matrix;
}

/// A camera or projection matrix. One that is transposed, or cut from a wider one, has another last row.
Matrix3 intrinsic_matrix(const Setting& setting, std::size_t count) {
  const Matrix3 m = left_square(finite_numbers(setting, count));
  if (m != Matrix3{} && std::abs(m[6]) + std::abs(m[7]) + std::abs(m[8] - 1) > 1e-6) {
    setting.fail(fmt::format("has the last row {}, {}, {}, and not 0, 0, 1; write it row by row, as in fx, 0, cx, ...",
                             m[6], m[7], m[8]));
  }
  return m;
}

/// Only `rectify` needs what `work` finds, so a mistake there waits for it.
template <class Work>
void for_rectify(Camera& camera, Work work) {
  try {
    work();
  } catch (const Error& error) {
    camera.why_no_rectification = error.what();
  }
}

void read_rectification(const Setting& keys, Camera& camera) {
  const Setting* rotation = find_any(keys, {"rectification_matrix", "r"});
  const Setting* projection = find_any(keys, {"projection_matrix", "p"});
  if (rotation == nullptr || projection == nullptr) return;
  for_rectify(camera, [&] {
    Camera::Rectification given = {left_square(finite_numbers(*rotation, 9)), intrinsic_matrix(*projection, 12)};
    if (!inverse(product(given.matrix, given.rotation))) return;  // Zeros stand for none.
    if (given.matrix[0] <= 0 || given.matrix[4] <= 0) projection->fail("has a focal length that is not above 0");
    if (determinant(given.rotation) < 0) rotation->fail("mirrors the view, which no rotation does; check its signs");
    const std::vector<double> p = finite_numbers(*projection);
    given.shift = applied(inverse(given.matrix).value_or(Matrix3{}), {p[3], p[7], p[11]});
    camera.rectification = given;
  });
}

Pose read_pose(const Setting& setting) {
  const std::vector<double> m = finite_numbers(setting, 16);
  const Pose pose = {left_square({m.begin(), m.begin() + 12}), {m[3], m[7], m[11]}};
  const Matrix3 square = product(pose.rotation, transposed(pose.rotation));
  const auto is_near = [](double a, double b) { return std::abs(a - b) < 1e-2; };
  if (!std::ranges::equal(square, kIdentity, is_near) || m[12] != 0 || m[13] != 0 || m[14] != 0 || m[15] != 1)
    setting.fail("is not a rotation and a translation, with the last row 0, 0, 0, 1");
  return pose;
}

void read_lens(const Setting* model, const Setting* coefficients, Camera& camera) {
  const Words pinhole = {"plumb_bob", "rational_polynomial", "radtan", "radial-tangential", "pinhole", "none"};
  const Words fisheye = {"equidistant", "fisheye", "equi"};
  Words models = pinhole;
  models.insert(models.end(), fisheye.begin(), fisheye.end());
  if (coefficients != nullptr) camera.distortion = finite_numbers(*coefficients);
  const bool is_named = model != nullptr && model->kind != Setting::Kind::null && !model->text().empty();
  if (is_named && model->choice(models) >= pinhole.size()) camera.lens = Camera::Lens::fisheye;

  const std::size_t most = camera.lens == Camera::Lens::fisheye ? 4 : 14;
  while (camera.distortion.size() > most && camera.distortion.back() == 0) camera.distortion.pop_back();
  if (coefficients != nullptr && camera.distortion.size() > most) {
    coefficients->fail(fmt::format("has {} numbers; this lens model has at most {}", camera.distortion.size(), most));
  }
  camera.distortion.resize(most);
}

void check_size(const Setting& width, const Setting& height, Size image) {
  const Size made_for = {width.integer({0, INT32_MAX}), height.integer({0, INT32_MAX})};
  if (made_for == image) return;
  throw Mistake(width.place, fmt::format("this was made for {}x{}, and the image is {}x{}; calibrate at that size",
                                         made_for.width, made_for.height, image.width, image.height));
}

Camera with_intrinsics(double fx, double fy, double cx, double cy) { return {{fx, 0, cx, 0, fy, cy, 0, 0, 1}}; }

Camera read_kalibr(const Setting& keys, Size image) {
  if (const Setting* model = keys.find("camera_model"); model != nullptr && lowercase(model->text()) != "pinhole") {
    model->fail("is not supported; calibrate with Kalibr's pinhole model");
  }
  if (const Setting* resolution = keys.find("resolution")) {
    if (resolution->items.size() != 2) resolution->fail("must be [width, height]");
    check_size(resolution->items[0], resolution->items[1], image);
  }
  const std::vector<double> k = finite_numbers(keys.require("intrinsics"), 4);
  Camera camera = with_intrinsics(k[0], k[1], k[2], k[3]);
  const Setting& model = keys.require("distortion_model");
  const Setting* coefficients = find_any(keys, {"distortion_coeffs", "distortion_coefficients"});
  if (coefficients == nullptr && lowercase(model.text()) != "none") model.fail("has no 'distortion_coeffs'; add them");
  read_lens(&model, coefficients, camera);
  read_rectification(keys, camera);
  return camera;
}

/// From the rig's frame to a camera's: by EuRoC's T_BS or Kalibr's IMU, or else along Kalibr's chain from cam0.
std::optional<Pose> pose_on_rig(const Setting& keys, const Setting& file) {
  if (const Setting* to_rig = find_any(keys, {"t_bs", "t_imu_cam"})) return read_pose(*to_rig).inverse();
  const Setting* first = file.find("cam0");
  if (const Setting* from_rig = keys.find("T_cam_imu"); from_rig != nullptr) {
    if (&keys == first || keys.find("T_cn_cnm1") == nullptr) return read_pose(*from_rig);
  }
  if (&keys == first) return Pose{};
  Pose from_first;
  for (int number = 1; first != nullptr; ++number) {
    const Setting* link = file.find(fmt::format("cam{}", number));
    if (link == nullptr || link->find("T_cn_cnm1") == nullptr) break;
    from_first = read_pose(link->require("T_cn_cnm1")).after(from_first);
    if (link == &keys) return from_first.after(pose_on_rig(*first, file).value_or(Pose{}));
  }
  return std::nullopt;
}

/// With its place on the rig. Unless the file has R and P, cam0 is rectified with cam1, cam2 with cam3, and so on.
Camera read_rig_camera(const Setting& keys, const Setting& file, Size image) {
  Camera camera = read_kalibr(keys, image);
  for_rectify(camera, [&] {
    const std::optional<Pose> pose = pose_on_rig(keys, file);
    if (!pose) return;
    camera.mounted = std::make_shared<MountedCamera>(MountedCamera{camera, image, *pose});
    const bool is_numbered = keys.key.size() == 4 && keys.key.starts_with("cam") && is_digit(keys.key[3]);
    if (camera.rectification || !camera.why_no_rectification.empty() || !is_numbered) return;
    const Setting* partner = file.find(fmt::format("cam{}", (keys.key[3] - '0') ^ 1));
    if (const std::optional<Pose> other = partner != nullptr ? pose_on_rig(*partner, file) : std::nullopt)
      camera.rectification = rectify_pair(*camera.mounted, {read_kalibr(*partner, image), image, *other});
  });
  return camera;
}

/// From the sensor's pixels to those of a CameraInfo's `roi` and binning, if these give the image's size. As in ROS,
/// binning only divides.
std::optional<Matrix3> sensor_to_image(const Setting& keys, const Setting& width, const Setting& height, Size image) {
  const auto integer = [](const Setting* map, std::string_view key, std::int64_t otherwise) {
    const Setting* given = map != nullptr ? map->find(key) : nullptr;
    const std::int64_t value = given != nullptr ? given->integer({0, INT32_MAX}) : 0;
    return value != 0 ? value : otherwise;
  };
  const Size sensor = {width.integer({0, INT32_MAX}), height.integer({0, INT32_MAX})};
  if (sensor == image) return std::nullopt;
  const Setting* roi = keys.find("roi");
  const Size bin = {integer(&keys, "binning_x", 1), integer(&keys, "binning_y", 1)};
  const Size size = {integer(roi, "width", sensor.width) / bin.width,
                     integer(roi, "height", sensor.height) / bin.height};
  if (size != image) return std::nullopt;
  const auto real = [](std::int64_t number) { return static_cast<double>(number); };
  return product({1 / real(bin.width), 0, 0, 0, 1 / real(bin.height), 0, 0, 0, 1},
                 translation(-real(integer(roi, "x_offset", 0)), -real(integer(roi, "y_offset", 0))));
}

/// ROS's files and OpenCV's share their keys. A saved CameraInfo message uses single letters.
Camera read_camera_info(const Setting& keys, Size image) {
  const Setting* matrix = find_any(keys, {"camera_matrix", "cameramatrix", "k"});
  if (matrix == nullptr)
    throw Mistake(keys.place, "there is no 'camera_matrix'; give a ROS, OpenCV, Kalibr, KITTI or ZED file");
  const Setting* width = find_any(keys, {"image_width", "width"});
  const Setting* height = find_any(keys, {"image_height", "height"});
  std::optional<Matrix3> to_image;
  if (width != nullptr && height != nullptr) {
    to_image = sensor_to_image(keys, *width, *height, image);
    if (!to_image) check_size(*width, *height, image);
  }

  Camera camera{intrinsic_matrix(*matrix, 9)};
  const Setting* model = find_any(keys, {"distortion_model"});
  const Setting fisheye = Setting::of_text("distortion_model", "fisheye", keys.place);
  if (const Setting* flag = find_any(keys, {"fisheye_model"}); flag != nullptr && flag->number() != 0) model = &fisheye;
  const Setting* coefficients =
      find_any(keys, {"distortion_coefficients", "distcoeffs", "dist_coeffs", "dist_coeff", "d"});
  if (coefficients == nullptr) throw Mistake(keys.place, "there is no 'distortion_coefficients'; write [] for none");
  read_lens(model, coefficients, camera);
  read_rectification(keys, camera);
  if (to_image) camera.matrix = product(*to_image, camera.matrix);
  if (to_image && camera.rectification) camera.rectification->matrix = product(*to_image, camera.rectification->matrix);
  return camera;
}

Camera read_inline(const Setting& keys, Size image) {
  if (keys.find("camera_matrix") != nullptr) return read_camera_info(keys, image);
  keys.allow_keys({"fx", "fy", "cx", "cy", "distortion", "model"});
  const auto number = [&](std::string_view key) { return finite_numbers(keys.require(key), 1)[0]; };
  Camera camera = with_intrinsics(number("fx"), number("fy"), number("cx"), number("cy"));
  read_lens(keys.find("model"), keys.find("distortion"), camera);
  return camera;
}

Setting parse_calibration(std::string text, const std::string& path) {
  if (text.find("<opencv_storage>") != std::string::npos)
    throw Mistake(Place::named(path), "this is XML; save it as YAML");
  // OpenCV starts with "%YAML:1.0", which is no directive. Making it a comment works in UTF-16 too.
  if (const std::size_t percent = text.find('%'); percent <= 3) text[percent] = '#';
  Setting root = parse_yaml(text, start_of_file(path));
  if (root.kind != Setting::Kind::map)
    throw Mistake(root.place, "this is no calibration; give a ROS, OpenCV, Kalibr, KITTI or ZED file");
  return root;
}

Camera read_file(const std::string& named, Size image) {
  const std::string path = calibration_file(named);
  std::string chosen = named.substr(std::min(path.size() + 1, named.size()));
  const std::string text = read_yaml_text(path);
  std::optional<Setting> translated = translate_calibration(text, path, chosen, image);
  if (translated) chosen.clear();
  const Setting root = translated ? std::move(*translated) : parse_calibration(text, path);
  if (chosen.empty() && root.find("cam0") != nullptr) chosen = "cam0";
  const Setting* keys = chosen.empty() ? &root : root.find(chosen);
  if (keys == nullptr) {
    Words cameras;
    for (const Setting& item : root.items) {
      if (item.find("intrinsics") != nullptr) cameras.emplace_back(item.key);
    }
    throw Mistake(root.place, fmt::format("there is no camera {}; {}", quote(chosen), suggest(chosen, cameras)));
  }
  return keys->find("intrinsics") != nullptr ? read_rig_camera(*keys, root, image) : read_camera_info(*keys, image);
}

/// Tries a rational lens's radial factor in f32, on rays that reach the image.
bool needs_precision(const Camera& camera, Size image) {
  constexpr double kTolerablePixels = 0.02;
  constexpr int kRays = 4096;
  const std::vector<double>& k = camera.distortion;
  if (camera.lens == Camera::Lens::fisheye || (k[5] == 0 && k[6] == 0 && k[7] == 0)) return false;
  const auto radial = [&]<class Real>(Real t) {
    const auto series = [&](std::size_t a, std::size_t b, std::size_t c) {
      return 1 +
             t * std::fma(std::fma(static_cast<Real>(k[c]), t, static_cast<Real>(k[b])), t, static_cast<Real>(k[a]));
    };
    return series(0, 1, 4) / series(5, 6, 7);
  };
  const double corner = std::hypot(image.width, image.height) / 2 / camera.matrix[0];
  for (int ray = 1; ray <= kRays; ++ray) {
    const double r = 2 * corner * ray / kRays;
    const auto t = static_cast<float>(r * r);
    const double exact = radial(double{t});
    if (std::abs(r * exact) < corner && std::abs(radial(t) - exact) * r * camera.matrix[0] > kTolerablePixels)
      return true;
  }
  return false;
}

Camera as_rectified(const Camera& raw, const Setting& setting) {
  const bool is_straight =
      raw.lens == Camera::Lens::pinhole && std::ranges::all_of(raw.distortion, [](double k) { return k == 0; });
  if (!raw.why_no_rectification.empty()) setting.fail("cannot serve rectified images: " + raw.why_no_rectification);
  if (!raw.rectification && !is_straight) {
    setting.fail(
        "has distortion and no R and P, so it does not describe rectified images; give their {fx, fy, cx, cy}");
  }
  const Camera::Rectification done = raw.rectification.value_or(
      Camera::Rectification{kIdentity, raw.matrix, raw.mounted ? raw.mounted->from_rig.shift : Vector3{}});
  return {.matrix = done.matrix,
          .distortion = std::vector<double>(14),
          .rectification = Camera::Rectification{kIdentity, done.matrix, done.shift},
          .state = LensState::rectified};
}

}  // namespace

std::string calibration_file(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored) ? path : path.substr(0, path.rfind('#'));
}

Camera read_calibration(const Setting& setting, const std::string& folder, Size image, bool is_rectified) {
  const bool is_inline = setting.kind == Setting::Kind::map;
  const std::string path = is_inline ? "" : resolve_path(setting, folder);
  Camera camera =
      is_inline ? read_inline(setting, image) : pointing_at(setting.place, [&] { return read_file(path, image); });
  if (!(camera.matrix[0] > 0 && camera.matrix[4] > 0) || !inverse(camera.matrix)) {
    setting.fail("has a focal length that is not above 0; calibrate the camera");
  }
  camera.needs_precision = needs_precision(camera, image);
  return is_rectified ? as_rectified(camera, setting) : camera;
}

bool states_size(const Setting& calibration, Size size) {
  const Setting* width = find_any(calibration, {"image_width", "width"});
  const Setting* height = find_any(calibration, {"image_height", "height"});
  return width != nullptr && height != nullptr &&
         Size{width->integer({0, INT32_MAX}), height->integer({0, INT32_MAX})} == size;
}

}  // namespace pipeline_runtime
