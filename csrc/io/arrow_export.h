// Tables in the Arrow C data interface, which data-frame libraries adopt without copying.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/parallel.h"
#include "io/table.h"

// The layout and the guard are fixed by the interface's specification.
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};
#endif

namespace genoml {

// Fills `schema` and `array` with a record batch that owns a copy of the columns.
void export_arrow(const std::vector<std::string>& names, const std::vector<Column>& columns,
                  size_t rows, const Parallel& parallel, ArrowSchema* schema, ArrowArray* array);

}  // namespace genoml
