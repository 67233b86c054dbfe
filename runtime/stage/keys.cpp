#include "runtime/stage/keys.hpp"

#include <fmt/core.h>

#include <cmath>

#include "runtime/config/pipeline_file.hpp"
#include "runtime/stage/environment.hpp"

namespace pipeline_runtime {
namespace {

constexpr std::int64_t kMaxArrayLength = 1 << 24;

}  // namespace

Numbers read_array(const Setting& setting, const std::string& folder, const Environment& environment) {
  if (setting.kind == Setting::Kind::list) return setting.numbers();
  if (!lowercase(setting.text()).ends_with(".npy")) setting.fail("must be a list of numbers or a .npy file");
  const std::string path = resolve_path(setting, folder);
  const Array stored = pointing_at(setting.place, [&] { return environment.read_array(path); });
  if (stored.size() > kMaxArrayLength) setting.fail(fmt::format("has over {} numbers", kMaxArrayLength));
  Numbers numbers{stored.shape(), std::vector<double>(stored.size()), stored.type()};
  for (std::int64_t i = 0; i < stored.size(); ++i) numbers.values[i] = stored.get(i);
  return numbers;
}

std::int64_t StageKeys::integer(std::string_view key) const { return (*this)[key].integer(range_of(Type::i32)); }

Numbers StageKeys::array(std::string_view key) const {
  Numbers numbers = array_or_nan(key);
  for (const double number : numbers.values) {
    if (!std::isfinite(static_cast<float>(number)))
      (*this)[key].fail(fmt::format("holds {}; it must be finite", number));
  }
  return numbers;
}

Numbers StageKeys::array_or_nan(std::string_view key) const { return read_array((*this)[key], folder_, environment_); }

std::string StageKeys::path(std::string_view key) const { return resolve_path((*this)[key], folder_); }

int StageKeys::axis(std::string_view key, int rank) const {
  return static_cast<int>(((*this)[key].integer({-rank, rank - 1}) + rank) % rank);
}

void StageKeys::fail(const std::string& cause) const { throw Mistake((*this)["op"].place, cause); }

}  // namespace pipeline_runtime
