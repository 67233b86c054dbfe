#include "platform/io/file.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>

#include "runtime/support/words.hpp"

namespace pipeline_runtime::io {

namespace fs = std::filesystem;

void fail_with_errno(std::string_view action, const std::string& path) {
  const int cause = errno;
  throw Error(fmt::format("cannot {} '{}': {}", action, path, std::generic_category().message(cause)));
}

void fail_on(const std::string& path, const std::string& problem) {
  throw Error(fmt::format("'{}' {}", path, problem));
}

std::string ending_of(const std::string& path) { return lowercase(fs::path(path).extension().string()); }

File open_for_reading(const std::string& path) {
  File file(std::fopen(path.c_str(), "rbe"));
  if (!file) fail_with_errno("read", path);
  return file;
}

std::string read_file(const std::string& path) {
  const File file = open_for_reading(path);
  std::string bytes;
  std::error_code unknown;
  if (const auto size = fs::file_size(path, unknown); !unknown) bytes.reserve(size);
  std::array<char, 65536> block{};
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get()))
    bytes.append(block.data(), count);
  if (std::ferror(file.get()) != 0) fail_with_errno("read", path);
  return bytes;
}

namespace {

/// Failures name `shown`.
File create(const std::string& path, const std::string& shown) {
  std::error_code reported_by_fopen;
  fs::create_directories(fs::path(path).parent_path(), reported_by_fopen);
  File file(std::fopen(path.c_str(), "wbe"));
  if (!file) fail_with_errno("write", shown);
  return file;
}

/// The file that a path's links lead to, which need not exist. Those in /proc stand for open files, and are kept.
fs::path link_target(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, ignored); ++links) {
    if (fs::canonical(path.parent_path(), ignored).string().starts_with("/proc/")) break;
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return path;
}

}  // namespace

void check_writable(const std::string& path) {
  std::error_code ignored;
  const fs::path absolute = fs::absolute(link_target(path), ignored);
  fs::path existing = absolute;
  while (!fs::exists(existing, ignored) && existing.has_relative_path()) existing = existing.parent_path();
  if (fs::is_directory(existing, ignored) == (existing == absolute)) {
    errno = existing == absolute ? EISDIR : ENOTDIR;
    fail_with_errno("write", path);
  }
  if (access(existing.c_str(), W_OK) != 0) fail_with_errno("write", path);
}

File open_for_writing(const std::string& path) { return create(path, path); }

void write_all(std::FILE* file, std::string_view bytes, const std::string& path) {
  struct stat before {};
  const bool is_regular = fstat(fileno(file), &before) == 0 && S_ISREG(before.st_mode);
  constexpr int kMostInterruptions = 3;
  for (int interruptions = 0; !bytes.empty();) {
    const ssize_t count = write(fileno(file), bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) {
      if (++interruptions < kMostInterruptions) continue;
      throw Error(fmt::format("cannot write '{}': its reader has stalled, and the run is to end", path));
    }
    interruptions = 0;
    if (count < 0) {
      const int cause = errno;
      if (is_regular && ftruncate(fileno(file), before.st_size) == 0) lseek(fileno(file), 0, SEEK_END);
      errno = cause;
      fail_with_errno("write", path);
    }
    bytes.remove_prefix(count);
  }
}

void write_file(const std::string& path, std::string_view bytes) {
  std::error_code ignored;
  const fs::path target = link_target(path);
  const fs::file_status old = fs::symlink_status(target, ignored);
  // Renaming onto a pipe or a device would replace the thing itself.
  if (fs::exists(old) && !fs::is_regular_file(old)) return write_all(open_for_writing(path).get(), bytes, path);
  const std::string partial = target.parent_path() / fmt::format(".pipeline-run.{}.part", getpid());
  try {
    File file = create(partial, path);
    write_all(file.get(), bytes, path);
    if (fs::exists(old)) fs::permissions(partial, old.permissions(), ignored);
    // A network file system may tell of a full disk only on closing.
    if (std::fclose(file.release()) != 0 || std::rename(partial.c_str(), target.c_str()) != 0)
      fail_with_errno("write", path);
  } catch (const Error&) {
    fs::remove(partial, ignored);
    throw;
  }
}

}  // namespace pipeline_runtime::io
