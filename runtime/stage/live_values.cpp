#include "runtime/stage/live_values.hpp"

#include <fmt/core.h>

#include <bit>

#include "runtime/program/program.hpp"

namespace pipeline_runtime {
namespace {

/// Each becomes a value of its own in a formula.
constexpr std::int64_t kMaxLiveNumbers = 4096;

Value element_of(const Tensor& tensor, const Value& position) {
  return to_float(tensor.in_order_as({element_count(tensor.shape)})({position}));
}

Value is_allowed(const Parameter& parameter, const Value& number) {
  if (parameter.domain == Parameter::Domain::with_nan) return 1;
  // An integer is a position or a count, which its stage clamps.
  if (parameter.kind == Parameter::Kind::integer) return is_finite(number);
  return number >= parameter.low && number <= parameter.high &&
         (parameter.domain == Parameter::Domain::with_infinity ? 1 : is_finite(number));
}

}  // namespace

const Setting& LiveValues::setting_at(std::string_view key) const {
  const std::size_t dot = key.find('.');
  return dot == std::string_view::npos ? keys_[key] : keys_[key.substr(0, dot)].require(key.substr(dot + 1));
}

void LiveValues::check_source(const Parameter& parameter, const std::string& key) {
  const Tensor* source = source_of(key);
  if (source == nullptr) return;
  const std::int64_t count = element_count(source->shape);
  if (count > 1 && parameter.kind != Parameter::Kind::numbers && parameter.kind != Parameter::Kind::array) {
    setting_at(key).fail(fmt::format("is one number, and {} is {}; take one with 'slice' or 'reduce'",
                                     quote(source->name), source->describe()));
  }
  check_each_frame(key, fold(Op::fold_min, count, [&](const Value& position) {
                     return std::vector{is_allowed(parameter, element_of(*source, position))};
                   }));
}

void LiveValues::check_declared_limits(const StageType& type) {
  for (const Parameter& parameter : type.parameters) {
    const Setting* given = parameter.is_live ? keys_.keys().find(parameter.name) : nullptr;
    if (given == nullptr) continue;
    check_source(parameter, given->key);
    if (parameter.kind != Parameter::Kind::named_numbers) continue;
    for (const Setting& item : given->items) check_source(parameter, given->key + "." + item.key);
  }
}

const Tensor* LiveValues::source_of(std::string_view key) const {
  const auto found = sources_.find(key);
  return found != sources_.end() ? &found->second : nullptr;
}

Value LiveValues::live_number(std::string_view key) {
  const Tensor* source = source_of(key);
  return source != nullptr ? element_of(*source, 0) : live(setting_at(key).number());
}

LiveNumbers LiveValues::live_numbers(std::string_view key) {
  const Setting& setting = setting_at(key);
  const Tensor* source = source_of(key);
  if (source == nullptr) {
    const bool is_file = setting.kind == Setting::Kind::scalar && lowercase(setting.scalar).ends_with(".npy");
    Numbers numbers = is_file ? keys_.array(key) : setting.numbers();
    if (numbers.values.size() > kMaxLiveNumbers) setting.fail(fmt::format("has over {} numbers", kMaxLiveNumbers));
    return {std::move(numbers.shape), live(numbers.values), std::move(numbers.values)};
  }
  const std::int64_t count = element_count(source->shape);
  if (count > kMaxLiveNumbers)
    setting.fail(
        fmt::format("cannot take all the numbers of {}, which is {}", quote(source->name), source->describe()));
  LiveNumbers numbers{count > 1 ? source->shape : Shape{}};
  for (std::int64_t i = 0; i < count; ++i) numbers.values.push_back(element_of(*source, i));
  return numbers;
}

void LiveValues::check_each_frame(std::string_view key, const Value& holds) {
  if (source_of(key) == nullptr || holds == Value(1)) return;
  program_.checks.push_back({stage_, fmt::format("{}.{}", program_.stages[stage_].name, key), holds});
}

Value LiveValues::live(double real) {
  std::vector<std::uint32_t>& parameters = program_.parameters;
  parameters.push_back(std::bit_cast<std::uint32_t>(static_cast<float>(real)));
  return make(Op::parameter, {}, {.number = std::ssize(parameters) - 1, .is_real = true});
}

std::vector<Value> LiveValues::live(const std::vector<double>& reals) {
  std::vector<Value> values;
  values.reserve(reals.size());
  for (const double real : reals) values.push_back(live(real));
  return values;
}

Value LiveValues::live(std::int64_t integer, Range range) {
  if (!range.within(range_of(Type::i32))) {
    constexpr std::int64_t kSplit = 1 << 16;
    const Value high = live(integer >> 16, {range.low >> 16, range.high >> 16});
    return high * kSplit + live(integer & (kSplit - 1), {0, kSplit - 1});
  }
  std::vector<std::uint32_t>& parameters = program_.parameters;
  parameters.push_back(static_cast<std::uint32_t>(integer));
  return make(Op::parameter, {}, {.number = std::ssize(parameters) - 1, .bounds = range});
}

}  // namespace pipeline_runtime
