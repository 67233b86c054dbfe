#include "runtime/config/path.hpp"

#include <algorithm>
#include <filesystem>

#include "runtime/support/utf8.hpp"

namespace pipeline_runtime {

const std::string& checked_path(const Setting& setting, const std::string& folder) {
  const std::string& written = setting.text();
  if (setting.place.line == 0 || lowercase(written).starts_with("gst:")) return written;
  if (written.empty()) setting.fail("is empty; give a path");
  std::error_code ignored;
  if (std::filesystem::exists(std::filesystem::path(folder) / written, ignored)) return written;
  if (!is_utf8(written)) setting.fail("is in another encoding; save the file as UTF-8");
  if (written.starts_with("~/")) setting.fail("starts with ~, which only a shell expands; write the whole path");
  // Between double quotes, YAML has already turned a backslash and the next letter into a control character.
  if (std::ranges::any_of(written, [](unsigned char c) { return c == '\\' || c < ' '; })) {
    setting.fail("has a backslash or a control character; separate folders with /");
  }
  return written;
}

}  // namespace pipeline_runtime
