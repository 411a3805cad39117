// A column as the pages of a Parquet column chunk, without their headers.
//
// The encodings fit what a column already is, so nothing is hashed or compressed: labels become a
// dictionary with bit-packed indexes, integers are delta-packed, and the rest is plain.
#pragma once

#include <string>

#include "io/table.h"

namespace genoml {

struct ParquetPages {
  std::string dictionary;  // for labels only
  size_t dictionary_size = 0;
  std::string data;
  bool has_bounds = false;  // integers and labels have them
  std::string lowest, highest;
};

// `rows` must not be 0.
ParquetPages encode_parquet_pages(const Column& column, size_t rows);

}  // namespace genoml
