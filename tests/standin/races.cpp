#include "tests/standin/races.hpp"

#include <utility>

namespace standin {
namespace {

template <class Ranges>
Ranges merged(Ranges ranges) {
  std::sort(ranges.begin(), ranges.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  Ranges apart;
  for (const auto& range : ranges) {
    if (apart.empty() || range.first > apart.back().second) apart.push_back(range);
    apart.back().second = std::max(apart.back().second, range.second);
  }
  return apart;
}

template <class Ranges>
bool overlap(const Ranges& a, const Ranges& b) {
  for (auto x = a.begin(), y = b.begin(); x != a.end() && y != b.end(); ++(x->second < y->second ? x : y)) {
    if (x->first < y->second && y->first < x->second) return true;
  }
  return false;
}

}  // namespace

void Races::note(const void* address, std::size_t bytes, bool is_write) {
  const auto first = reinterpret_cast<std::uintptr_t>(address);
  (is_write ? running_.writes : running_.reads).emplace_back(first, first + bytes);
}

bool Races::close(Tick tick, const Clock& clock) {
  Work work{tick, merged(std::exchange(running_.reads, {})), merged(std::exchange(running_.writes, {}))};
  const bool is_ordered = std::ranges::all_of(history_, [&](const Work& earlier) {
    return clock.covers(earlier.tick) || !(overlap(work.writes, earlier.writes) ||
                                           overlap(work.writes, earlier.reads) || overlap(work.reads, earlier.writes));
  });
  history_.push_back(std::move(work));
  return is_ordered;
}

void Races::forget(const std::function<bool(Tick)>& is_past) {
  std::erase_if(history_, [&](const Work& work) { return is_past(work.tick); });
}

}  // namespace standin
