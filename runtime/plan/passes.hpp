// The passes that turn a graph into kernels. plan.cpp runs them in order.
#pragma once

#include "runtime/plan/graph.hpp"
#include "runtime/program/program.hpp"
#include "runtime/program/target.hpp"

namespace pipeline_runtime {

/// Asks each stage for its formulas, and gives each formula a kernel. All that affects a value is decided here.
/// Without `fuse`, every stage is an island.
///
///     {name: t, op: scale, in: a, factor: 2}    becomes    t = a[y, x] * p0 + p1, with the live values 2 and 0
Program lower(const Graph& graph, const Environment& environment, bool fuse);

/// Drops the kernels that no output needs.
///
///     t = f(a);  u = g(a);  the output is u    becomes    u = g(a)
void prune(Program& program);

/// Adds the kernel that checks the numbers which tensors give to parameters, for the stages that run.
///
///     u = a[y, x] > t[0]    gains    failed_check = is_finite(t[0]) ? -1 : 0
void add_parameter_checks(Program& program);
inline constexpr std::size_t kIslandOfChecks = SIZE_MAX;

/// Drops the scratch memory that a primitive does not need on this target, and lets it read a tensor in place of a
/// mere copy.
///
///     t = a[y, x];  u = sort(t)    becomes    u = sort(a)
void trim_primitives(Program& program, const Target& target);

/// Marks the tensors that may differ between back ends.
///
///     t = exp(a);  u = t + 1;  v = a + 1    marks    t and u, but not v
void mark_inexact(Program& program);

/// Computes a cheap tensor inside the kernels that gather from it, at each position that they read.
///
///     t = a[y, x] * 2;  u = t[x, y]    becomes    u = a[x, y] * 2
void inline_gathers(Program& program, const Target& target);

/// Computes a costly function of a narrow integer once for each of its values, and not for each pixel.
///
///     u = pow(a[y, x], g)    becomes    t = pow(x, g);  u = t[a[y, x]]
void tabulate(Program& program, const Target& target);

/// Splits a round window into runs, and turns any window that the target has no schedule for into loads.
///
///     u = max of a, over a disc of radius 1    becomes    u = max(max of a along x, max of a above and below)
void shape_windows(Program& program, const Target& target);

/// The formula with each window as loads, or else as taps. A large one is a loop, whose tables join the program.
Formula with_loads_for_windows(const Formula& formula, Program& program);

/// Merges kernels that read each other, or the same tensor, at the same position or at constant offsets, which become
/// taps. Where it leaves a kernel apart from its producer, it records why.
///
///     t = a[y, x] * 2;  u = t[y, x + 1]    becomes    u = tap(a[y, x] * 2, dx = 1)
void fuse_neighbours(Program& program, const Target& target);

/// On a CPU, computes the positions that a lens samples once, and not in each frame.
///
///     u = a[f(x, y), g(x, y)]    becomes    the maps s = f(x, y) and t = g(x, y);  u = a[s[y, x], t[y, x]]
void keep_maps(Program& program, const Target& target);

/// Throws a logic_error that shows the formula, unless the program keeps the rules that the back ends count on.
///
///     u = a[y, x * 0.5]    throws    "a load has an integer index for each axis"
void check(const Program& program);

}  // namespace pipeline_runtime
