#include <fmt/core.h>

#include <algorithm>

#include "stages/list/lists.hpp"
#include "stages/map/expr_parser.hpp"
#include "stages/primitives/compact.hpp"

namespace pipeline_runtime::stages {
namespace {

Tensor filter(Stage& stage) {
  const Tensor& in = stage.input();
  if (!in.list) {
    stage.fail(
        fmt::format("filter reads a list, and {} is a plain {}; an input is a list if it has 'columns' and 'capacity'",
                    quote(in.name), in.describe()));
  }
  const ListReader list(stage, in, {});
  Words names(in.list->columns.begin(), in.list->columns.end());
  const std::map<std::string, Value> params = declare_params(stage, names);
  const Setting& where = stage["where"];
  const Tensor flags = stage.define({Type::u8, {list.capacity()}}, [&](const Index& at) {
    const auto resolve = [&](const Reference& used) {
      if (used.offset || used.channel)
        where.fail(fmt::format("reads a neighbour or a channel of {}, which is one number", quote(used.name)));
      return list.has(used.name) ? list(at[0], used.name) : params.at(used.name);
    };
    return at[0] < list.length() && !equal(parse_formula(where, {names, resolve}), 0);
  });
  const Selection kept = compact(stage, flags);
  const Tensor rows = stage.define({Type::f32, in.shape}, [&](const Index& at) {
    return select(at[0] < kept.count({0}), in({kept.positions({at[0]}), at[1]}), 0.0F);
  });
  return stage.as_list(rows, kept.count, *in.list);
}

}  // namespace

void declare_filter(Registry& registry) {
  registry.push_back(
      {.op = "filter",
       .help = "The rows of a list for which a formula holds, in their order.",
       .example = "in: boxes, where: score > 0.5 and x2 - x1 > 20",
       .yields_to_custom = true,
       .reads_lists = true,
       .parameters = {parameter::texts("where", "a formula as `expr` takes it, of the list's columns"),
                      parameter::named_numbers("params", "numbers that the formula names").optional().or_nan().live()},
       .lower = filter});
}

}  // namespace pipeline_runtime::stages
