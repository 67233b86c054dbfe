// Reading binary formats whose lengths cannot be trusted, without loading more of a file than is asked for.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace pipeline_runtime::io {

/// A file, or a part of one. A failure throws an Error that names the place.
class Bytes {
 public:
  Bytes(std::string file, std::uint64_t count) : path(std::move(file)), size(count) {}
  Bytes(const Bytes&) = delete;
  Bytes& operator=(const Bytes&) = delete;
  virtual ~Bytes() = default;

  /// The range lies within `size`.
  virtual void peek(std::uint64_t offset, std::span<char> to) = 0;
  /// The same, and it tests the checksum if there is one.
  virtual void read(std::uint64_t offset, std::span<char> to) { peek(offset, to); }
  /// As in "at byte 8".
  [[nodiscard]] virtual std::string place_of(std::uint64_t offset) const;

  std::string path;
  std::uint64_t size;
};

/// One thread may read it, and any others too if each of their reads is of 4 KiB or more.
std::shared_ptr<Bytes> open_bytes(const std::string& path);
/// `place` is where in the file they came from, if they are not all of it.
std::shared_ptr<Bytes> bytes_in_memory(std::string contents, const std::string& path, const std::string& place = "");
/// The same without a copy, for contents that outlive the result.
std::shared_ptr<Bytes> borrowed_bytes(std::string_view contents, const std::string& path, const std::string& place);

/// A range of bytes whose fields are taken in order. One that would run past its end throws an Error.
class Record {
 public:
  explicit Record(std::shared_ptr<Bytes> bytes) : bytes_(std::move(bytes)), end_(bytes_->size) {}

  [[nodiscard]] const std::shared_ptr<Bytes>& bytes() const { return bytes_; }
  [[nodiscard]] std::uint64_t position() const { return position_; }
  [[nodiscard]] std::uint64_t left() const { return end_ - position_; }
  [[nodiscard]] std::string place() const { return bytes_->place_of(origin_); }

  template <class Number>
  Number number() {
    std::array<char, sizeof(Number)> digits{};
    bytes_->peek(skip(digits.size()), digits);
    if (is_big_endian) std::reverse(digits.begin(), digits.end());
    return std::bit_cast<Number>(digits);
  }
  std::string text(std::uint64_t count);
  /// Returns the position before.
  std::uint64_t skip(std::uint64_t count);
  /// The next bytes, as a record of their own with this one's place.
  Record take(std::uint64_t count);
  /// Makes the position its place in messages.
  void mark() { origin_ = position_; }

  /// Unlike the fields, these two are checked against a checksum.
  void read(std::span<char> to) { bytes_->read(skip(to.size()), to); }
  std::string rest();

  /// As in "'a.mcap' is damaged at byte 8: `cause`".
  [[noreturn]] void fail_as_damaged(const std::string& cause) const;

  bool is_big_endian = false;

 private:
  std::shared_ptr<Bytes> bytes_;
  std::uint64_t origin_ = 0;
  std::uint64_t position_ = 0;
  std::uint64_t end_;
};

}  // namespace pipeline_runtime::io
