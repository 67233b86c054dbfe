#include "platform/io/claims.hpp"

#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <set>

#include "platform/io/numbered_path.hpp"
#include "platform/io/standard_output.hpp"

namespace pipeline_runtime::io {
namespace {

constexpr const char* kDigits = "0123456789";
using FileId = std::pair<dev_t, ino_t>;

std::optional<FileId> file_id(const std::string& path) {
  struct stat status {};
  const bool is_output = path == "-";
  if (stat((is_output ? standard_output_path() : path).c_str(), &status) != 0) return std::nullopt;
  // Any number may share a terminal or /dev/null.
  return S_ISREG(status.st_mode) ? std::optional(FileId{status.st_dev, status.st_ino}) : std::nullopt;
}

std::string absolute_path(const std::string& path) {
  std::error_code error;
  const std::string resolved = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  return error ? path : resolved;
}

class ClashFinder {
 public:
  ClashFinder(const std::vector<Claim>& claims, std::uint64_t frames) : claims_(claims), frames_(frames) {}

  std::optional<Clash> find() {
    for (std::size_t claim = 0; claim < claims_.size(); ++claim) {
      const auto numbered =
          claims_[claim].use == Claim::Use::numbered ? NumberedPath::in(claims_[claim].path) : std::nullopt;
      numbered ? add_numbered(claim, *numbered) : add_file(claim);
    }
    for (const auto& [path, claim] : by_path_) meet_numbered(path, claim);
    for (const auto& [claim, path] : numbered_) {
      for (const std::uint64_t frame : telling_frames(path)) meet_numbered(path.of(frame), claim);
    }
    meet_existing_frames();
    return clash_;
  }

 private:
  [[nodiscard]] bool is_read(std::size_t claim) const { return claims_[claim].use == Claim::Use::read; }

  void note(std::size_t a, std::size_t b) {
    const Clash clash = std::minmax(a, b);
    if (a != b && !is_read(clash.second) && (!clash_ || clash.second < clash_->second)) clash_ = clash;
  }

  void add_file(std::size_t claim) {
    const std::string& path = claims_[claim].path;
    // A folder on an output's way may not be there yet.
    const std::optional<FileId> id = file_id(is_read(claim) || path == "-" ? path : absolute_path(path));
    if (id) note(by_id_.emplace(*id, claim).first->second, claim);
    if (!id || !is_read(claim))
      note(by_path_.emplace(path == "-" ? path : absolute_path(path), claim).first->second, claim);
  }

  void add_numbered(std::size_t claim, NumberedPath path) {
    const std::size_t name = path.before.rfind('/') + 1;
    path.before = (std::filesystem::path(absolute_path(path.before.substr(0, name) + ".")) / "").string() +
                  path.before.substr(name);
    path.after = std::filesystem::path("0" + path.after).lexically_normal().string().substr(1);
    by_ends_[path.before].emplace(path.after, claim);
    numbered_.emplace(claim, std::move(path));
  }

  /// Calls `found(claim, frame)` for each numbered path that can become this one.
  template <class Found>
  void match(std::string_view path, const Found& found) const {
    for (std::size_t at = 0; (at = path.find_first_of(kDigits, at)) != std::string::npos; ++at) {
      const auto ends = by_ends_.find(path.substr(0, at));
      if (ends == by_ends_.end()) continue;
      for (std::size_t end = std::min(path.find_first_not_of(kDigits, at), path.size()); end > at; --end) {
        std::uint64_t frame = 0;
        std::from_chars(path.data() + at, path.data() + end, frame);
        for (auto [next, last] = ends->second.equal_range(path.substr(end)); next != last; ++next) {
          if (numbered_.at(next->second).of(frame) == path) found(next->second, frame);
        }
      }
    }
  }

  void meet_numbered(const std::string& path, std::size_t claim) {
    if (clash_) return;
    match(path, [&](std::size_t other, std::uint64_t frame) {
      if (frame < frames_ || is_read(claim)) note(claim, other);
    });
  }

  /// The frames at which a path could first become another's: where its number gets wider, or spells that one's digits.
  [[nodiscard]] std::set<std::uint64_t> telling_frames(const NumberedPath& path) const {
    std::set<std::uint64_t> frames = {0, 2, 3, 4, 5, 6, 7, 8, 9};
    for (std::uint64_t power = 1; power <= 1'000'000'000; power *= 10) frames.insert(power);
    for (auto other = by_ends_.upper_bound(path.before);
         other != by_ends_.end() && other->first.starts_with(path.before); ++other) {
      std::uint64_t frame = 0;
      std::from_chars(other->first.data() + path.before.size(), other->first.data() + other->first.size(), frame);
      frames.insert(frame);
    }
    frames.erase(frames.lower_bound(frames_), frames.end());
    return frames;
  }

  /// What already lies where numbered frames go may be a file that is read, or a link to one.
  void meet_existing_frames() {
    std::set<std::pair<std::string, std::string>> places;  // A folder, and what follows the name of an entry in it.
    for (const auto& [claim, path] : numbered_) {
      places.emplace(path.before.substr(0, path.before.rfind('/') + 1),
                     path.after.substr(std::min(path.after.find('/'), path.after.size())));
    }
    for (const auto& [folder, rest] : places) {
      std::error_code error;
      for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
           entry.increment(error)) {
        const std::string path = entry->path().string() + rest;
        match(path, [&](std::size_t claim, std::uint64_t frame) {
          const std::optional<FileId> id = file_id(path);
          const auto other = id ? by_id_.find(*id) : by_id_.end();
          if (other != by_id_.end() && (frame < frames_ || is_read(other->second))) note(other->second, claim);
        });
      }
    }
  }

  const std::vector<Claim>& claims_;
  std::uint64_t frames_;
  std::map<FileId, std::size_t> by_id_;
  std::map<std::string, std::size_t> by_path_;  ///< Of what is written, or is not there.
  std::map<std::size_t, NumberedPath> numbered_;
  /// The numbered claims, by the text before the number and then after it.
  std::map<std::string, std::multimap<std::string, std::size_t, std::less<>>, std::less<>> by_ends_;
  std::optional<Clash> clash_;
};

}  // namespace

std::optional<Clash> find_clash(const std::vector<Claim>& claims, std::uint64_t frames) {
  return ClashFinder(claims, frames).find();
}

}  // namespace pipeline_runtime::io
