#include <fmt/core.h>

#include <set>

#include "runtime/program/program.hpp"
#include "runtime/stage/custom.hpp"
#include "runtime/stage/stage.hpp"

namespace pipeline_runtime {
namespace {

bool has_padded_rows(const Spec& spec) {
  const Layout layout(spec.type, spec.shape);
  return layout.rows > 1 && layout.pitch != layout.row_bytes;
}

/// A step's tensors have no padding, so one that would is handed over as a single row.
Spec unpadded(const Spec& spec) { return has_padded_rows(spec) ? spec.rearranged({element_count(spec.shape)}) : spec; }

Tensor reshaped(Stage& stage, const Tensor& tensor, const Spec& spec) {
  return tensor.shape == spec.shape ? tensor : stage.define(spec, tensor.in_order_as(spec.shape));
}

StepSetup setup_of(Stage& stage, const StepStage& custom) {
  StepSetup setup{stage.name()};
  for (const Tensor& input : stage.inputs()) setup.inputs.push_back(input.info(input.name));
  for (const StageParameter& parameter : custom.parameters) {
    const std::string& name = parameter.name;
    if (parameter.kind == StageParameter::Kind::number) {
      setup.numbers[name] = stage[name].number();
    } else if (stage.has(name)) {
      setup.texts[name] = parameter.kind == StageParameter::Kind::path ? stage.path(name) : stage[name].text();
    } else {
      setup.texts[name] = "";
    }
  }
  return setup;
}

std::vector<TensorInfo> results_of(Stage& stage, const StepStage& custom, const StepSetup& setup) {
  std::vector<TensorInfo> results;
  try {
    results = custom.results(setup);
  } catch (const std::exception& refusal) {
    stage.fail(refusal.what());
  }
  if (results.empty()) stage.fail(fmt::format("{} gives no result", custom.op));
  std::set<std::string> names;
  for (const TensorInfo& result : results) {
    if (results.size() == 1 || (is_identifier(result.name) && names.insert(result.name).second)) continue;
    stage.fail(fmt::format("{} gives several results, and {} is no name of its own", custom.op, quote(result.name)));
  }
  return results;
}

/// A camera matrix says nothing of the lens, so that is taken to be the first input's.
Geometry geometry_of(const TensorInfo& result, std::size_t image, const Tensor& input) {
  Geometry geometry{result.transforms[image]};
  if (!input.geometry.empty()) geometry.picture = input.geometry[std::min(image, input.geometry.size() - 1)].picture;
  if (image >= result.camera_matrices.size()) return geometry;
  const std::optional<Camera> known = image < input.geometry.size() ? input.geometry[image].camera : std::nullopt;
  Camera camera = known.value_or(Camera{.distortion = std::vector<double>(14)});
  if (camera.matrix != result.camera_matrices[image]) camera.rectification.reset();
  camera.matrix = result.camera_matrices[image];
  geometry.camera = std::move(camera);
  return geometry;
}

Spec spec_of(const TensorInfo& result, const Stage& stage) {
  if (const std::string problem = shape_problem(result.shape); !problem.empty()) stage.fail(problem);
  Spec spec{.type = result.type,
            .shape = result.shape,
            .format = find_format(result.format),
            .planar = result.planar,
            .stacked = result.stacked,
            .map = result.map};
  // TensorInfo cannot say these, so a result that looks like the first input has them too.
  const Tensor& first = stage.input();
  spec.yuv = first.yuv;
  spec.classes = first.classes && spec.type == first.type && spec.shape == first.shape;
  spec.colored = spec.is(Format::Family::color) || (first.colored && spec.shape == first.shape);
  if (result.type == Type::i64) stage.fail("a result cannot be i64; use i32");
  if (!result.format.empty() && (spec.format == nullptr || !spec.can_hold(*spec.format))) {
    stage.fail(
        fmt::format("its result {} cannot have the format {}", describe(spec.type, spec.shape), quote(result.format)));
  }
  if ((spec.planar || spec.stacked) && spec.rank() < 3) stage.fail("a planar or stacked result has 3 or 4 dimensions");
  for (std::size_t image = 0; image < result.transforms.size(); ++image) {
    spec.geometry.push_back(geometry_of(result, image, stage.input()));
  }
  return spec;
}

}  // namespace

Results lower_formula_stage(Stage& stage, const FormulaStage& custom, const StageType& expr) {
  const Place& place = stage["op"].place;
  Setting formulas{.kind = Setting::Kind::list, .place = place, .key = "formula"};
  for (const std::string& formula : custom.formula)
    formulas.items.push_back(Setting::of_text("formula", formula, place));
  Setting params{.kind = Setting::Kind::map, .place = place, .key = "params"};
  for (const StageParameter& parameter : custom.parameters) params.put(stage[parameter.name]);

  Setting keys = stage.keys();
  keys.put(formulas.items.size() == 1 ? formulas.items[0] : formulas);
  keys.put(params);
  if (custom.keeps_type && !stage.has("type")) keys.put(Setting::of_text("type", name_of(stage.input().type), place));
  std::vector<Tensor> inputs = stage.inputs();
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i].name = custom.inputs[i];
  Stage as_expr = stage.with(keys, std::move(inputs));
  return expr.lower(as_expr);
}

Results lower_step_stage(Stage& stage, const std::shared_ptr<const StepStage>& custom) {
  for (const StageParameter& parameter : custom->parameters) {
    if (stage.source_of(parameter.name) == nullptr) continue;
    stage[parameter.name].fail(
        "reaches a step's own code on the host, so no tensor can give it; make the tensor an input of the step");
  }
  ExternalCall step{custom, setup_of(stage, *custom)};
  step.results = results_of(stage, *custom, step.setup);
  for (const StageParameter& parameter : custom->parameters) {
    if (parameter.kind != StageParameter::Kind::number) continue;
    step.parameters.push_back(stage.live(stage[parameter.name].number())->number);
  }
  for (const Tensor& input : stage.inputs()) {
    // A graph has its addresses built in, and those of a frame's inputs and outputs change.
    const Spec spec = unpadded(input);
    step.reads.push_back(
        (custom->capturable ? stage.define(spec, input.in_order_as(spec.shape)) : reshaped(stage, input, spec)).id);
  }
  std::vector<Tensor> written;
  for (const TensorInfo& result : step.results) {
    step.writes.push_back(written.emplace_back(stage.add_tensor(unpadded(spec_of(result, stage)))).id);
  }
  stage.add_call(step);

  std::vector<Tensor> results;
  for (std::size_t i = 0; i < written.size(); ++i) {
    const Spec spec = spec_of(step.results[i], stage);
    results.push_back(custom->capturable ? stage.result(spec, written[i].in_order_as(spec.shape))
                                         : stage.result(reshaped(stage, written[i], spec)));
    results.back().name = step.results[i].name;
  }
  return results.size() > 1 ? Results(std::move(results)) : results[0];
}

}  // namespace pipeline_runtime
