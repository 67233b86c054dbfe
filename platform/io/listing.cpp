#include "platform/io/listing.hpp"

#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>
#include <span>
#include <tuple>

#include "platform/io/file.hpp"
#include "runtime/support/words.hpp"

namespace pipeline_runtime::io {
namespace {

namespace fs = std::filesystem;

/// The leading digits, less their leading zeros.
std::string_view take_digits(std::string_view& text) {
  std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  return digits;
}

bool is_tiff(const std::string& path) { return ending_of(path) == ".tif" || ending_of(path) == ".tiff"; }

bool is_frame(const std::string& path, const InputDeclaration& input) {
  static const std::set<std::string> kEndings = {".png", ".jpg", ".jpeg", ".pgm", ".ppm", ".pnm", ".npy"};
  static const std::set<std::string> kListEndings = {".npy", ".bin", ".pcd"};
  const bool is_known = input.columns.empty() ? kEndings.contains(ending_of(path)) || is_tiff(path)
                                              : kListEndings.contains(ending_of(path));
  std::error_code ignored;
  return is_known && !fs::is_directory(path, ignored);
}

/// Beside scans, a file of another kind is a second copy of one, or the poses.
void require_one_kind(const std::vector<std::string>& files, const std::string& path) {
  const auto other =
      std::ranges::find_if(files, [&](const std::string& file) { return ending_of(file) != ending_of(files[0]); });
  if (other == files.end()) return;
  fail_on(path, "has both " + ending_of(files[0]) + " and " + ending_of(*other) +
                    " files; choose with a glob such as '*" + ending_of(files[0]) + "'");
}

/// A name such as "left_100.25.png", read as text around one decimal number.
struct DecimalName {
  std::string before;
  std::string integer;   ///< With no leading zeros.
  std::string decimals;  ///< With no trailing zeros.
  std::string after;
  std::string path;
  bool is_negative = false;

  /// These compare as the numbers do, but two negative ones the other way round.
  [[nodiscard]] auto number() const {
    return std::tuple(!is_negative, integer.size(), std::string_view(integer), std::string_view(decimals));
  }
};

/// The number is the last one before the stem's last `label` characters.
std::optional<DecimalName> as_decimal(const fs::path& path, std::size_t label = 0) {
  const std::string stem = path.stem();
  const std::size_t end = stem.substr(0, stem.size() - label).find_last_of("0123456789") + 1;
  if (end == 0) return std::nullopt;
  const auto start_of_digits = [&](std::size_t past) { return stem.find_last_not_of("0123456789", past - 1) + 1; };
  std::size_t start = start_of_digits(end);
  std::string decimals;
  if (start >= 2 && stem[start - 1] == '.' && is_digit(stem[start - 2])) {
    decimals = stem.substr(start, end - start);
    start = start_of_digits(start - 1);
  }
  decimals.erase(decimals.find_last_not_of('0') + 1);
  std::string_view digits = std::string_view(stem).substr(start);
  return {{stem.substr(0, start), std::string(take_digits(digits)), decimals, stem.substr(end), path}};
}

/// The length of a label that ends all the stems, such as "_cam0".
std::size_t shared_label(std::span<const std::string> files) {
  std::string label = fs::path(files[0]).stem();
  for (const fs::path file : files) {
    while (!file.stem().string().ends_with(label)) label.erase(0, 1);
  }
  return label.size() - std::min(label.find_first_not_of("0123456789."), label.size());
}

/// Natural order puts 100.1 before 100.033. This reorders one folder's files, if their names must be such numbers.
void order_by_decimals(std::span<std::string> files, std::vector<std::string>& notices) {
  constexpr std::size_t kDigitsOfUnixTime = 9;
  const std::size_t label = shared_label(files);
  // Natural order puts "-" before digits. Where every name starts with one, it is no sign.
  const bool has_signs = is_digit(fs::path(files.back()).filename().string()[0]);
  std::vector<DecimalName> names;
  for (const std::string& file : files) {
    std::optional<DecimalName> name = as_decimal(file, label);
    if (name && has_signs && name->before == "-") {
      name->before.clear();
      name->is_negative = true;
    }
    if (!name || (!names.empty() && (name->before != names[0].before || name->after != names[0].after))) return;
    names.push_back(std::move(*name));
  }
  std::ranges::stable_sort(names, {}, &DecimalName::number);
  std::reverse(names.begin(), std::ranges::partition_point(names, &DecimalName::is_negative));
  const bool has_twins = std::ranges::adjacent_find(names, {}, &DecimalName::number) != names.end();
  if (has_twins || std::ranges::equal(names, files, {}, &DecimalName::path)) return;
  if ((names[0].before.empty() && names[0].after.empty()) || names[0].integer.size() >= kDigitsOfUnixTime) {
    std::ranges::transform(names, files.begin(), &DecimalName::path);
  } else if (notices.empty()) {
    notices.push_back("the digits after the point in names such as '" + files[0] +
                      "' count as a number of their own; if they are decimals, give each name as many");
  }
}

std::string escaped(const std::string& literal) {
  std::string pattern;
  for (const char c : literal)
    pattern += std::string_view("*?[]\\").find(c) != std::string_view::npos ? std::string{'\\', c} : std::string{c};
  return pattern;
}

std::vector<std::string> expand(const fs::path& pattern) {
  glob_t found{};
  glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found);
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

}  // namespace

bool is_naturally_less(std::string_view a, std::string_view b) {
  const bool if_alike = a < b;
  while (!a.empty() && !b.empty()) {
    if (is_digit(a[0]) && is_digit(b[0])) {
      const std::string_view first = take_digits(a);
      const std::string_view second = take_digits(b);
      if (first != second) return first.size() != second.size() ? first.size() < second.size() : first < second;
    } else if (a[0] != b[0]) {
      return a.substr(0, 1) < b.substr(0, 1);
    } else {
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.size() == b.size() ? if_alike : a.empty();
}

bool holds_frames(const std::string& path, const InputDeclaration& input) {
  std::error_code ignored;
  return std::any_of(fs::directory_iterator(path, ignored), {},
                     [&](const fs::directory_entry& entry) { return is_frame(entry.path(), input); });
}

std::optional<std::chrono::nanoseconds> time_in_name(const std::string& path) {
  const std::optional<DecimalName> name = as_decimal(path);
  if (!name || !name->before.empty() || !name->after.empty()) return std::nullopt;
  const std::size_t digits = name->integer.size();
  if (digits != 9 && digits != 10 && digits != 13 && digits != 16 && digits != 19) return std::nullopt;
  std::string nanoseconds = name->integer + name->decimals;
  nanoseconds.resize(digits == 9 ? 18 : 19, '0');
  const std::uint64_t count = std::stoull(nanoseconds);
  return count <= INT64_MAX ? std::optional(std::chrono::nanoseconds(count)) : std::nullopt;
}

std::vector<std::string> list_frames(const InputDeclaration& input, std::vector<std::string>& notices) {
  const std::string& source = input.source;
  const std::string& folder = input.folder;
  const fs::path path = fs::path(folder) / source;
  std::error_code ignored;
  const bool is_folder = fs::is_directory(path, ignored);
  if (!is_folder && (fs::exists(path, ignored) || source.find_first_of("*?[") == std::string::npos)) return {path};
  if (is_folder && access(path.c_str(), R_OK | X_OK) != 0) fail_with_errno("read", path);
  std::vector<std::string> files =
      expand(is_folder ? fs::path(escaped(path)) / "*" : fs::path(escaped(folder)) / source);
  std::erase_if(files, [&](const std::string& file) { return !is_frame(file, input); });
  // Beside other frames, TIFFs are a second recording: a thermal camera saves one with each JPEG.
  if (!std::ranges::all_of(files, is_tiff)) std::erase_if(files, is_tiff);
  const std::string kinds = input.columns.empty() ? "PNG, JPEG, TIFF, PGM, PPM or .npy" : ".npy, .bin or .pcd";
  if (files.empty()) fail_on(path, (is_folder ? "holds no " : "matches no ") + kinds + " files");
  std::sort(files.begin(), files.end(), is_naturally_less);
  if (!input.columns.empty()) require_one_kind(files, path);
  for (auto first = files.begin(); first != files.end();) {
    const fs::path parent = fs::path(*first).parent_path();
    const auto last =
        std::find_if(first, files.end(), [&](const fs::path& file) { return file.parent_path() != parent; });
    order_by_decimals({first, last}, notices);
    first = last;
  }
  return files;
}

}  // namespace pipeline_runtime::io
