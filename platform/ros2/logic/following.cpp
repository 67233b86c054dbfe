#include "logic/following.hpp"

#include <utility>

#include "logic/incoming.hpp"

namespace pipeline_runtime::ros {

Choices choices_for(const InputDeclaration& input, const std::string& topic) {
  if (!input.columns.empty()) return {{kCloudType, kTensorType}, false};
  if (!takes_images(input)) return {{kTensorType}};
  if (without_transport(topic) != topic) return {{kCompressedImageType, kImageType}};
  return {{kImageType, kCompressedImageType}};
}

std::optional<Terms> common_terms(const std::vector<Terms>& offers, const std::vector<std::string_view>& types) {
  for (const std::string_view type : types) {
    std::optional<Terms> common;
    for (const Terms& offer : offers) {
      if (offer.type != type) continue;
      const Terms so_far = common.value_or(offer);
      common = {offer.type, so_far.is_reliable && offer.is_reliable, so_far.is_latched && offer.is_latched};
    }
    if (common) return common;
  }
  return std::nullopt;
}

std::uint64_t GapCounter::missing_before(const std::string& publisher, std::uint64_t number) {
  constexpr std::size_t kMostPublishers = 64;  // One that restarts is a new one each time.
  if (last_.size() > kMostPublishers) last_.clear();
  const std::uint64_t last = std::exchange(last_.try_emplace(publisher, number).first->second, number);
  return number > last ? number - last - 1 : 0;
}

}  // namespace pipeline_runtime::ros
