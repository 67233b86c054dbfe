#include "platform/io/record.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "platform/io/file.hpp"

namespace pipeline_runtime::io {
namespace {

/// Not mapped, since a disk that is pulled out must give an error, and no signal.
class FileBytes final : public Bytes {
 public:
  explicit FileBytes(const std::string& file) : Bytes(file, 0), file_(open_for_reading(file)) {
    struct stat status {};
    if (fstat(fileno(file_.get()), &status) != 0) fail_with_errno("read", path);
    if (!S_ISREG(status.st_mode)) fail_on(path, "is not a plain file, in which one can seek");
    size = status.st_size;
  }

  void peek(std::uint64_t offset, std::span<char> to) override {
    if (to.size() >= kWindowBytes) return fill(offset, to);
    if (offset < window_start_ || offset + to.size() > window_start_ + window_.size()) {
      std::string window(std::min<std::uint64_t>(kWindowBytes, size - offset), '\0');
      fill(offset, window);
      window_ = std::move(window);
      window_start_ = offset;
    }
    window_.copy(to.data(), to.size(), offset - window_start_);
  }

 private:
  static constexpr std::size_t kWindowBytes = 4096;

  void fill(std::uint64_t offset, std::span<char> to) const {
    while (!to.empty()) {
      const ssize_t count = pread(fileno(file_.get()), to.data(), to.size(), static_cast<off_t>(offset));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) fail_with_errno("read", path);
      if (count == 0) fail_on(path, fmt::format("was cut off at byte {} while it was being read", offset));
      to = to.subspan(count);
      offset += count;
    }
  }

  File file_;
  std::string window_;  ///< Spares each small field its own system call.
  std::uint64_t window_start_ = 0;
};

template <class Contents>
class MemoryBytes final : public Bytes {
 public:
  MemoryBytes(Contents contents, const std::string& file, std::string place)
      : Bytes(file, contents.size()), contents_(std::move(contents)), place_(std::move(place)) {}

  void peek(std::uint64_t offset, std::span<char> to) override { contents_.copy(to.data(), to.size(), offset); }
  [[nodiscard]] std::string place_of(std::uint64_t offset) const override {
    return place_.empty() ? Bytes::place_of(offset) : place_;
  }

 private:
  Contents contents_;
  std::string place_;
};

}  // namespace

std::string Bytes::place_of(std::uint64_t offset) const { return fmt::format("at byte {}", offset); }

std::shared_ptr<Bytes> open_bytes(const std::string& path) { return std::make_shared<FileBytes>(path); }

std::shared_ptr<Bytes> bytes_in_memory(std::string contents, const std::string& path, const std::string& place) {
  return std::make_shared<MemoryBytes<std::string>>(std::move(contents), path, place);
}

std::shared_ptr<Bytes> borrowed_bytes(std::string_view contents, const std::string& path, const std::string& place) {
  return std::make_shared<MemoryBytes<std::string_view>>(contents, path, place);
}

std::uint64_t Record::skip(std::uint64_t count) {
  if (count > left()) fail_as_damaged(fmt::format("{} bytes are to follow, and only {} do", count, left()));
  position_ += count;
  return position_ - count;
}

Record Record::take(std::uint64_t count) {
  Record part = *this;
  skip(count);
  part.end_ = position_;
  return part;
}

std::string Record::text(std::uint64_t count) {
  constexpr std::uint64_t kLongestText = 1 << 16;
  const std::uint64_t start = skip(count);
  if (count > kLongestText) fail_as_damaged(fmt::format("a name has {} characters", count));
  std::string characters(count, '\0');
  bytes_->peek(start, characters);
  return characters;
}

std::string Record::rest() {
  std::string all(left(), '\0');
  read(all);
  return all;
}

void Record::fail_as_damaged(const std::string& cause) const {
  fail_on(bytes_->path, fmt::format("is damaged {}: {}", place(), cause));
}

}  // namespace pipeline_runtime::io
