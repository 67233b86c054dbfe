#include "stages/primitives/suppress.hpp"

#include <cmath>
#include <span>

#include "runtime/program/primitive.hpp"

namespace pipeline_runtime::stages {
namespace {

constexpr int kSuppressThreads = 1024;
constexpr std::int64_t kSuppressSharedBytes = 34 << 10;

/// Greater for the candidate that goes first.
std::uint64_t rank_key(float score, std::uint32_t position) {
  const auto bits = std::bit_cast<std::uint32_t>(score + 0.0F);
  return std::uint64_t{bits >> 31U != 0 ? ~bits : bits | 1U << 31U} << 32U | ~position;
}

/// `suppresses(kept, candidate)` takes two positions.
template <class Rule>
void keep_greedily(const PrimitiveCall& call, std::int64_t image, const Rule& suppresses) {
  const HostRows scores = call.tensor<const float>("scores");
  const HostRows positions = call.tensor<std::int32_t>("positions");
  std::uint64_t* heap = call.tensor<std::uint64_t>("heap")[image];
  std::uint64_t* end = heap;
  for (std::uint32_t position = 0; position < scores.columns(); ++position) {
    if (!std::isnan(scores[image][position])) *end++ = rank_key(scores[image][position], position);
  }
  std::make_heap(heap, end);
  std::int32_t count = 0;
  while (end != heap && count < positions.columns()) {
    std::pop_heap(heap, end--);
    const auto candidate = static_cast<std::int32_t>(~*end);
    const auto is_rival = [&](std::int32_t kept) { return suppresses(kept, candidate); };
    if (!suppresses.kEver || std::ranges::none_of(std::span(positions[image], count), is_rival))
      positions[image][count++] = candidate;
  }
  call.tensor<std::int32_t>("counts")[0][image] = count;
}

struct NoRule {
  static constexpr bool kEver = false;

  NoRule(const PrimitiveCall& /*call*/, std::int64_t /*image*/) {}
  bool operator()(std::int32_t /*kept*/, std::int32_t /*candidate*/) const { return false; }
};

class BoxRule {
 public:
  static constexpr bool kEver = true;

  BoxRule(const PrimitiveCall& call, std::int64_t image)
      : boxes_(call.tensor<const Box>("boxes")[image]),
        classes_(call.tensor<const float>("classes")[image]),
        is_agnostic_(call.constant("kIsAgnostic") != 0),
        iou_(call.number("iou")) {}

  bool operator()(std::int32_t kept, std::int32_t candidate) const {
    if (!is_agnostic_ && classes_[kept] != classes_[candidate]) return false;
    const Box& a = boxes_[kept];
    const Box& b = boxes_[candidate];
    const float width = std::min(a.x2, b.x2) - std::max(a.x1, b.x1);
    const float shared = std::max(width, 0.0F) * (std::min(a.y2, b.y2) - std::max(a.y1, b.y1));
    // No division, which is slow on a GPU. The limit is a last digit higher, so that an IoU equal to it is never above
    // it.
    return shared > iou_ * 0x1.000002p0F * (a.area() + b.area() - shared);
  }

 private:
  struct Box {
    float x1, y1, x2, y2;

    [[nodiscard]] float area() const { return (x2 - x1) * (y2 - y1); }
  };

  const Box* boxes_;
  const float* classes_;
  bool is_agnostic_;
  float iou_;
};

template <class Rule>
void suppress_on_cpu(const PrimitiveCall& call) {
  call.for_each(call.tensor<const float>("scores").rows(),
                [&](std::int64_t image) { keep_greedily(call, image, Rule(call, image)); });
}

/// `primitive` has the rule's own operands.
Selection add_suppression(Stage& stage, Primitive primitive, std::string_view function, const Tensor& scores,
                          std::int64_t most) {
  using enum Primitive::Use;
  const std::int64_t images = scores.shape[0];
  Selection kept{stage.add_tensor({Type::i32, {images, most}}), stage.add_tensor({Type::i32, {images}})};
  primitive.name = "suppress";
  primitive.operands.insert(primitive.operands.end(), {{"scores", scores.id},
                                                       {"positions", kept.positions.id, written},
                                                       {"counts", kept.count.id, written},
                                                       {"heap", stage.add_tensor({Type::i64, scores.shape}).id, written,
                                                        Primitive::Needed::on_cpu}});
  primitive.launches = {{function, kSuppressThreads, images, kSuppressSharedBytes}};
  stage.add_primitive(std::move(primitive));
  return kept;
}

}  // namespace

Selection select_greatest(Stage& stage, const Tensor& scores, std::int64_t most) {
  return add_suppression(stage, {.on_cpu = suppress_on_cpu<NoRule>}, "keep_greedily<NoRule>", scores, most);
}

Selection suppress_boxes(Stage& stage, const Candidates& candidates, const Value& iou, bool is_agnostic,
                         std::int64_t most) {
  return add_suppression(stage,
                         {.operands = {{"boxes", candidates.boxes.id}, {"classes", candidates.classes.id}},
                          .numbers = {{"iou", iou}},
                          .constants = {{"kIsAgnostic", is_agnostic ? 1 : 0}},
                          .on_cpu = suppress_on_cpu<BoxRule>},
                         "keep_greedily<BoxRule>", candidates.scores, most);
}

}  // namespace pipeline_runtime::stages
