// A few rows at a time are formatted column by column, in tight loops that write to fixed places,
// and only then joined. Formatting row by row would make each value wait for the length of the
// last.
#include "io/table_text.h"

#include <stdexcept>

#include "io/number_text.h"

namespace genoml {
namespace {

using Type = Column::Type;
constexpr size_t kPartBytes = 1 << 19;
constexpr size_t kCellsAtOnce = 384;
constexpr size_t kShortText = 16;
static_assert(kShortText <= Labels::kPadding && kShortText <= kNumberRoom);

// Text with at least `kShortText` readable bytes.
struct Cell {
  const char* text;
  size_t size;
};

struct Scratch {
  Buffer<Cell> cells;  // rows x fields
  Buffer<char> slots;  // room for the text of those cells that are not labels
};

// Copying a fixed size is several times faster than copying the right one.
inline char* write_cell(char* out, Cell cell) {
  std::memcpy(out, cell.text, kShortText);
  if (__builtin_expect(cell.size > kShortText, 0)) std::memcpy(out, cell.text, cell.size);
  return out + cell.size;
}

inline char* write_bed_score(char* out, double pvalue) {
  constexpr float kMinusHundredPerNat = -43.429448f;
  const float capped = pvalue > 1e-10 ? std::min(pvalue, 1.0) : 1e-10;
  return write_integer(out, int(kMinusHundredPerNat * std::log(capped) + 0.5f));
}

size_t longest_value(const Column& column) {
  if (column.type == Type::label) return column.labels->longest;
  return column.type == Type::text ? column.item_size : sizeof "-9223372036854775808";
}

size_t slot_size(const Column& column) {
  return column.type == Type::text ? std::max(column.item_size, kNumberRoom) : kNumberRoom;
}

// Fills every `stride`-th cell, for the rows in [begin, end).
void format_column(const Field& field, size_t begin, size_t end, char* slots, Cell* cells,
                   size_t stride) {
  const ColumnValues values = field.column;
  const int64_t addend = field.addend;
  const int digits = field.digits;
  const size_t slot = slot_size(field.column);
  const auto fill = [&](auto write) {
    for (size_t row = begin; row < end; ++row, cells += stride, slots += slot) {
      *cells = {slots, size_t(write(slots, row) - slots)};
    }
  };
  const auto fill_reals = [&](auto type) {
    using Real = decltype(type);
    if (field.as_bed_score) {
      fill([&](char* out, size_t row) { return write_bed_score(out, values.at<Real>(row)); });
    } else {
      fill([&](char* out, size_t row) { return write_real(out, values.at<Real>(row), digits); });
    }
  };
  const auto fill_integers = [&](auto type) {
    using Integer = decltype(type);
    if (field.as_bed_score) return fill_reals(type);
    fill([&](char* out, size_t row) {
      return write_integer(out, values.at<Integer>(row) + addend);
    });
  };
  switch (field.column.type) {
    case Type::int32:
      return fill_integers(int32_t{});
    case Type::int64:
      return fill_integers(int64_t{});
    case Type::float32:
      return fill_reals(float{});
    case Type::float64:
      return fill_reals(double{});
    case Type::text:
      return fill([&](char* out, size_t row) { return out + values.text_at(row).copy(out, slot); });
    case Type::label:
      const char* bytes = field.column.labels->bytes.data();
      const uint32_t* offsets = field.column.labels->offsets.data();
      for (size_t row = begin; row < end; ++row, cells += stride) {
        const uint32_t code = values.code_at(row);
        *cells = {bytes + offsets[code], offsets[code + 1] - offsets[code]};
      }
  }
}

}  // namespace

size_t format_rows(const std::vector<Field>& fields, size_t rows, const Parallel& parallel,
                   std::vector<TextPart>& parts) {
  if (fields.empty()) return 0;
  size_t longest_row = 1, slot_bytes = 0;
  std::vector<std::string> padded;
  std::vector<Cell> suffixes;
  padded.reserve(fields.size());
  for (const Field& field : fields) {
    if (field.digits < 1 || field.digits > 8) throw std::invalid_argument("digits must be 1 to 8");
    longest_row += longest_value(field.column) + field.suffix.size();
    slot_bytes += slot_size(field.column);
    padded.push_back(field.suffix + std::string(kShortText, '\0'));
    suffixes.push_back({padded.back().data(), field.suffix.size()});
  }
  const size_t rows_at_once = std::max<size_t>(8, kCellsAtOnce / fields.size());
  const size_t rows_per_part = divide_up(kPartBytes, longest_row);
  const size_t part_count = divide_up(rows, rows_per_part);
  if (parts.size() < part_count) parts.resize(part_count);

  std::vector<Scratch> scratches(parallel.workers(part_count));
  parallel.run(part_count, [&](size_t part, size_t worker) {
    const size_t width = fields.size();
    const Cell* const suffix = suffixes.data();
    Cell* const cells = scratches[worker].cells.reserve(rows_at_once * width);
    char* const slots = scratches[worker].slots.reserve(rows_at_once * slot_bytes);
    char* const text = parts[part].bytes.reserve(kPartBytes + longest_row + kShortText);
    char* out = text;
    const size_t end_row = std::min(rows, (part + 1) * rows_per_part);
    for (size_t begin = part * rows_per_part; begin < end_row; begin += rows_at_once) {
      const size_t count = std::min(rows_at_once, end_row - begin);
      char* free_slots = slots;
      for (size_t index = 0; index < width; ++index) {
        format_column(fields[index], begin, begin + count, free_slots, cells + index, width);
        free_slots += count * slot_size(fields[index].column);
      }
      for (const Cell* row = cells; row < cells + count * width; row += width) {
        for (size_t at = 0; at < width; ++at)
          out = write_cell(write_cell(out, row[at]), suffix[at]);
      }
    }
    parts[part].size = out - text;
  });
  return part_count;
}

}  // namespace genoml
