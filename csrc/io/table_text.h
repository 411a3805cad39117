// Rows of a table as text. A genome's hits take longer to print than to find, unless this is quick.
#pragma once

#include <string>
#include <vector>

#include "common/buffer.h"
#include "common/parallel.h"
#include "io/table.h"

namespace genoml {

// One value in a row, and the text that follows it.
struct Field {
  Column column;
  std::string suffix;
  int64_t addend = 0;         // for integers
  int digits = 6;             // for reals: 1 to 8 significant ones, as printf's %g has them
  bool as_bed_score = false;  // for reals: a p-value as -100 log10 p, rounded, at most 1000
};

struct TextPart {
  Buffer<char> bytes;
  size_t size = 0;
};

// Formats the rows into consecutive parts, reusing the memory of `parts`. Returns how many it used.
size_t format_rows(const std::vector<Field>& fields, size_t rows, const Parallel& parallel,
                   std::vector<TextPart>& parts);

}  // namespace genoml
