// An entry is the key, the cubin, and the cubin's checksum. The whole key is compared, so file names may collide.
#include "platform/cuda/compile/kernel_cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

namespace pipeline_runtime::cuda {
namespace {

constexpr std::size_t kChecksumDigits = 16;
constexpr off_t kMaxEntryBytes = 256 << 20;

/// FNV-1a.
std::string checksum(std::string_view bytes) {
  std::uint64_t hash = 0xCBF2'9CE4'8422'2325U;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100'0000'01B3U;
  return fmt::format("{:016x}", hash);
}

std::filesystem::path from_environment(const char* name, const char* below) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? std::filesystem::path() : std::filesystem::path(value) / below;
}

/// A cubin is code, so it must come from this user or from root, and nobody else may have changed it.
bool is_trusted(const struct stat& file) {
  return (file.st_uid == geteuid() || file.st_uid == 0) && (file.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

/// Empty if it is missing, not trusted, or no file: a pipe in its place must not block.
std::string read_entry(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return {};
  struct stat status {};
  std::string entry;
  if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && is_trusted(status) && status.st_size <= kMaxEntryBytes) {
    entry.resize(status.st_size);
    if (read(file, entry.data(), entry.size()) != status.st_size) entry.clear();
  }
  close(file);
  return entry;
}

/// Makes a missing folder private, and gives the mode for its entries. The folder decides who reads them, so that root
/// can fill one for all users; but in a folder that everyone writes to, as /tmp is, they are private themselves.
mode_t prepare(const std::filesystem::path& folder) {
  std::error_code found_when_writing;
  std::filesystem::create_directories((folder / "").parent_path().parent_path(), found_when_writing);
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  const bool is_shared = stat(folder.c_str(), &status) != 0 || (status.st_mode & S_IWOTH) != 0;
  return S_IRUSR | S_IWUSR | (is_shared ? 0 : S_IRGRP | S_IROTH);
}

}  // namespace

KernelCache::KernelCache() : folder_(from_environment("PIPELINE_RUNTIME_CACHE", "")) {
  if (folder_.empty()) folder_ = from_environment("XDG_CACHE_HOME", "pipeline-runtime");
  if (folder_.empty()) folder_ = from_environment("HOME", ".cache/pipeline-runtime");
}

std::filesystem::path KernelCache::path_of(const std::string& key) const {
  return folder_ / (checksum(key) + ".kernel");
}

std::optional<std::string> KernelCache::find(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  const std::string entry = read_entry(path_of(key));
  if (entry.size() <= key.size() + kChecksumDigits || !entry.starts_with(key)) return std::nullopt;
  std::string cubin = entry.substr(key.size(), entry.size() - key.size() - kChecksumDigits);
  return entry.ends_with(checksum(cubin)) ? std::optional(std::move(cubin)) : std::nullopt;
}

bool KernelCache::keep(const std::string& key, const std::string& cubin) const {
  if (folder_.empty()) return false;
  const mode_t mode = prepare(folder_);
  std::string temporary = path_of(key).string() + ".XXXXXX";
  const int file = mkostemp(temporary.data(), O_CLOEXEC);
  if (file < 0) return false;
  fchmod(file, mode);
  const std::string entry = key + cubin + checksum(cubin);
  const bool is_written = write(file, entry.data(), entry.size()) == std::ssize(entry);
  if (close(file) == 0 && is_written && std::rename(temporary.c_str(), path_of(key).c_str()) == 0) return true;
  unlink(temporary.c_str());
  return false;
}

}  // namespace pipeline_runtime::cuda
