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

std::vector<std::string> names_of(const Setup& setup) {
  std::vector<std::string> names;
  for (const InputSetup& input : setup) names.push_back(input.name);
  return names;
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

Assembly::Assembly(const Description& file, Setup wanted, const RouteRules& rules, const Logger& log)
    : setup(std::move(wanted)),
      pipeline(filled_in(file, setup), log),
      routes(routes_of(pipeline.outputs(), pipeline.report().stages, names_of(setup), rules, log)) {}

Frame Assembly::frame_of(const std::vector<Sample>& samples) const {
  Frame frame;
  for (const TensorInfo& input : pipeline.inputs())
    frame.inputs.push_back(samples.at(std::ranges::find(setup, input.name, &InputSetup::name) - setup.begin()).view);
  return frame;
}

}  // namespace pipeline_runtime::ros
