#include "runtime/config/lines.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>

#include "runtime/config/pipeline_file.hpp"
#include "runtime/config/yaml.hpp"
#include "runtime/support/utf8.hpp"

namespace pipeline_runtime {
namespace {

constexpr std::size_t kMaxLineBytes = 1024;

/// Nothing if the bytes are not what their byte order mark says, or without one no UTF-8.
std::optional<std::string> decoded(std::string bytes) {
  const bool is_wide = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  iconv_t converter = iconv_open("UTF-8", is_wide ? "UTF-16" : "UTF-8");
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  if (unread > 0 || text.find('\0') != std::string::npos) return std::nullopt;
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

std::vector<Setting> lines_in(const std::string& path, const Setting& named) {
  const std::optional<std::string> text = decoded(pointing_at(named.place, [&] { return read_yaml_text(path); }));
  if (!text) named.fail("is not text in UTF-8; save it in that encoding");
  constexpr std::string_view kBlank = " \t\r\n\x1A";
  std::string_view rest(text->data(), text->find_last_not_of(kBlank) + 1);
  std::vector<Setting> lines;
  for (Place place = start_of_file(path); !rest.empty(); ++place.line) {
    std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(line.size());
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest.size(), 1));
    line = line.substr(0, line.find_last_not_of(kBlank) + 1);
    if (line.empty()) throw Mistake(place, "this line is empty, and would count; remove it, or give it a name");
    lines.push_back(Setting::of_text(named.key, line.substr(line.find_first_not_of(kBlank)), place));
  }
  return lines;
}

}  // namespace

Setting read_lines(const Setting& setting, const std::string& folder) {
  Setting list = setting;
  if (setting.kind == Setting::Kind::map) setting.fail("must be a list, or a file with one in each line");
  if (setting.kind != Setting::Kind::list) {
    const std::string name = lowercase(setting.text());
    if (name.ends_with(".yaml") || name.ends_with(".yml") || name.ends_with(".json"))
      setting.fail("would be read as plain lines; give a text file with one in each line, or write the list here");
    list.items = lines_in(resolve_path(setting, folder), setting);
    list.kind = Setting::Kind::list;
    list.scalar.clear();
  }
  if (list.items.empty()) setting.fail("is empty");
  for (const Setting& line : list.items) {
    if (!is_utf8(line.text())) line.fail("is in another encoding; save the file as UTF-8");
    if (line.text().size() > kMaxLineBytes) line.fail(fmt::format("is over {} bytes long", kMaxLineBytes));
  }
  return list;
}

}  // namespace pipeline_runtime
