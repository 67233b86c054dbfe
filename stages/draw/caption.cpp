#include "stages/draw/caption.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "stages/draw/font.hpp"

namespace pipeline_runtime::stages {
namespace {

constexpr std::int64_t kScoreLength = 5;
constexpr std::int64_t kMaxLabel = kMaxCaption - kScoreLength;
constexpr int kMaxDigits = 7;

constexpr int glyph_of(char character) { return character - ' '; }

Text digits_of(const Value& number) {
  std::vector<Value> digits;  // From the last.
  Value length = 1;
  for (std::int64_t power = 1; digits.size() < kMaxDigits; power *= 10) {
    digits.push_back(number / power % 10);
    if (power > 1) length = length + (number >= power);
  }
  return {length, [=](const Value& index) {
            return pick(clamp(length - 1 - index, 0, kMaxDigits - 1), digits) + glyph_of('0');
          }};
}

/// With a space before it. A score that one digit and two decimals cannot show is left out.
Text score_text(const Value& score) {
  const Value hundredths = clamp(cast(score * 100, Type::i32), 0, 1000);
  const auto digit = [&](int power) { return hundredths / power % 10 + glyph_of('0'); };
  const std::vector<Value> glyphs = {glyph_of(' '), digit(100), glyph_of('.'), digit(10), digit(1)};
  return {select(score >= 0 && hundredths < 1000, kScoreLength, 0),
          [=](const Value& index) { return pick(clamp(index, 0, kScoreLength - 1), glyphs); }};
}

}  // namespace

Captions::Captions(Stage& stage, const ListReader& list) : list_(list) {
  const std::shared_ptr<const ListSpec>& spec = list.tensor().list;
  if (!spec || spec->labels.empty()) return;
  std::vector<double> table;
  const std::string* unwritable = nullptr;
  for (const std::string& label : spec->labels) {
    std::string shown = in_font(label);
    if (shown.size() > kMaxLabel) shown.replace(kMaxLabel - 2, std::string::npos, "..");
    if (std::ranges::count(shown, kNoGlyph) > 0) {
      unwritable = &label;
      shown.clear();
    }
    table.push_back(static_cast<double>(shown.size()));
    shown.resize(kMaxLabel, ' ');
    for (const char character : shown) table.push_back(glyph_of(character));
  }
  if (unwritable != nullptr) {
    stage.warn(stage["op"],
               fmt::format("its font has only Latin letters, so a label such as {} is drawn as its class's number",
                           quote(*unwritable)));
  }
  labels_ = stage.table(Type::u8, {std::ssize(spec->labels), kMaxLabel + 1}, table);
}

Text Captions::name(const Value& kind) const {
  const Value integer = cast(kind, Type::i32);
  const Value is_plain = equal(to_float(integer), kind) && is_inside(integer, 10'000'000);
  const Text number = digits_of(clamp(integer, 0, 9'999'999));
  const Value label_length =
      labels_ ? select(integer < labels_->shape[0], min((*labels_)({integer, 0}), kMaxLabel), 0) : 0;
  return {select(is_plain, select(label_length > 0, label_length, number.length), 0),
          [=, labels = labels_](const Value& index) {
            return labels ? select(label_length > 0, (*labels)({integer, index + 1}), number.glyph(index))
                          : number.glyph(index);
          }};
}

Text Captions::operator()(const Value& row) const {
  Text first = name(list_(row, "class"));
  if (!list_.has("score")) return first;
  const Text second = score_text(list_(row, "score"));
  return {first.length + second.length, [=](const Value& index) {
            return select(index < first.length, first.glyph(index), second.glyph(index - first.length));
          }};
}

}  // namespace pipeline_runtime::stages
