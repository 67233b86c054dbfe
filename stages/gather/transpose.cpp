#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "stages/gather/sampling.hpp"

namespace pipeline_runtime::stages {
namespace {

/// The result's axis `i` is the input's axis `axes[i]`.
Tensor permute(Stage& stage, Spec result, const std::vector<int>& axes) {
  const Tensor& in = stage.input();
  for (std::size_t i = 0; i < axes.size(); ++i) result.shape[i] = in.shape[axes[i]];
  return stage.result(result, [&](const Index& at) {
    Index source(axes.size());
    for (std::size_t i = 0; i < axes.size(); ++i) source[axes[i]] = at[i];
    return in(source);
  });
}

Tensor transpose(Stage& stage) {
  const Tensor& in = stage.input();
  std::vector<int> unchanged(in.rank());
  std::iota(unchanged.begin(), unchanged.end(), 0);
  std::vector<int> axes(unchanged.rbegin(), unchanged.rend());
  if (stage.has("axes")) {
    axes.clear();
    for (const Setting& axis : stage["axes"].one_or_more())
      axes.push_back(static_cast<int>(axis.integer({-in.rank(), in.rank() - 1}) + in.rank()) % in.rank());
    if (!std::ranges::is_permutation(axes, unchanged))
      stage["axes"].fail(fmt::format("must name each of the {} axes once", in.rank()));
  }
  if (axes == unchanged) return permute(stage, in, axes);
  const bool swaps_x_and_y = !in.planar && !in.stacked && (axes == std::vector{1, 0} || axes == std::vector{1, 0, 2});
  return permute(stage, swaps_x_and_y ? moved(in, in.size(), {0, 1, 0, 1, 0, 0, 0, 0, 1}) : in.rearranged(in.shape),
                 axes);
}

Tensor planar(Stage& stage) {
  const Tensor& in = stage.input();
  if (in.planar || in.rank() == 1)
    stage.fail(fmt::format("planar reads [H,W] or [H,W,C] images, and {} is {}", quote(in.name), in.describe()));
  Spec result = in;
  result.planar = true;
  if (in.channel_axis() >= 0)
    return permute(stage, result, in.rank() == 3 ? std::vector{2, 0, 1} : std::vector{0, 3, 1, 2});
  result.shape.insert(result.shape.end() - 2, 1);
  return stage.result(result, [&](Index at) {
    at.erase(at.end() - 3);
    return in(at);
  });
}

}  // namespace

void declare_transpose(Registry& registry) {
  registry.push_back({.op = "planar",
                      .help = "[H,W,C] to [C,H,W], and [H,W] to [1,H,W]; in a stack, each image.",
                      .example = "in: camera",
                      .lower = planar});
  registry.push_back(
      {.op = "transpose",
       .help = "`numpy.transpose`.",
       .example = "in: gray",
       .parameters =
           {parameter::integers("axes", "the input's axes in their new order; reversed by default").optional()},
       .lower = transpose});
}

}  // namespace pipeline_runtime::stages
