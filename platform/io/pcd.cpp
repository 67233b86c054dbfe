#include "platform/io/pcd.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <map>

#include "platform/io/file.hpp"
#include "runtime/config/setting.hpp"

namespace pipeline_runtime::io {
namespace {

/// Nothing if it is damaged. A run is 1 to 32 bytes as they are, or a copy of 3 to 264 earlier ones.
std::optional<std::string> expand_lzf(std::string_view packed, std::size_t size) {
  constexpr std::size_t kLongestLiteral = 32;
  constexpr std::size_t kLongCopy = 7;
  std::string plain;
  const auto take_byte = [&]() -> std::size_t {
    const auto byte = static_cast<unsigned char>(packed.front());
    packed.remove_prefix(1);
    return byte;
  };
  while (!packed.empty() && plain.size() < size) {
    const std::size_t control = take_byte();
    if (control < kLongestLiteral) {
      if (packed.size() <= control) return std::nullopt;
      plain += packed.substr(0, control + 1);
      packed.remove_prefix(control + 1);
      continue;
    }
    std::size_t length = control / kLongestLiteral;
    if (packed.size() < (length == kLongCopy ? 2 : 1)) return std::nullopt;
    length += 2 + (length == kLongCopy ? take_byte() : 0);
    const std::size_t distance = control % kLongestLiteral * 256 + take_byte() + 1;
    if (distance > plain.size()) return std::nullopt;
    while (length-- > 0) plain += plain[plain.size() - distance];
  }
  return packed.empty() && plain.size() == size ? std::optional(std::move(plain)) : std::nullopt;
}

class PcdReader {
 public:
  PcdReader(std::string_view bytes, const InputDeclaration& list, const std::string& path)
      : rest_(bytes), list_(list), path_(path) {
    if (rest_.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
  }

  Array read() && {
    read_header();
    cloud_.width = count_points();
    require_room(cloud_.width, list_, path_);
    if (cloud_.width == 0) return {Type::f32, {0, list_.shape[1]}};
    read_fields();
    const std::string form = lowercase(entry("data")[0]);
    if (form == "ascii") return read_text();
    if (form == "binary") return read_binary();
    if (form == "binary_compressed") return read_compressed();
    fail_on(path_, fmt::format("has its DATA as {}; ascii, binary and binary_compressed are read", quote(form)));
  }

 private:
  static constexpr std::size_t kMostFields = 4096;

  /// The words of the next line that has any, and is no comment. False at the end.
  bool take_line() {
    constexpr std::string_view kSpaces = " \t\r";
    for (words_.clear(); words_.empty() && !rest_.empty(); ++line_) {
      std::string_view line = rest_.substr(0, rest_.find('\n'));
      rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
      line = line.substr(0, line.find('#'));
      for (std::size_t start = 0; (start = line.find_first_not_of(kSpaces, start)) != std::string_view::npos;)
        start += words_.emplace_back(line.substr(start, line.find_first_of(kSpaces, start) - start)).size();
    }
    return !words_.empty();
  }

  void read_header() {
    static const Words kKeys = {"version", "fields", "size",      "type",   "count",
                                "width",   "height", "viewpoint", "points", "data"};
    while (!header_.contains("data")) {
      if (!take_line()) fail_on(path_, "ends before its DATA line; it is cut off, or no PCD file");
      const std::string key = lowercase(words_[0]);
      if (std::ranges::count(kKeys, key) == 0 || words_.size() < 2 || words_.size() > kMostFields + 1)
        fail_on(path_, fmt::format("has {} in line {}, which is no entry of a PCD header", quote(words_[0]), line_));
      header_[key] = {words_.begin() + 1, words_.end()};
    }
  }

  const Words& entry(const std::string& key) const {
    const auto found = header_.find(key);
    if (found == header_.end()) fail_on(path_, fmt::format("has no '{}' in its PCD header", key));
    return found->second;
  }

  [[nodiscard]] std::uint64_t integer(std::string_view word) const {
    std::uint32_t number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    if (error != std::errc() || end != word.data() + word.size())
      fail_on(path_, fmt::format("has {} in its header, where a count belongs", quote(word)));
    return number;
  }

  [[nodiscard]] std::uint64_t count_points() const {
    if (!header_.contains("width")) return integer(entry("points")[0]);
    const std::uint64_t count =
        integer(entry("width")[0]) * (header_.contains("height") ? integer(entry("height")[0]) : 1);
    if (header_.contains("points") && integer(entry("points")[0]) != count)
      fail_on(path_, fmt::format("has {} POINTS by its header, and {} by WIDTH and HEIGHT", entry("points")[0], count));
    return count;
  }

  void read_fields() {
    const Words& names = entry("fields");
    header_.try_emplace("count", names.size(), "1");
    for (const char* key : {"size", "type", "count"}) {
      if (entry(key).size() != names.size())
        fail_on(path_, fmt::format("has {} FIELDS, and a '{}' for {}", names.size(), key, entry(key).size()));
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
      const CloudField field{std::string(names[i]), entry("type")[i][0], integer(entry("size")[i]),
                             integer(entry("count")[i])};
      if (field.size == 0 || field.size > sizeof(double) || field.count == 0)
        fail_on(path_, fmt::format("has no usable SIZE or COUNT for its field {}", quote(field.name)));
      cloud_.fields.push_back(field);
    }
  }

  /// Puts the fields one after another, each `extent` long, and returns the sum.
  template <class Extent>
  std::uint64_t lay_out(Extent extent) {
    std::uint64_t total = 0;
    for (CloudField& field : cloud_.fields) {
      field.offset = total;
      total += extent(field);
    }
    return total;
  }

  std::uint64_t lay_out_point() {
    return lay_out([](const CloudField& field) { return field.size * field.count; });
  }

  [[noreturn]] void fail_as_cut() const {
    fail_on(path_, fmt::format("is cut off before the last of its {} points; save or copy it again", cloud_.width));
  }

  Array read_text() {
    const std::uint64_t per_line = lay_out([](const CloudField& field) { return field.count; });
    const std::vector<CloudField> wanted = fields_for(cloud_.fields, list_, path_);
    if (cloud_.width > rest_.size() / per_line) fail_as_cut();
    Array rows(Type::f32, {static_cast<std::int64_t>(cloud_.width), list_.shape[1]});
    for (std::int64_t next = 0; next < rows.size();) {
      if (!take_line()) fail_as_cut();
      if (words_.size() != per_line)
        fail_on(path_,
                fmt::format("has {} numbers in line {}, and its FIELDS need {}", words_.size(), line_, per_line));
      for (const CloudField& field : wanted) {
        const std::optional<double> number = parse_decimal(words_[field.offset]);
        if (!number)
          fail_on(path_, fmt::format("has {} in line {}, which is no number", quote(words_[field.offset]), line_));
        rows.set(next++, *number);
      }
    }
    if (take_line())
      fail_on(path_, fmt::format("goes on in line {}, past the {} points that its header counts", line_, cloud_.width));
    return rows;
  }

  Array read_binary() {
    const std::uint64_t step = lay_out_point();
    if (cloud_.width > rest_.size() / step) fail_as_cut();
    for (CloudField& field : cloud_.fields) field.step = step;
    return columns_of(cloud_, rest_, list_, path_);
  }

  /// All values of one field lie together.
  Array read_compressed() {
    std::array<std::uint32_t, 2> sizes{};
    if (rest_.size() < sizeof sizes) fail_as_cut();
    std::memcpy(sizes.data(), rest_.data(), sizeof sizes);
    rest_.remove_prefix(sizeof sizes);
    const auto [packed, unpacked] = sizes;
    if (rest_.size() < packed) fail_as_cut();
    const bool fits = unpacked % cloud_.width == 0 && unpacked / cloud_.width == lay_out_point();
    const std::optional<std::string> plain = fits ? expand_lzf(rest_.substr(0, packed), unpacked) : std::nullopt;
    if (!plain) fail_on(path_, "is damaged in its compressed points; save or copy it again");
    for (CloudField& field : cloud_.fields) {
      field.offset *= cloud_.width;
      field.step = field.size * field.count;
    }
    return columns_of(cloud_, *plain, list_, path_);
  }

  std::string_view rest_;
  const InputDeclaration& list_;
  const std::string& path_;
  std::size_t line_ = 0;
  Words words_;
  std::map<std::string, Words> header_;  ///< By its keys in lower case.
  CloudLayout cloud_;
};

}  // namespace

Array decode_pcd(std::string_view bytes, const InputDeclaration& list, const std::string& path) {
  return PcdReader(bytes, list, path).read();
}

}  // namespace pipeline_runtime::io
