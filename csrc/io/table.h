// Columns of a table, as the writers and the Arrow exporter take them.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace genoml {

// Arrow's view of a string: up to 12 bytes inline, else a prefix and a place in a data buffer.
struct StringView {
  static constexpr size_t kInline = 12;
  static StringView of(std::string_view text, size_t offset_in_buffer);

  int32_t length;
  char prefix[4];
  int32_t buffer;
  int32_t offset;
};

// The strings that a column's codes stand for.
struct Labels {
  static constexpr size_t kPadding = 32;  // readable bytes after the last label

  explicit Labels(const std::vector<std::string_view>& labels);

  std::string_view at(size_t code) const {
    return {&bytes[offsets[code]], offsets[code + 1] - offsets[code]};
  }

  std::string bytes;
  std::vector<uint32_t> offsets;  // one more than there are labels
  std::vector<StringView> views;
  size_t longest = 0;
};

// A strided array. Kernels copy this part of a column, so that their stores cannot alias it.
struct ColumnValues {
  template <class Value>
  Value at(size_t row) const {
    Value value;
    std::memcpy(&value, data + ptrdiff_t(row) * stride, sizeof value);
    return value;
  }
  std::string_view text_at(size_t row) const {
    const char* text = data + ptrdiff_t(row) * stride;
    return {text, strnlen(text, item_size)};
  }
  // Throws if the code is out of range.
  uint32_t code_at(size_t row) const {
    const uint32_t code = at<uint32_t>(row);
    if (code >= label_count) reject_code();
    return code;
  }
  [[noreturn]] static void reject_code();

  const char* data;
  ptrdiff_t stride;
  size_t item_size;
  size_t label_count;
};

struct Column : ColumnValues {
  // `label` is a uint32 code into `labels`; `text` is `item_size` bytes, padded with zeros.
  enum class Type { int32, int64, float32, float64, label, text };

  Type type;
  std::shared_ptr<const Labels> labels;
};

}  // namespace genoml
