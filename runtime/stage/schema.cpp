// The pipeline file as a JSON Schema, draft 7, for editors. It knows each fixed word only in its usual spelling.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "pipeline_runtime/reference.hpp"
#include "runtime/config/setting.hpp"
#include "runtime/stage/custom.hpp"

namespace pipeline_runtime {
namespace {

/// With @MARKS@ for what the declarations fill in.
constexpr std::string_view kSchema = R"json({
  "$schema": "http://json-schema.org/draft-07/schema#",
  "title": "pipeline-runtime's pipeline file",
  "type": "object", "required": ["inputs"], "additionalProperties": false,
  "properties": {
    "version": {"const": 1},
    "name": {"type": ["string", "number"]},
    "inputs": {"type": "object", "minProperties": 1, "additionalProperties": {"$ref": "#/definitions/input"}},
    "stages": {"$ref": "#/definitions/stages"},
    "outputs": {"description": "Names, or a map from names to the paths that they are written to", "type": ["string", "array", "object"]},
    "runtime": {"type": ["object", "null"], "additionalProperties": false, "properties": {
      "backend": {"enum": ["auto", "cuda", "cpu"]},
      "streams": {"description": "The most compute streams to use", "type": "integer", "minimum": 1},
      "in_flight": {"description": "Frames under way at once", "type": "integer", "minimum": 1},
      "fuse": {"type": "boolean"},
      "rows": {"enum": ["any", "aligned"]},
      "launch": {"enum": ["auto", "graph", "streams"]},
      "memory": {"enum": ["auto", "copy", "mapped"]},
      "priority": {"description": "high puts its kernels before those of its neighbours in the process", "enum": ["normal", "high"]},
      "when_full": {"enum": ["auto", "wait", "drop_oldest", "drop_newest"]},
      "sync_ms": {"description": "Matches sequences by their frames' times, within this", "allOf": [{"$ref": "#/definitions/number"}]},
      "deadline_ms": {"description": "Frames slower than this are counted as late", "allOf": [{"$ref": "#/definitions/number"}]}}}
  },
  "definitions": {
    "number": {"type": ["number", "string"], "pattern": "^[-+.0-9eE/ ]+$|^[-+]?\\.?(inf|nan)$|\\$each"},
    "numbers": {"anyOf": [{"$ref": "#/definitions/number"}, {"type": "array", "minItems": 1, "items": {"$ref": "#/definitions/number"}}]},
    "size": {"type": ["integer", "string"], "minimum": 1, "pattern": "^[0-9]+( *[xX\u00d7] *[0-9]+)?$|\\$each"},
    "from": {"description": "A tensor gives the numbers in each frame", "type": "object", "required": ["from"], "additionalProperties": false, "properties": {"from": {"type": "string"}}},
    "each": {"type": "string", "pattern": "\\$each"},
    "type": {"enum": [@TYPES@]},
    "format": {"enum": [@FORMATS@, "8UC1", "16UC1", "32FC1", "yuv422", "yuv422_yuy2"]},
    "input": {"type": ["object", "null"], "additionalProperties": false, "properties": {
      "format": {"$ref": "#/definitions/format"},
      "size": {"$ref": "#/definitions/size"},
      "type": {"$ref": "#/definitions/type"},
      "shape": {"$ref": "#/definitions/numbers"},
      "source": {"description": "pattern, a file, a folder, a glob, a recording's FILE#/topic, -, /dev/videoN, rtsp://ADDRESS or gst:DESCRIPTION", "type": "string"},
      "values": {"description": "The tensor itself", "type": ["array", "number", "string"]},
      "constant": {"description": "Loaded once and kept on the device", "type": "boolean"},
      "calibration": {"description": "A ROS, OpenCV, Kalibr, KITTI or ZED file, or {fx, fy, cx, cy}", "type": ["string", "object"]},
      "rectified": {"description": "The images are rectified already, so the calibration's P is their camera matrix", "type": "boolean"},
      "columns": {"description": "Makes it a list, with these columns", "type": ["array", "string"]},
      "capacity": {"description": "The most rows that a frame of a list may have", "type": "integer", "minimum": 1},
      "upright": {"description": "Applies a picture's or a video's rotation tag", "type": "boolean"},
      "pitch": {"description": "Bytes from one row of a raw frame to the next", "type": "integer", "minimum": 1},
      "color_space": {"enum": ["bt601", "bt709", "bt2020"]},
      "color_range": {"enum": ["limited", "full"]}}},
    "stages": {"type": ["array", "null"], "items": {
      "type": "object",
      "if": {"required": ["each"]},
      "then": {"required": ["stages"], "additionalProperties": false, "properties": {
        "each": {"description": "The stages exist once for each name, which replaces $each", "type": ["array", "string"]},
        "stages": {"$ref": "#/definitions/stages"}}},
      "else": {"$ref": "#/definitions/stage"}}},
    "stage": {
      "required": ["op"],
      "properties": {
        "name": {"type": "string"},
        "in": {"description": "What it reads; the stage above by default", "type": ["string", "array", "object"]},
        "type": {"$ref": "#/definitions/type"},
        "format": {"anyOf": [{"$ref": "#/definitions/format"}, {"const": "none"}]},
        "fuse": {"description": "false gives it a kernel of its own", "type": "boolean"},
        "iterations": {"description": "That many copies in a row", "type": "integer", "minimum": 1},
        "op": {"anyOf": [{"$ref": "#/definitions/each"}@OPS@]}},
      "allOf": [@PARAMETERS@]}
  }
}
)json";

std::string json_text(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const bool is_special = c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ';
    safe += is_special ? fmt::format("\\u{:04x}", static_cast<int>(c)) : std::string(1, c);
  }
  return '"' + safe + '"';
}

/// YAML reads a word such as 90 as a number.
std::string json_words(const Words& words) {
  std::vector<std::string> items;
  for (const std::string_view word : words) items.push_back(parse_decimal(word) ? std::string(word) : json_text(word));
  return fmt::format("{}", fmt::join(items, ", "));
}

std::string or_from(const std::string& constraints) {
  return fmt::format(R"("anyOf": [{{{}}}, {{"$ref": "#/definitions/from"}}])", constraints);
}

std::string constraints_on(const Parameter& parameter) {
  const auto like = [](std::string_view definition) {
    return fmt::format(R"("allOf": [{{"$ref": "#/definitions/{}"}}])", definition);
  };
  std::string bounds;
  if (parameter.low > -1e9) bounds += fmt::format(R"(, "minimum": {:g})", parameter.low);
  if (parameter.high < 1e9) bounds += fmt::format(R"(, "maximum": {})", parameter.high);
  using enum Parameter::Kind;
  switch (parameter.kind) {
    case number: return like("number") + bounds;
    case integer: return like("number") + bounds + R"(, "multipleOf": 1)";
    case numbers:
    case integers: return like("numbers");
    case size: return like("size");
    case word:
      return fmt::format(R"("anyOf": [{{"enum": [{}]}}, {{"$ref": "#/definitions/each"}}])",
                         json_words(parameter.words));
    case flag: return R"("type": "boolean")";
    case named_numbers:
      return fmt::format(R"("type": "object", "additionalProperties": {{{}}})", or_from(like("number")));
    default: return R"("type": ["string", "number", "array"])";
  }
}

std::string parameters_of(const StageType& type) {
  Words keys = {kCommonKeys.begin(), kCommonKeys.end()};
  Words required;
  std::vector<std::string> properties;
  for (const Parameter& parameter : type.parameters) {
    if (std::ranges::find(keys, parameter.name) == keys.end()) keys.push_back(parameter.name);
    if (parameter.is_required) required.push_back(parameter.name);
    const std::string help = parameter.fallback.empty()
                                 ? std::string(parameter.help)
                                 : fmt::format("{} Default: {}.", parameter.help, parameter.fallback);
    const bool takes_from = parameter.is_live && parameter.kind != Parameter::Kind::named_numbers;
    properties.push_back(fmt::format("\n            {}: {{\"description\": {}, {}}}", json_text(parameter.name),
                                     json_text(help),
                                     takes_from ? or_from(constraints_on(parameter)) : constraints_on(parameter)));
  }
  return fmt::format(R"(
        {{"if": {{"required": ["op"], "properties": {{"op": {{"const": {}}}}}}}, "then": {{
          "propertyNames": {{"enum": [{}]}},
          "required": [{}], "properties": {{{}}}}}}})",
                     json_text(type.op), json_words(keys), json_words(required), fmt::join(properties, ","));
}

}  // namespace

std::string pipeline_schema(const CustomStages& custom) {
  const Registry stages = registry_with(custom);
  std::string ops;
  std::string parameters;
  for (const StageType& type : stages) {
    ops += fmt::format(",\n          {{\"const\": {}, \"description\": {}}}", json_text(type.op), json_text(type.help));
    parameters += (parameters.empty() ? "" : ",") + parameters_of(type);
  }
  std::string schema(kSchema);
  // From the last mark to the first, so that no stage's help is taken for one.
  const auto fill = [&](std::string_view mark, const std::string& text) {
    schema.replace(schema.find(mark), mark.size(), text);
  };
  fill("@PARAMETERS@", parameters);
  fill("@OPS@", ops);
  fill("@FORMATS@", json_words(format_names()));
  fill("@TYPES@", json_words({kTypeNames.begin(), kTypeNames.end()}));
  return schema;
}

}  // namespace pipeline_runtime
