#include "platform/cuda/expressions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace pipeline_runtime::cuda {
namespace {

std::string_view infix_of(Op op) {
  switch (op) {
    case Op::add: return "+";
    case Op::subtract: return "-";
    case Op::multiply: return "*";
    case Op::less: return "<";
    case Op::less_equal: return "<=";
    case Op::equal: return "==";
    case Op::both: return "&";
    case Op::either: return "|";
    default: return {};
  }
}

std::string_view function_of(Op op) {
  switch (op) {
    case Op::remainder: return "fmodf";
    case Op::fma: return "fmaf";
    case Op::abs: return "fabsf";
    case Op::min: return "least";
    case Op::max: return "greatest";
    case Op::to_float: return "f32";
    case Op::to_i32: return "to_i32";
    case Op::to_u32: return "to_u32";
    case Op::bits_of: return "bits_of";
    case Op::from_bits: return "from_bits";
    case Op::floor: return "floorf";
    case Op::round: return "rintf";
    case Op::sqrt: return "sqrtf";
    case Op::exp: return "expf";
    case Op::log: return "logf";
    case Op::pow: return "powf";
    case Op::tanh: return "tanhf";
    case Op::sin: return "sinf";
    case Op::cos: return "cosf";
    case Op::atan2: return "atan2f";
    default: throw std::logic_error("an operation has no CUDA function");
  }
}

std::string whole_division(const Value& value, const std::vector<std::string>& operands, bool is_wide) {
  const bool divides = value->op == Op::divide;
  const auto divisor = static_cast<std::uint64_t>(value[1]->range.low);
  if (value[1]->is_constant() && std::has_single_bit(divisor)) {
    const std::string dividend = is_wide ? fmt::format("i64({})", operands[0]) : operands[0];
    return divides ? fmt::format("{} >> {}", dividend, std::countr_zero(divisor))
                   : fmt::format("{} & {}", dividend, divisor - 1);
  }
  if (value[0]->range.low >= 0) {
    return fmt::format("{0}({1}) {2} {0}({3})", is_wide ? "u64" : "u32", operands[0], divides ? '/' : '%', operands[1]);
  }
  return fmt::format("floor_{}<{}>({})", divides ? "divide" : "remainder", is_wide ? "i64" : "i32",
                     fmt::join(operands, ", "));
}

}  // namespace

std::string_view type_name(const Value& value) {
  if (value->op >= Op::less && value->op <= Op::either) return "bool";
  return value->real ? "f32" : value->is_wide() ? "i64" : "i32";
}

std::string literal(const Value& constant) {
  if (!constant->real) return fmt::format("{}{}", constant->number, constant->is_wide() ? "LL" : "");
  const float real = constant->real_constant();
  if (!std::isnormal(real) && real != 0) return fmt::format("from_bits({:#x}U)", constant->number);
  const std::string digits = fmt::format("{}", real);
  return digits + (digits.find_first_of(".e") == std::string::npos ? ".0f" : "f");
}

std::string expression(const Value& value, const std::vector<std::string>& operands) {
  const Op op = value->op;
  const bool is_whole = !value->operands.back()->real;
  const bool is_wide = value->has_wide_arithmetic();
  if (op == Op::select) return fmt::format("{} ? {} : {}", operands[0], operands[1], operands[2]);
  if (op == Op::shuffle) return fmt::format("shuffle<{}, {}>({})", value->dx, type_name(value), operands[0]);
  if (op == Op::round_to_half) return fmt::format("from_half(to_half({}))", operands[0]);
  if (is_whole && (op == Op::divide || op == Op::remainder)) return whole_division(value, operands, is_wide);
  if (op == Op::divide) return fmt::format("divide({})", fmt::join(operands, ", "));
  if (is_whole && (op == Op::abs || op == Op::min || op == Op::max)) {
    return fmt::format("{}<{}>({})", op == Op::abs ? "magnitude" : function_of(op), is_wide ? "i64" : "i32",
                       fmt::join(operands, ", "));
  }
  if (infix_of(op).empty()) return fmt::format("{}({})", function_of(op), fmt::join(operands, ", "));
  return fmt::format("{} {} {}", is_wide ? fmt::format("i64({})", operands[0]) : operands[0], infix_of(op),
                     operands[1]);
}

}  // namespace pipeline_runtime::cuda
