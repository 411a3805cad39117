#include "io/table_text.h"

#include <stdexcept>

#include "io/number_text.h"

namespace genoml {
namespace {

using Type = Column::Type;
constexpr size_t kPartBytes = 1 << 19;
constexpr size_t kShortText = 16;
static_assert(kShortText <= Labels::kPadding && kShortText <= kNumberRoom);

// Copying a fixed size is several times faster than copying the right one. Both ends have the room.
inline char* write_padded(char* out, const char* text, size_t size) {
  std::memcpy(out, text, kShortText);
  if (size > kShortText) std::memcpy(out, text, size);
  return out + size;
}

inline char* write_real_field(char* out, double value, const Field& field) {
  if (!field.as_bed_score) return write_real(out, value, field.digits);
  const double kMinusHundredPerNat = -43.429448190325182;
  return write_integer(out,
                       value > 1e-10 ? int(kMinusHundredPerNat * std::log(value) + 0.5) : 1000);
}

inline char* write_field(char* out, const Field& field, size_t row) {
  const Column& column = field.column;
  switch (column.type) {
    case Type::int32:
      return write_integer(out, column.at<int32_t>(row) + field.addend);
    case Type::int64:
      return write_integer(out, column.at<int64_t>(row) + field.addend);
    case Type::float32:
      return write_real_field(out, column.at<float>(row), field);
    case Type::float64:
      return write_real_field(out, column.at<double>(row), field);
    case Type::label: {
      const uint32_t* offsets = column.labels->offsets.data() + column.code_at(row);
      return write_padded(out, column.labels->bytes.data() + offsets[0], offsets[1] - offsets[0]);
    }
    case Type::text:
      break;
  }
  return out + column.text_at(row).copy(out, column.item_size);
}

size_t longest_value(const Column& column) {
  if (column.type == Type::label) return column.labels->longest;
  return column.type == Type::text ? column.item_size : sizeof "-9223372036854775808";
}

}  // namespace

size_t format_rows(const std::vector<Field>& fields, size_t rows, const Parallel& parallel,
                   std::vector<TextPart>& parts) {
  size_t longest_row = 1;
  std::vector<std::string> padded_suffixes;
  for (const Field& field : fields) {
    if (field.digits < 1 || field.digits > 8) throw std::invalid_argument("digits must be 1 to 8");
    longest_row += longest_value(field.column) + field.suffix.size();
    padded_suffixes.push_back(field.suffix + std::string(kShortText, '\0'));
  }
  const size_t rows_per_part = divide_up(kPartBytes, longest_row);
  const size_t part_count = divide_up(rows, rows_per_part);
  if (parts.size() < part_count) parts.resize(part_count);

  parallel.run(part_count, [&](size_t part, size_t) {
    char* const begin = parts[part].bytes.reserve(kPartBytes + longest_row + kNumberRoom);
    char* out = begin;
    const size_t end_row = std::min(rows, (part + 1) * rows_per_part);
    const Field* const first = fields.data();
    const std::string* const suffixes = padded_suffixes.data();
    const size_t field_count = fields.size();
    for (size_t row = part * rows_per_part; row < end_row; ++row) {
      for (size_t index = 0; index < field_count; ++index) {
        out = write_field(out, first[index], row);
        out = write_padded(out, suffixes[index].data(), first[index].suffix.size());
      }
    }
    parts[part].size = out - begin;
  });
  return part_count;
}

}  // namespace genoml
