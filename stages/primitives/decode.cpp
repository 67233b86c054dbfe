#include "stages/primitives/decode.hpp"

#include <cmath>
#include <span>

#include "runtime/program/primitive.hpp"

namespace pipeline_runtime::stages {
namespace {

constexpr std::int64_t kDecodedByBlock = 32;
constexpr int kThreadsOfCandidate = 8;
/// The CPU goes through each class for this many candidates at once.
constexpr std::int64_t kDecodedByTask = 256;

template <class Element, bool kHasFieldRows>
class HeadDecoder {
 public:
  HeadDecoder(const PrimitiveCall& call, std::int64_t image)
      : head_(call.tensor<const Element>("head")),
        fields_(call.constant("kFields")),
        classes_(call.constant("kClasses")),
        first_row_(image * (kHasFieldRows ? fields_ : call.constant("kCandidates"))),
        wanted_(call.tensor<const float>("wanted")[0], call.constant("kWanted")),
        least_(call.number("least")),
        scores_(call.tensor<float>("scores")[image]),
        kinds_(call.tensor<float>("classes")[image]),
        boxes_(call.tensor<std::array<float, 4>>("boxes")[image]) {}

  void decode(std::int64_t first, std::int64_t end) const {
    for (std::int64_t i = first; i < end; ++i) {
      scores_[i] = classes_ > 0 ? -kInfinity : field(i, 4);
      kinds_[i] = classes_ > 0 ? 0 : field(i, 5);
    }
    const bool has_objectness = fields_ - classes_ == 5;
    for (std::int64_t kind = 0; kind < classes_; ++kind) {
      const auto number = static_cast<float>(kind);
      for (std::int64_t i = first; i < end; ++i) {
        const float score = field(i, fields_ - classes_ + kind) * (has_objectness ? field(i, 4) : 1);
        kinds_[i] = score > scores_[i] ? number : kinds_[i];
        scores_[i] = score > scores_[i] || std::isnan(score) ? score : scores_[i];
      }
    }
    for (std::int64_t i = first; i < end; ++i) judge(i);
  }

 private:
  [[nodiscard]] float field(std::int64_t candidate, std::int64_t index) const {
    return static_cast<float>(kHasFieldRows ? head_[first_row_ + index][candidate]
                                            : head_[first_row_ + candidate][index]);
  }

  void judge(std::int64_t i) const {
    std::array<float, 4> box = {field(i, 0), field(i, 1), field(i, 2), field(i, 3)};
    if (classes_ > 0)
      box = {box[0] - box[2] * 0.5F, box[1] - box[3] * 0.5F, box[0] + box[2] * 0.5F, box[1] + box[3] * 0.5F};
    boxes_[i] = box;
    const auto is_finite = [](float number) { return std::isfinite(number); };
    const bool counts = scores_[i] > least_ && box[2] > box[0] && box[3] > box[1] &&
                        std::ranges::all_of(box, is_finite) && is_finite(scores_[i]) && is_finite(kinds_[i]) &&
                        (wanted_.empty() || std::ranges::count(wanted_, kinds_[i]) > 0);
    if (!counts) scores_[i] = kNaN;
  }

  HostRows<const Element> head_;
  std::int64_t fields_;
  std::int64_t classes_;
  std::int64_t first_row_;
  std::span<const float> wanted_;
  float least_;
  float* scores_;
  float* kinds_;
  std::array<float, 4>* boxes_;
};

template <class Element, bool kHasFieldRows>
void decode_on_cpu(const PrimitiveCall& call) {
  const std::int64_t candidates = call.constant("kCandidates");
  const std::int64_t tasks = ceil_div(candidates, kDecodedByTask);
  call.for_each(call.tensor<float>("scores").rows() * tasks, [&](std::int64_t task) {
    const std::int64_t first = task % tasks * kDecodedByTask;
    HeadDecoder<Element, kHasFieldRows>(call, task / tasks).decode(first, std::min(candidates, first + kDecodedByTask));
  });
}

template <class Element>
auto decoder_for(const HeadLayout& layout) {
  return layout.has_field_rows ? decode_on_cpu<Element, true> : decode_on_cpu<Element, false>;
}

}  // namespace

Candidates decode(Stage& stage, const Tensor& head, const HeadLayout& layout, const Value& least_score,
                  const std::vector<double>& wanted) {
  using enum Primitive::Use;
  const Shape shape = {layout.images, layout.candidates};
  Candidates found{stage.add_tensor({Type::f32, shape}), stage.add_tensor({Type::f32, shape}),
                   stage.add_tensor({Type::f32, {shape[0], shape[1], 4}})};
  const std::vector<double> table = wanted.empty() ? std::vector{0.0} : wanted;
  constexpr int kThreads = kDecodedByBlock * kThreadsOfCandidate;
  stage.add_primitive(
      {.name = "decode",
       .operands = {{"head", head.id},
                    {"wanted", stage.table(Type::f32, {std::ssize(table)}, table).id},
                    {"scores", found.scores.id, written},
                    {"classes", found.classes.id, written},
                    {"boxes", found.boxes.id, written}},
       .numbers = {{"least", least_score}},
       .constants = {{"kCandidates", layout.candidates},
                     {"kFields", layout.fields},
                     {"kClasses", layout.classes},
                     {"kHasFieldRows", layout.has_field_rows ? 1 : 0},
                     {"kWanted", std::ssize(wanted)},
                     {"kParts", kThreadsOfCandidate}},
       .launches = {{"decode_candidates", kThreads, layout.images * ceil_div(layout.candidates, kDecodedByBlock),
                     kThreads * 2 * sizeof(float)}},
       .on_cpu = head.type == Type::f16 ? decoder_for<Half>(layout) : decoder_for<float>(layout)});
  return found;
}

}  // namespace pipeline_runtime::stages
