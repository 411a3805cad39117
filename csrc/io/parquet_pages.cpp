#include "io/parquet_pages.h"

#include <algorithm>
#include <limits>
#include <type_traits>
#include <utility>

#include "common/buffer.h"

namespace genoml {
namespace {

template <class Value>
void append_plain(std::string& out, Value value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void append_string(std::string& out, std::string_view text) {
  append_plain(out, uint32_t(text.size()));
  out += text;
}

void append_varint(std::string& out, uint64_t value) {
  for (; value >= 128; value >>= 7) out += char(value | 128);
  out += char(value);
}

void append_zigzag(std::string& out, int64_t value) {
  append_varint(out, uint64_t(value) << 1 ^ uint64_t(value >> 63));
}

int bits_in(uint64_t value) { return value == 0 ? 0 : 64 - __builtin_clzll(value); }

// Appends `count` values, a multiple of 8, in `width` bits each, the lowest bits first.
template <class Value>
void append_packed(std::string& out, const Value* values, size_t count, int width) {
  const size_t begin = out.size(), bytes = count / 8 * width;
  out.resize(begin + bytes + sizeof(__uint128_t));
  char* to = &out[begin];
  if (width <= 16) {
    for (size_t first = 0; first < count; first += 8, to += width) {
      uint64_t low = 0, high = 0;
      for (size_t at = 0; at < 4; ++at) {
        low |= uint64_t{values[first + at]} << at * width;
        high |= uint64_t{values[first + 4 + at]} << at * width;
      }
      const __uint128_t group = low | __uint128_t{high} << 4 * width;
      std::memcpy(to, &group, sizeof group);
    }
  } else {
    for (size_t at = 0; at < count; ++at) {
      char* place = to + at * width / 8;
      const __uint128_t bits = uint8_t(*place) | __uint128_t{values[at]} << at * width % 8;
      std::memcpy(place, &bits, sizeof bits);
    }
  }
  out.resize(begin + bytes);
}

// DELTA_BINARY_PACKED. Differences wrap around, as the format asks.
template <class Integer>
void encode_integers(ColumnValues values, size_t rows, ParquetPages& pages) {
  using Unsigned = std::make_unsigned_t<Integer>;
  constexpr size_t kBlock = 128, kMiniblock = 32;
  std::string& out = pages.data;
  Integer previous = values.at<Integer>(0), lowest = previous, highest = previous;
  for (size_t number : {kBlock, kBlock / kMiniblock, rows}) append_varint(out, number);
  append_zigzag(out, previous);
  for (size_t first = 1; first < rows; first += kBlock) {
    const size_t count = std::min(kBlock, rows - first);
    Unsigned deltas[kBlock] = {};
    Integer least = std::numeric_limits<Integer>::max();
    for (size_t at = 0; at < count; ++at) {
      const Integer value = values.at<Integer>(first + at);
      deltas[at] = Unsigned(value) - Unsigned(std::exchange(previous, value));
      least = std::min(least, Integer(deltas[at]));
      lowest = std::min(lowest, value);
      highest = std::max(highest, value);
    }
    for (size_t at = 0; at < count; ++at) deltas[at] -= least;
    append_zigzag(out, least);
    int widths[kBlock / kMiniblock];
    for (size_t mini = 0; mini < kBlock / kMiniblock; ++mini) {
      Unsigned bits = 0;
      for (size_t at = 0; at < kMiniblock; ++at) bits |= deltas[mini * kMiniblock + at];
      out += char(widths[mini] = bits_in(bits));
    }
    for (size_t mini = 0; mini * kMiniblock < count; ++mini) {
      append_packed(out, deltas + mini * kMiniblock, kMiniblock, widths[mini]);
    }
  }
  pages.has_bounds = true;
  append_plain(pages.lowest, lowest);
  append_plain(pages.highest, highest);
}

// RLE_DICTIONARY, with only the labels that occur.
void encode_labels(const Column& column, size_t rows, ParquetPages& pages) {
  const ColumnValues values = column;
  std::vector<uint32_t> codes(round_up(rows, 8));
  uint32_t first = values.code_at(0), last = first;
  for (size_t row = 0; row < rows; ++row) {
    const uint32_t code = codes[row] = values.code_at(row);
    first = std::min(first, code);
    last = std::max(last, code);
  }
  std::vector<uint32_t> indexes(last - first + 1);
  for (size_t row = 0; row < rows; ++row) indexes[codes[row] - first] = 1;
  std::string_view lowest = column.labels->at(first), highest = lowest;
  for (uint32_t code = first; code <= last; ++code) {
    if (indexes[code - first] == 0) continue;
    indexes[code - first] = pages.dictionary_size++;
    append_string(pages.dictionary, column.labels->at(code));
    lowest = std::min(lowest, column.labels->at(code));
    highest = std::max(highest, column.labels->at(code));
  }
  for (size_t row = 0; row < rows; ++row) codes[row] = indexes[codes[row] - first];

  const int width = std::max(1, bits_in(pages.dictionary_size - 1));
  pages.data += char(width);
  append_varint(pages.data, codes.size() / 8 << 1 | 1);  // one bit-packed run
  append_packed(pages.data, codes.data(), codes.size(), width);
  pages.has_bounds = true;
  pages.lowest = lowest;
  pages.highest = highest;
}

template <class Real>
void encode_reals(ColumnValues values, size_t rows, ParquetPages& pages) {
  pages.data.resize(rows * sizeof(Real));
  char* out = pages.data.data();
  for (size_t row = 0; row < rows; ++row) {
    const Real value = values.at<Real>(row);
    std::memcpy(out + row * sizeof value, &value, sizeof value);
  }
}

}  // namespace

ParquetPages encode_parquet_pages(const Column& column, size_t rows) {
  ParquetPages pages;
  switch (column.type) {
    case Column::Type::int32:
      encode_integers<int32_t>(column, rows, pages);
      break;
    case Column::Type::int64:
      encode_integers<int64_t>(column, rows, pages);
      break;
    case Column::Type::float32:
      encode_reals<float>(column, rows, pages);
      break;
    case Column::Type::float64:
      encode_reals<double>(column, rows, pages);
      break;
    case Column::Type::label:
      encode_labels(column, rows, pages);
      break;
    case Column::Type::text:
      for (size_t row = 0; row < rows; ++row) append_string(pages.data, column.text_at(row));
  }
  return pages;
}

}  // namespace genoml
