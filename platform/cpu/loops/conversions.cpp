// The loops that lead from one type of lane to another.
#include <bit>
#include <cmath>

#include "platform/cpu/loops/dispatch.hpp"
#include "platform/cpu/loops/rescaler.hpp"

namespace pipeline_runtime::cpu {
namespace {

template <class To, bool kMayGoBelowZero>
Operation round_to() {
  return vectorised([](const Instruction& instruction, Machine& machine) {
    const auto low = static_cast<float>(instruction.numbers[0]);
    const auto high = static_cast<float>(instruction.numbers[1]);
    for_each_lane<To, float>(instruction, machine, [low, high](float x) {
      // Adding this leaves the rounded number at the bottom of the sum.
      constexpr float kShifter = 0x1.8p23F;
      if (kMayGoBelowZero) x = std::isnan(x) ? 0 : x;
      x = x > low ? x : low;
      x = x < high ? x : high;
      return std::bit_cast<std::int32_t>(x + kShifter) - std::bit_cast<std::int32_t>(kShifter);
    });
  });
}

template <class From, class To>
Operation rescale_to() {
  return vectorised([](const Instruction& instruction, Machine& machine) {
    for_each_lane<To, From>(instruction, machine, Rescaler<From>(instruction.numbers.data()));
  });
}

}  // namespace

Operation convert(Type from, Type to) {
  if (to == Type::f16) return lane_by_lane<Half, float>([](float x) { return Half(x); });
  return with_storage(from, [&]<class From>(From) {
    const auto same = [](From x) { return x; };
    if constexpr (std::is_integral_v<From>) {
      if (to != Type::f32) return with_size(size_of(to), [&]<class To>(To) { return lane_by_lane<To, From>(same); });
    }
    return lane_by_lane<float, From>(same);
  });
}

Operation rescale(Type from, Type to) {
  return with_integer_lanes(from, [&]<class From>(From) {
    return with_size(size_of(to), []<class To>(To) {
      return rescale_to<From, std::conditional_t<(sizeof(To) < sizeof(From)), To, From>>();
    });
  });
}

Operation round_between(Type to, Range bounds) {
  return with_size(size_of(to),
                   [&]<class To>(To) { return bounds.low < 0 ? round_to<To, true>() : round_to<To, false>(); });
}

}  // namespace pipeline_runtime::cpu
