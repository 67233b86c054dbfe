#include "platform/cuda/generate.hpp"

#include <fmt/format.h>

#include "platform/cuda/body.hpp"
#include "runtime/plan/pattern.hpp"

namespace pipeline_runtime::cuda {
namespace {

/// 32 KiB of accumulators, and their spare slots. A block may have 48 KiB without asking.
constexpr std::int64_t kMaxSharedWords = 8192 + 64;
/// The flushes of all blocks queue up at the same addresses, so a block should move far more than it flushes.
constexpr std::int64_t kBytesMovedForEachFlushedWord = 256;
constexpr std::int64_t kLeastFlushedWords = 256;
constexpr std::size_t kLongestName = 60;

constexpr std::string_view kKernel = R"(#include "skeleton.cuh"

using KernelArguments = Arguments<{views}, {parameters}>;

// A thread computes {columns}x{rows} pixels.
struct Body {{
  static constexpr i32 kPatchesX = {patches_x}, kPatchesY = {patches_y}, kDepth = {depth};
  static constexpr i32 kLanesX = {lanes_x}, kHaloLanes = {halo_lanes};
  static constexpr bool kSharesPlanes = {shares_planes};
  static constexpr u32 kTiles = {tiles}, kThreads = {threads}, kSharedWords = {shared_words};

  static DEVICE void compute(const KernelArguments& arguments, const Patch& at, u32* shared) {{
{body}  }}

  static DEVICE void flush_copies(const KernelArguments& arguments, u32* shared) {{
{flushes}  }}
}};

KERNEL({name}, Body::kThreads, KernelArguments) {{ run<Body>(arguments); }}
)";

Signature signature_of(const Formula& formula, const Program& program) {
  Signature signature{formula.reads()};
  for (const TensorId tensor : formula.writes()) signature.tensors.push_back(tensor);
  for (const Value& value : formula.values()) {
    if (value->op == Op::parameter) signature.parameters.push_back(value->number);
  }
  for (const Scatter& scatter : formula.scatters) {
    if (std::ranges::count(signature.accumulators, scatter.tensor, &Signature::Accumulator::tensor) > 0) continue;
    const TensorEntry& tensor = program.tensors[scatter.tensor];
    Signature::Accumulator accumulator{scatter.tensor, scatter.combine, tensor.slots()};
    const std::int64_t words = round_up((accumulator.slots + 1) * size_of(tensor.spec.type) / 4, 2);
    if (signature.shared_words + words <= kMaxSharedWords) {
      accumulator.shared_word = signature.shared_words;
      signature.shared_words += words;
    }
    signature.accumulators.push_back(accumulator);
  }
  return signature;
}

std::string kernel_name(const Kernel& kernel, const Program& program) {
  std::string name = "pipeline";
  for (const std::size_t stage : kernel.stages) name += "_" + program.stages[stage].op;
  return name.substr(0, kLongestName);
}

std::string print_flushes(const Signature& signature, const Program& program) {
  std::string text;
  for (const Signature::Accumulator& target : signature.accumulators) {
    if (!target.shared_word) continue;
    text += fmt::format("    flush<{}, kThreads>(({}*)(shared + {}), {}, arguments.view[{}]);\n",
                        combiner(target.combine), name_of(program.tensors[target.tensor].spec.type),
                        *target.shared_word, target.slots, signature.view_of(target.tensor));
  }
  return text;
}

}  // namespace

GeneratedKernel generate(const Kernel& kernel, const Program& program, int architecture) {
  const Formula& formula = kernel.formula;
  const std::vector<Formula> cases = split_into_cases(formula);
  const Patch patch = choose_patch(cases, program, architecture);
  const std::int64_t tiles = patch.tiles(formula.domain);
  GeneratedKernel generated{kernel_name(kernel, program), "", signature_of(formula, program), patch.threads,
                            ceil_div(tiles, patch.threads / kWarpSize)};
  const Signature& signature = generated.signature;
  if (signature.shared_words > 0) {
    generated.affordable_blocks = program.bytes_moved(kernel) / (kBytesMovedForEachFlushedWord *
                                                                 std::max(signature.shared_words, kLeastFlushedWords));
  }

  const std::optional<int> case_axis = case_axis_of(formula);
  std::string body;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const std::string statements = print_body(unroll(cases[index], program, patch), patch, signature, program);
    body += case_axis ? fmt::format("    if (at.{} == {}) {{\n{}    }}\n", "xyzw"[*case_axis], index, statements)
                      : statements;
  }

  using fmt::arg;
  const Domain patches = patch.patches(formula.domain);
  generated.source = fmt::format(
      fmt::runtime(kKernel), arg("views", signature.tensors.size()),
      arg("parameters", std::max<std::size_t>(signature.parameters.size(), 1)), arg("columns", patch.columns),
      arg("rows", patch.rows), arg("patches_x", patches[0]), arg("patches_y", patches[1]), arg("depth", patches[2]),
      arg("lanes_x", patch.lanes_x), arg("halo_lanes", patch.halo_lanes), arg("shares_planes", patch.shares_planes),
      arg("tiles", tiles), arg("threads", patch.threads), arg("shared_words", signature.shared_words),
      arg("body", body), arg("flushes", print_flushes(signature, program)), arg("name", generated.name));
  return generated;
}

}  // namespace pipeline_runtime::cuda
