// The loops for weighted sums of integers.
#include "platform/cpu/loops/dispatch.hpp"
#include "platform/cpu/loops/madd.hpp"
#include "platform/cpu/loops/rescaler.hpp"

namespace pipeline_runtime::cpu {
namespace {

template <class Term, class Total, bool kInPairs, bool kToBytes, std::size_t... kIndex>
Operation sum_loop(std::index_sequence<kIndex...> /*terms*/) {
  return vectorised([](const Instruction& instruction, Machine& machine) {
    using Result = std::conditional_t<kToBytes, std::uint8_t, Total>;
    const auto sum = [weights = std::array{static_cast<Total>(instruction.numbers[kIndex])...},
                      rescale = Rescaler<Total>(&instruction.numbers[kMaxTerms])](Total start,
                                                                                  Repeated<Total, kIndex>... terms) {
      const auto total = static_cast<Total>((start + ... + static_cast<Total>(terms * weights[kIndex])));
      return kToBytes ? rescale(total) : total;
    };
    if constexpr (kInPairs) {
      for_each_lane<Result, Total, Repeated<Varying<Term>, kIndex>..., Repeated<Varying<Term>, kIndex>...>(
          instruction, machine, [sum](Total start, Repeated<Term, kIndex>... a, Repeated<Term, kIndex>... b) {
            return sum(start, static_cast<Total>(a + b)...);
          });
    } else {
      for_each_lane<Result, Total, Repeated<Varying<Term>, kIndex>...>(instruction, machine, sum);
    }
  });
}

template <class Term, class Total>
Operation sum_of(const SumLoop& loop) {
  return with_count<1, 2, 3, 4>(loop.count, [&](auto terms) {
    if constexpr (sizeof(Total) < sizeof(std::int64_t)) {
      if (loop.to_bytes)
        return loop.in_pairs ? sum_loop<Term, Total, true, true>(terms) : sum_loop<Term, Total, false, true>(terms);
    }
    return loop.in_pairs ? sum_loop<Term, Total, true, false>(terms) : sum_loop<Term, Total, false, false>(terms);
  });
}

}  // namespace

Operation weighted_sum(const SumLoop& loop) {
  if (const Operation faster = weighted_sum_by_madd(loop)) return faster;
  if (size_of(loop.total) == 2)
    return loop.term == Type::u8 ? sum_of<std::uint8_t, std::uint16_t>(loop)
                                 : sum_of<std::uint16_t, std::uint16_t>(loop);
  return with_integer_lanes(loop.term, [&]<class Term>(Term) {
    return sum_of<Term, std::conditional_t<sizeof(Term) == 8, std::int64_t, std::int32_t>>(loop);
  });
}

}  // namespace pipeline_runtime::cpu
