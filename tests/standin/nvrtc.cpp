// A stand-in for NVRTC. It compiles a kernel for the host, under UBSan, with the twins in place of the intrinsics.
#include <nvrtc.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>

#include "tests/standin/lane.hpp"

struct _nvrtcProgram {  // NOLINT(bugprone-reserved-identifier): NVRTC's name for it
  std::map<std::string, std::string> files;
  std::string log;
  std::string cubin;
};

namespace {

std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

bool should_fail() {
  static std::atomic<int> calls = 0;
  const char* failing = std::getenv("STANDIN_FAIL_NVRTC");
  return failing != nullptr && std::to_string(++calls) == failing;
}

}  // namespace

extern "C" {

const char* nvrtcGetErrorString(nvrtcResult /*result*/) { return "NVRTC_ERROR_COMPILATION"; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* prog, const char* src, const char* /*name*/, int numHeaders,
                               const char* const* headers, const char* const* includeNames) {
  if (should_fail()) return NVRTC_ERROR_INTERNAL_ERROR;
  *prog = new _nvrtcProgram{{{"kernel.cpp", src}}};
  for (int i = 0; i < numHeaders; ++i) (*prog)->files[includeNames[i]] = headers[i];
  (*prog)->files.erase("intrinsics.cuh");
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* prog) {
  delete *prog;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int /*numOptions*/, const char* const* /*options*/) {
  if (should_fail()) return NVRTC_ERROR_INTERNAL_ERROR;
  std::string folder = std::filesystem::temp_directory_path() / "standin-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return NVRTC_ERROR_INTERNAL_ERROR;
  for (const auto& [name, text] : prog->files) std::ofstream(std::filesystem::path(folder) / name) << text;
  // Linking the default libraries would take longer than compiling a small kernel, and the process has them already.
  const std::string command =
      "cd '" + folder +
      "' && " STANDIN_COMPILER
      " -std=c++17 -O0 -w -shared -fPIC -fno-gnu-unique"
      " -fno-exceptions -ffp-contract=off -fsanitize=signed-integer-overflow,shift,integer-divide-by-zero,bounds"
      " -fno-sanitize-recover=all -I'" STANDIN_FOLDER
      "' kernel.cpp -nodefaultlibs -lubsan -lm -lgcc -o kernel.so 2> log";
  const bool is_compiled = std::system(command.c_str()) == 0;
  prog->log = contents_of(folder + "/log");
  const std::string library = contents_of(folder + "/kernel.so");
  const standin::CubinHeader header{.bytes = library.size()};
  prog->cubin = std::string(reinterpret_cast<const char*>(&header), sizeof header) + library;
  std::filesystem::remove_all(folder);
  return is_compiled ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t* logSizeRet) {
  if (should_fail()) return NVRTC_ERROR_INTERNAL_ERROR;
  *logSizeRet = prog->log.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char* log) {
  if (should_fail()) return NVRTC_ERROR_INTERNAL_ERROR;
  std::memcpy(log, prog->log.c_str(), prog->log.size() + 1);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t* cubinSizeRet) {
  if (should_fail()) return NVRTC_ERROR_INTERNAL_ERROR;
  *cubinSizeRet = prog->cubin.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char* cubin) {
  if (should_fail()) return NVRTC_ERROR_INTERNAL_ERROR;
  prog->cubin.copy(cubin, prog->cubin.size());
  return NVRTC_SUCCESS;
}
}
