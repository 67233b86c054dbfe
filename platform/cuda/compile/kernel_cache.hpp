// Compiled kernels on disk. It is only ever a shortcut: whatever goes wrong with it is a miss.
// So is an entry that another user could have written.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace pipeline_runtime::cuda {

class KernelCache {
 public:
  /// $PIPELINE_RUNTIME_CACHE, or else pipeline-runtime in the user's cache folder.
  KernelCache();
  explicit KernelCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  /// The key is all that decides the cubin: source, headers, options and architecture.
  [[nodiscard]] std::optional<std::string> find(const std::string& key) const;
  /// Atomic, so that processes may share the cache. False if it could not be written.
  [[nodiscard]] bool keep(const std::string& key, const std::string& cubin) const;

 private:
  [[nodiscard]] std::filesystem::path path_of(const std::string& key) const;

  std::filesystem::path folder_;
};

}  // namespace pipeline_runtime::cuda
