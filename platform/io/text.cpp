#include "platform/io/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "platform/io/samples.hpp"

namespace pipeline_runtime::io {
namespace {

void append_number(std::string& text, double value, Type type) {
  if (is_float(type)) {
    fmt::format_to(std::back_inserter(text), "{}", static_cast<float>(value));
  } else {
    text += std::to_string(static_cast<std::int64_t>(value));
  }
}

std::string in_seconds(Time time) {
  constexpr std::int64_t kSecond = 1'000'000'000;
  return fmt::format("{}{}.{:09}", time.count() < 0 ? "-" : "", std::abs(time.count() / kSecond),
                     std::abs(time.count() % kSecond));
}

/// A spreadsheet would run a cell that starts like a formula, even in quotes. An apostrophe marks it as text.
std::string as_csv_text(const std::string& text) {
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  const bool is_like_formula = start != std::string::npos && text.find_first_of("=+-@") == start;
  std::string cell = is_like_formula ? "\"'" : "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

std::string as_json_text(const std::string& text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += static_cast<unsigned char>(c) < ' ' ? fmt::format("\\u{:04x}", static_cast<int>(c)) : std::string(1, c);
  }
  return quoted + '"';
}

/// JSON has no NaN and no infinity, so those are null.
void append_json_number(std::string& text, double value, Type type) {
  std::isfinite(value) ? append_number(text, value, type) : static_cast<void>(text += "null");
}

/// Nested as the tensor is.
void append_json_values(std::string& text, const Array& samples, std::size_t axis, std::int64_t& next) {
  if (axis == samples.shape().size()) return append_json_number(text, samples.get(next++), samples.type());
  for (std::int64_t i = 0; i < samples.shape()[axis]; ++i) {
    text += i == 0 ? '[' : ',';
    append_json_values(text, samples, axis + 1, next);
  }
  text += ']';
}

void append_json_rows(std::string& text, const TensorInfo& list, const Array& rows) {
  text += '[';
  for (std::int64_t row = 0, next = 0; row < rows.shape()[0]; ++row) {
    text += row == 0 ? "{" : ",{";
    for (const std::string& column : list.columns) {
      text.append(text.back() == '{' ? "\"" : ",\"").append(column).append("\":");
      append_json_number(text, rows.get(next++), rows.type());
    }
    if (!list.labels.empty()) {
      const std::string* label = Samples(list, rows.view()).label(row);
      text.append(",\"label\":").append(label != nullptr ? as_json_text(*label) : "null");
    }
    text += '}';
  }
  text += ']';
}

}  // namespace

std::string encode_csv(const Array& samples) {
  const auto per_line = static_cast<std::int64_t>(samples.view().row_bytes) / size_of(samples.type());
  std::string text;
  for (std::int64_t i = 0; i < samples.size(); ++i) {
    append_number(text, samples.get(i), samples.type());
    text += (i + 1) % per_line == 0 ? '\n' : ',';
  }
  return text;
}

std::string list_csv_header(const TensorInfo& list) {
  std::string header = "frame,time";
  // A lidar's points often have a `time` of their own.
  for (const std::string& column : list.columns)
    header.append(",").append(column == "frame" || column == "time" ? list.name + "." : "").append(column);
  return header + (list.labels.empty() ? "\n" : ",label\n");
}

std::string encode_list_csv(const Moment& moment, const TensorInfo& list, const Array& rows) {
  const std::string start = fmt::format("{},{}", moment.frame, moment.time ? in_seconds(*moment.time) : "");
  std::string text;
  for (std::int64_t row = 0, next = 0; row < rows.shape()[0]; ++row) {
    text += start;
    for (std::size_t column = 0; column < list.columns.size(); ++column) {
      const double value = rows.get(next++);
      // The sign of a NaN differs between back ends.
      append_number(text += ',', std::isnan(value) ? std::abs(value) : value, rows.type());
    }
    if (!list.labels.empty()) text += ',';
    if (const std::string* label = Samples(list, rows.view()).label(row)) text += as_csv_text(*label);
    text += '\n';
  }
  return text;
}

std::string encode_json_line(const Moment& moment, const TensorInfo& tensor, const Array& samples) {
  std::string line = fmt::format(R"({{"frame":{},"time":{},"{}":)", moment.frame,
                                 moment.time ? in_seconds(*moment.time) : "null", tensor.is_list() ? "rows" : "values");
  std::int64_t next = 0;
  tensor.is_list() ? append_json_rows(line, tensor, samples) : append_json_values(line, samples, 0, next);
  return line += "}\n";
}

}  // namespace pipeline_runtime::io
