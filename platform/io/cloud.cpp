#include "platform/io/cloud.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "platform/io/file.hpp"
#include "runtime/support/words.hpp"

namespace pipeline_runtime::io {
namespace {

template <class Number>
float field_value(const char* stored, bool is_big_endian) {
  std::array<char, sizeof(Number)> bytes{};
  std::memcpy(bytes.data(), stored, bytes.size());
  if (is_big_endian) std::reverse(bytes.begin(), bytes.end());
  return static_cast<float>(std::bit_cast<Number>(bytes));
}

using FieldReader = float (*)(const char*, bool);

/// Null for a type that there is not.
FieldReader field_reader(const CloudField& field) {
  constexpr std::array<FieldReader, 4> kSigned = {field_value<std::int8_t>, field_value<std::int16_t>,
                                                  field_value<std::int32_t>, field_value<std::int64_t>};
  constexpr std::array<FieldReader, 4> kUnsigned = {field_value<std::uint8_t>, field_value<std::uint16_t>,
                                                    field_value<std::uint32_t>, field_value<std::uint64_t>};
  constexpr std::array<FieldReader, 4> kReal = {nullptr, nullptr, field_value<float>, field_value<double>};
  if (!std::has_single_bit(field.size) || field.size > 8) return nullptr;
  const int order = std::countr_zero(field.size);
  return field.kind == 'I'   ? kSigned[order]
         : field.kind == 'U' ? kUnsigned[order]
         : field.kind == 'F' ? kReal[order]
                             : nullptr;
}

}  // namespace

TensorInfo list_info(const InputDeclaration& list) {
  return {.name = list.name, .type = Type::f32, .shape = list.shape, .columns = list.columns};
}

void require_room(std::uint64_t length, const InputDeclaration& list, const std::string& path) {
  if (length <= static_cast<std::uint64_t>(list.shape[0])) return;
  fail_on(path, fmt::format("has {} rows, and the capacity of input '{}' is {}; raise that", length, list.name,
                            list.shape[0]));
}

std::vector<CloudField> fields_for(const std::vector<CloudField>& fields, const InputDeclaration& list,
                                   const std::string& path) {
  std::vector<CloudField> found;
  for (const std::string& column : list.columns) {
    const auto field = std::ranges::find(fields, column, &CloudField::name);
    if (field == fields.end()) {
      std::string names;
      for (const CloudField& other : fields) names += (names.empty() ? "" : ", ") + quote(other.name);
      fail_on(path,
              fmt::format("has no field '{}'; take the input's columns from those that it has: {}", column, names));
    }
    if (field->count > 1)
      fail_on(path, fmt::format("has {} numbers in its field '{}', and a column holds one", field->count, column));
    if (field_reader(*field) == nullptr) fail_on(path, fmt::format("has no known type for its field '{}'", column));
    found.push_back(*field);
  }
  return found;
}

Array columns_of(const CloudLayout& cloud, std::string_view data, const InputDeclaration& list,
                 const std::string& path) {
  require_room(cloud.width * cloud.height, list, path);
  Array rows(Type::f32, {static_cast<std::int64_t>(cloud.width * cloud.height), list.shape[1]});
  if (rows.size() == 0) return rows;  // An empty cloud often has no fields either.
  for (std::int64_t column = 0; const CloudField& field : fields_for(cloud.fields, list, path)) {
    const FieldReader read = field_reader(field);
    std::int64_t next = column++;
    for (std::uint64_t y = 0; y < cloud.height; ++y) {
      for (std::uint64_t x = 0; x < cloud.width; ++x, next += list.shape[1])
        rows.data<float>()[next] = read(&data[y * cloud.row_step + x * field.step + field.offset], cloud.is_big_endian);
    }
  }
  return rows;
}

}  // namespace pipeline_runtime::io
