#include "platform/infer/onnxruntime_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <glob.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <vector>

#include "pipeline_runtime/error.hpp"

namespace pipeline_runtime::infer::ort {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSetting = "PIPELINE_RUNTIME_ONNXRUNTIME";
constexpr std::string_view kInWheel = "onnxruntime/capi/libonnxruntime.so.*";
constexpr std::string_view kInPrefix = "lib/python3*/*-packages";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Adds the files that a pattern matches below a folder, whose own name is no pattern.
void add_matches(std::vector<std::string>& files, const std::string& folder, const fs::path& pattern) {
  if (folder.empty()) return;
  std::string escaped;
  for (const char c : folder) {
    if (c == '*' || c == '?' || c == '[' || c == '\\') escaped += '\\';
    escaped += c;
  }
  glob_t found{};
  if (glob((escaped / pattern).c_str(), 0, nullptr, &found) == 0)
    files.insert(files.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
}

fs::path own_folder() {
  Dl_info own{};
  std::error_code ignored;
  return dladdr(kSetting, &own) != 0 ? fs::canonical(own.dli_fname, ignored).parent_path() : fs::path();
}

std::vector<std::string> usual_places() {
  std::vector<std::string> files = {"libonnxruntime.so.1", "libonnxruntime.so"};
  const fs::path own = own_folder();
  add_matches(files, own, fs::path("wheels") / kInWheel);  // Where tools/dev puts it.
  if (own.parent_path().string().ends_with("-packages")) add_matches(files, own.parent_path(), kInWheel);
  std::istringstream python_path(variable("PYTHONPATH"));
  for (std::string folder; std::getline(python_path, folder, ':');) add_matches(files, folder, kInWheel);
  const fs::path in_prefix = fs::path(kInPrefix) / kInWheel;
  for (const char* prefix : {"VIRTUAL_ENV", "CONDA_PREFIX"}) add_matches(files, variable(prefix), in_prefix);
  // An environment is often entered by its `bin` alone, as in containers.
  std::istringstream path(variable("PATH"));
  for (std::string folder; std::getline(path, folder, ':');) {
    if (folder.starts_with('/') && folder.ends_with("/bin"))
      add_matches(files, fs::path(folder).parent_path(), in_prefix);
  }
  add_matches(files, variable("HOME"), ".local" / in_prefix);
  for (const char* prefix : {"/usr/local", "/usr"}) add_matches(files, prefix, in_prefix);
  return files;
}

/// The library itself, its folder, or a folder that the wheel was installed into.
std::vector<std::string> places_in(const std::string& chosen) {
  std::vector<std::string> files;
  add_matches(files, chosen, "libonnxruntime.so*");
  add_matches(files, chosen, kInWheel);
  if (files.empty()) files.push_back(fs::absolute(chosen));
  return files;
}

Library library_from(void* handle, const std::string& file) {
  const auto base = reinterpret_cast<const ApiBase* (*)()>(dlsym(handle, "OrtGetApiBase"));
  if (base == nullptr) throw Error(fmt::format("'{}' is not ONNX Runtime's library", file));
  const std::string version = base()->GetVersionString();
  // Asked for a later API than it has, it would print.
  unsigned minor = kApiVersion;
  if (std::sscanf(version.c_str(), "1.%u", &minor) == 1 && minor < kApiVersion) {
    throw Error(fmt::format("'{}' is ONNX Runtime {}; install 1.{} or later", file, version, kApiVersion));
  }
  const void* table = base()->GetApi(kApiVersion);
  if (table == nullptr) throw Error(fmt::format("ONNX Runtime {} lacks version {} of the C API", version, kApiVersion));
  return {{static_cast<void* const*>(table)}, version};
}

}  // namespace

Library load_library() {
  const std::string chosen = variable(kSetting);
  std::string failure;
  for (const std::string& file : chosen.empty() ? usual_places() : places_in(chosen)) {
    if (void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)) return library_from(handle, file);
    if (file.find('/') != std::string::npos) failure = fmt::format(" ({})", dlerror());
  }
  throw Error(fmt::format("ONNX Runtime is not {}{}; run 'pip install onnxruntime', or set {} to its library",
                          chosen.empty() ? "installed" : fmt::format("where {} says", kSetting), failure, kSetting));
}

}  // namespace pipeline_runtime::infer::ort
