#include "logic/assembly.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>

#include "logic/encoding.hpp"

namespace pipeline_runtime::ros {
namespace {

auto fields(const Calibration& c) {
  return std::tie(c.width, c.height, c.camera_matrix, c.distortion_model, c.distortion, c.rectification, c.projection);
}

Description filled_in(Description description, const Setup& setup) {
  for (const auto& [name, form, calibration] : setup) {
    if (form.format.empty()) {
      description.set_input({.name = name, .type = form.type, .shape = form.shape, .columns = form.columns});
    } else {
      description.set_input(name, form.format, form.shape[1], form.shape[0]);
    }
    if (calibration) description.set_calibration(name, *calibration);
  }
  return description;
}

}  // namespace

bool InputSetup::operator==(const InputSetup& other) const {
  if (name != other.name || form != other.form) return false;
  return calibration && other.calibration ? fields(*calibration) == fields(*other.calibration)
                                          : !calibration && !other.calibration;
}

std::string describe(const Setup& setup) {
  std::vector<std::string> inputs;
  for (const auto& [name, form, calibration] : setup) {
    const std::string what = form.format.empty()
                                 ? fmt::format("{}[{}]", type_name(form.type), fmt::join(form.shape, ", "))
                                 : fmt::format("{}x{} {}", form.shape[1], form.shape[0], form.format);
    inputs.push_back(fmt::format("{} {} {} camera_info", name, what, calibration ? "with" : "without"));
  }
  return fmt::format("{}", fmt::join(inputs, ", "));
}

Assembly::Assembly(const Description& file, Setup wanted, const std::vector<std::string>& clouds, const Logger& log)
    : setup(std::move(wanted)), pipeline(filled_in(file, setup), log) {
  const std::vector<StageReport> stages = pipeline.report().stages;
  for (const TensorInfo& output : pipeline.outputs()) {
    const auto stage = std::ranges::find(stages, output.name, &StageReport::name);
    const bool is_cloud = std::ranges::count(clouds, output.name) > 0 ||
                          (stage != stages.end() && stage->op == "points" && output.type == Type::f32);
    std::string topic = output.name;
    std::ranges::replace(topic, '.', '/');  // A custom stage's STAGE.NAME.
    Route& route = routes.emplace_back(Route{topic, message_kind(output, is_cloud)});
    const auto input = std::ranges::find(pipeline.inputs(), output.source, &TensorInfo::name);
    if (input != pipeline.inputs().end()) route.input = input - pipeline.inputs().begin();
    route.has_camera = route.input && route.kind == MessageKind::image && output.transforms.size() == 1;
  }
}

}  // namespace pipeline_runtime::ros
