#include "logic/following.hpp"

#include "support.hpp"

namespace pipeline_runtime::ros {
namespace {

using testing::ElementsAre;

TEST(Following, AsksForNoMoreThanEveryPublisherOffers) {
  const std::string image(kImageType);
  const auto common = [](const std::vector<Terms>& offers) { return common_terms(offers, {kImageType}); };
  EXPECT_EQ(common({}), std::nullopt);
  EXPECT_EQ(common({{image, true, true}}), (Terms{image, true, true}));
  EXPECT_EQ(common({{image, false, true}, {image, true, true}}), (Terms{image, false, true}));
  EXPECT_EQ(common({{image, true, true}, {image, true, false}}), (Terms{image, true, false}));
}

TEST(Following, TakesTheFirstOfItsTypesThatIsPublished) {
  const Terms scan{"sensor_msgs/msg/LaserScan", false};
  const Terms tensor{std::string(kTensorType), false};
  const Terms cloud{std::string(kCloudType)};
  EXPECT_EQ(common_terms({scan}, {kCloudType, kTensorType}), std::nullopt);
  EXPECT_EQ(common_terms({scan, tensor}, {kCloudType, kTensorType}), tensor);
  EXPECT_EQ(common_terms({scan, tensor, cloud}, {kCloudType, kTensorType}), cloud);
}

TEST(Following, KnowsTheTypesOfAnInput) {
  EXPECT_THAT(choices_for({}, "/front/image_raw").types, ElementsAre(kImageType, kCompressedImageType));
  EXPECT_THAT(choices_for({}, "/front/image_raw/compressed").types, ElementsAre(kCompressedImageType, kImageType));
  EXPECT_THAT(choices_for({.shape = {8}}, "/levels").types, ElementsAre(kTensorType));
  const Choices of_list = choices_for({.shape = {8, 1}, .columns = {"x"}}, "/points");
  EXPECT_THAT(of_list.types, ElementsAre(kCloudType, kTensorType));
  EXPECT_FALSE(of_list.is_first_likely);
}

TEST(Following, CountsTheGapsOfEachPublisher) {
  GapCounter gaps;
  EXPECT_EQ(gaps.missing_before("a", 70), 0U);
  EXPECT_EQ(gaps.missing_before("a", 71), 0U);
  EXPECT_EQ(gaps.missing_before("b", 900), 0U);
  EXPECT_EQ(gaps.missing_before("a", 75), 3U);
  EXPECT_EQ(gaps.missing_before("a", 75), 0U);
}

}  // namespace
}  // namespace pipeline_runtime::ros
