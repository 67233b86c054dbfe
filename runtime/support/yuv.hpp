#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace pipeline_runtime {

inline constexpr std::array<std::string_view, 3> kColorSpaceNames = {"bt601", "bt709", "bt2020"};

/// How YUV stands for colours.
struct YuvCoding {
  enum class Space : std::uint8_t { bt601, bt709, bt2020 };
  /// What turns 8-bit samples into colours, in fixed point.
  struct Factors {
    static constexpr int kBits = 20;
    std::int32_t luma;
    std::int32_t red_v;
    std::int32_t green_v;
    std::int32_t green_u;
    std::int32_t blue_u;
  };

  Space space = Space::bt601;
  bool full_range = false;

  bool operator==(const YuvCoding&) const = default;
  [[nodiscard]] std::string_view space_name() const { return kColorSpaceNames[static_cast<std::size_t>(space)]; }
  [[nodiscard]] std::string_view range_name() const { return full_range ? "full" : "limited"; }
  [[nodiscard]] Factors factors() const;
  [[nodiscard]] double red_share() const { return std::array{0.299, 0.2126, 0.2627}[static_cast<std::size_t>(space)]; }
  [[nodiscard]] double blue_share() const { return std::array{0.114, 0.0722, 0.0593}[static_cast<std::size_t>(space)]; }
  [[nodiscard]] double green_share() const { return 1 - red_share() - blue_share(); }
  [[nodiscard]] int black() const { return full_range ? 0 : 16; }
  [[nodiscard]] double luma_gain() const { return full_range ? 1 : 219.0 / 255; }
  [[nodiscard]] double chroma_gain() const { return full_range ? 1 : 224.0 / 255; }
};

struct InputDeclaration;
YuvCoding declared_coding(const InputDeclaration& input);

}  // namespace pipeline_runtime
