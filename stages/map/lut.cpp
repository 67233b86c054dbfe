#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "stages/map/elementwise.hpp"

namespace pipeline_runtime::stages {
namespace {

Tensor table_of(Stage& stage) {
  if (const Tensor* source = stage.source_of("table")) return *source;
  const Numbers entries = stage.array_or_nan("table");
  const bool is_integer = std::ranges::all_of(entries.values, [](double v) { return v == std::floor(v); });
  const Type type = stage.result_type(entries.stored_as.value_or(is_integer ? stage.input().type : Type::f32));
  return stage.live_table(type, entries.shape, entries.values);
}

Tensor lut(Stage& stage) {
  const Tensor& in = stage.input();
  if (is_float(in.type))
    stage.fail(fmt::format("lut looks up integers, and {} is {}; convert it first", quote(in.name), in.describe()));
  const Tensor table = table_of(stage);
  const Type type = stage.result_type(table.type);
  const auto entry = [&](const Index& at) { return clamp(in(at), 0, table.shape[0] - 1); };
  if (table.rank() == 1) return map_result(stage, type, [&](const Index& at) { return table({entry(at)}); });

  if (table.rank() == 2 && table.shape[0] == 1 && table.shape[1] > 1) {
    stage.warn(stage["table"], fmt::format("the table has one row, so every pixel becomes the same {0} channels; for "
                                           "OpenCV's [1, {0}] table, flatten it to [{0}]",
                                           table.shape[1]));
  }
  if (table.rank() != 2 || (in.channel_axis() >= 0 && in.channels() != table.shape[1])) {
    stage["table"].fail(fmt::format("is {}; give a list, or a row for each value with a column for each channel{}",
                                    table.describe(),
                                    table.shape[0] == 1 ? ", and flatten one that was made for OpenCV" : ""));
  }
  if (in.channel_axis() >= 0)
    return map_result(stage, type, [&](const Index& at) { return table({entry(at), at[in.channel_axis()]}); });
  Spec colored = in.recomputed(type);
  colored.shape.push_back(table.shape[1]);
  colored.format = nullptr;
  return stage.result(colored, [&](const Index& at) { return table({entry(at), at.back()}); });
}

}  // namespace

void declare_lut(Registry& registry) {
  registry.push_back(
      {.op = "lut",
       .help = "`table[x]`, with the index clamped. The result has a .npy table's type, or f32 for a list with "
               "fractions. A list of integers saturates to the input's type, unless `type` is wider.",
       .example = "in: indices, table: [0, 100, 254]",
       .parameters =
           {parameter::array("table", "a list; or rows with a column for each channel of the result").or_nan().live()},
       .lower = lut});
}

}  // namespace pipeline_runtime::stages
