#include "tools/cli/verifier.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "platform/io/samples.hpp"

namespace pipeline_runtime::cli {
namespace {

// For the result of a transcendental function, a float sum or a custom step.
constexpr double kRelativeTolerance = 1e-3;

Description as_reference(Description description) {
  description.set("runtime.backend", "cpu");
  description.set("runtime.fuse", "false");
  description.set("runtime.in_flight", "1");
  return description;
}

double typical_size(const io::Samples& values) {
  double sum = 0;
  for (std::int64_t i = 0; i < values.size(); ++i) sum += std::isfinite(values[i]) ? std::abs(values[i]) : 0;
  return sum / static_cast<double>(values.size());
}

}  // namespace

std::string find_difference(const TensorInfo& output, const View& got, const View& expected) {
  if (got.rows != expected.rows)
    return fmt::format("it has {} row(s), and unfused on the CPU {}", got.rows, expected.rows);
  const io::Samples a(output, got);
  const io::Samples b(output, expected);
  if (a.has_same_bytes(b)) return {};
  const bool is_float = output.type == Type::f32 || output.type == Type::f16;
  const double floor = output.exact ? 0 : is_float ? kRelativeTolerance * typical_size(b) : 1;
  std::int64_t wrong = 0;
  std::int64_t first = 0;
  for (std::int64_t i = 0; i < a.size(); ++i) {
    const double x = a[i];
    const double y = b[i];
    const bool is_same = (std::isnan(x) && std::isnan(y)) || (x == y && std::signbit(x) == std::signbit(y));
    const bool is_close =
        !output.exact && std::isfinite(y) && std::abs(x - y) <= floor + kRelativeTolerance * std::abs(y);
    if (!is_same && !is_close && wrong++ == 0) first = i;
  }
  if (wrong == 0) return {};
  return fmt::format(
      "{} of {} elements differ; element {} is {}, and unfused on the CPU {}{}", wrong, a.size(), first, a[first],
      b[first],
      output.exact
          ? ""
          : "; if one formula compares or rounds the value of a function such as exp, split it into two stages");
}

Verifier::Verifier(Description& description) : reference_(as_reference(description.split_at_inexact_stages())) {
  std::map<std::string, std::size_t> outputs;
  for (const TensorInfo& output : reference_.outputs()) outputs.emplace(output.name, outputs.size());
  const auto own = std::ranges::count(description.inputs(), false, &InputDeclaration::constant);
  for (const TensorInfo& input : std::span(reference_.inputs()).subspan(own))
    restarts_.push_back(outputs.at(input.name));
}

void Verifier::check(const Result& result) {
  for (const std::size_t output : restarts_) pending_.front().inputs.push_back(result.outputs().at(output));
  Result expected;
  if (reference_.run(pending_.front(), expected) != Status::ok) throw Error(reference_.error());
  pending_.pop_front();
  for (std::size_t i = 0; i < result.outputs().size(); ++i) {
    const TensorInfo& output = reference_.outputs()[i];
    const std::string difference = find_difference(output, result.outputs()[i], expected.outputs()[i]);
    if (!difference.empty())
      throw Error(fmt::format("--verify failed on '{}' in frame {}: {}", output.name, result.stamp(), difference));
  }
  compared_ += result.outputs().empty() ? 0 : 1;
}

std::string Verifier::verdict() const {
  const bool is_exact = restarts_.empty() && std::ranges::all_of(reference_.outputs(), &TensorInfo::exact);
  return fmt::format("verified: in {} frame(s), every output {} the unfused CPU run", compared_,
                     is_exact ? "has the same bytes as" : "agrees, exactly or within its tolerance, with");
}

}  // namespace pipeline_runtime::cli
