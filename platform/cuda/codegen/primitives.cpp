#include "platform/cuda/codegen/primitives.hpp"

#include <fmt/core.h>

namespace pipeline_runtime::cuda {
namespace {

/// A primitive's kernels are held only to what their own blocks need, so one compilation is enough.
constexpr int kAllRegisters = 255;

std::string declaration_of(const Primitive::Operand& operand, const Program& program) {
  const TensorEntry& tensor = program.tensors[operand.tensor];
  const Layout layout = tensor.layout();
  return fmt::format("  {}<{}, {}, {}> {};\n", operand.use == Primitive::Use::read ? "Input" : "Output",
                     tensor.spec.type == Type::f16 ? "f16" : name_of(tensor.spec.type), layout.rows,
                     layout.columns * layout.channels, operand.name);
}

}  // namespace

std::vector<GeneratedKernel> generate(const Primitive& primitive, const Program& program) {
  Signature signature;
  std::string source = fmt::format("#include \"{}.cuh\"\n\nstruct Operands {{\n", primitive.name);
  for (const auto& [name, value] : primitive.constants)
    source += fmt::format("  static constexpr {} {} = {};\n", value == static_cast<std::int32_t>(value) ? "i32" : "i64",
                          name, value);
  source += "\n  Timer timer;\n";
  for (const Primitive::Operand& operand : primitive.operands) {
    const auto items = std::ranges::count(primitive.operands, operand.name, &Primitive::Operand::name);
    const std::string declaration =
        operand.is_item ? fmt::format("  View {}[{}];\n", operand.name, items) : declaration_of(operand, program);
    if (!source.ends_with(declaration)) source += declaration;
    signature.views.push_back({operand.tensor});
  }
  for (const auto& [name, value] : primitive.numbers) {
    source += fmt::format("  Number<{}> {};\n", value->real ? "f32" : "i32", name);
    signature.parameters.push_back(value->number);
  }
  source += "};\n";

  std::vector<GeneratedKernel> kernels;
  for (const Primitive::Launch& launch : primitive.launches) {
    const std::string name = fmt::format("{}_{}", primitive.name, kernels.size());
    source += fmt::format("\nPRIMITIVE_KERNEL({}, {}, Operands) {{\n{}  {}(arguments);\n{}}}\n", name, launch.threads,
                          kernels.empty() ? "  arguments.timer.start();\n" : "", launch.function,
                          &launch == &primitive.launches.back() ? "  sync_block();\n  arguments.timer.end();\n" : "");
    kernels.push_back({name,
                       "",
                       signature,
                       launch.threads,
                       launch.shared_bytes,
                       kAllRegisters,
                       {.most = launch.blocks, .waves = launch.is_one_wave ? Grid::Waves::one : Grid::Waves::all}});
  }
  for (GeneratedKernel& kernel : kernels) kernel.source = source;
  return kernels;
}

}  // namespace pipeline_runtime::cuda
