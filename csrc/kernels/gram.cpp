#include "kernels/gram.h"

#include <algorithm>
#include <cmath>

#include "common/buffer.h"

namespace genoml {
namespace {

using Tile = double[kBlockColumns][kBlockColumns];

void put(const Gram& gram, Tile& tile, size_t first_row, size_t first_column) {
  const size_t rows = std::min(kBlockColumns, gram.rows - first_row);
  const size_t columns = std::min(kBlockColumns, gram.columns - first_column);
  const double* column_scales = &gram.column_scales[first_column];
  const bool on_diagonal = gram.symmetric && first_row == first_column;
  for (size_t row = 0; row < rows; ++row) {
    double* values = tile[row];
    const double scale = gram.row_scales[first_row + row];
    for (size_t at = 0; at < columns; ++at) values[at] *= scale * column_scales[at];
    if (on_diagonal && gram.unit_diagonal) values[row] = 1;
    if (gram.gamma != 0) {
      for (size_t at = 0; at < columns; ++at) values[at] = std::exp(gram.gamma * (values[at] - 1));
    }
    std::copy_n(values, columns, gram.values + (first_row + row) * gram.columns + first_column);
  }
  for (size_t column = 0; gram.symmetric && column < columns; ++column) {
    double* mirrored = gram.values + (first_column + column) * gram.columns + first_row;
    for (size_t row = on_diagonal ? column : 0; row < rows; ++row)
      mirrored[row] = tile[row][column];
  }
}

}  // namespace

void Gram::fill(const std::function<std::unique_ptr<ColumnBlock>()>& make_block,
                size_t rows_per_task, const Parallel& parallel) const {
  struct Worker {
    std::unique_ptr<ColumnBlock> block;
    size_t loaded = SIZE_MAX;
  };
  rows_per_task = round_up(std::max<size_t>(1, rows_per_task), kBlockColumns);
  const size_t tasks_per_block = divide_up(rows, rows_per_task);
  const size_t tasks = tasks_per_block * divide_up(columns, kBlockColumns);
  std::vector<Worker> workers(parallel.workers(tasks));
  parallel.run(tasks, [&](size_t task, size_t index) {
    const size_t column = task / tasks_per_block * kBlockColumns;
    const size_t begin = task % tasks_per_block * rows_per_task;
    const size_t end = std::min(rows, begin + rows_per_task);
    Worker& worker = workers[index];
    for (size_t row = symmetric ? std::max(begin, column) : begin; row < end;
         row += kBlockColumns) {
      if (!worker.block) worker.block = make_block();
      if (worker.loaded != column) {
        worker.block->load(column, std::min(kBlockColumns, columns - column));
        worker.loaded = column;
      }
      Tile tile = {};
      for (size_t at = 0; at < std::min(kBlockColumns, end - row); ++at) {
        // A tile's rows lie far apart, where the processor would not look ahead.
        for (size_t line = 0; line < kBlockColumns; line += 8) {
          __builtin_prefetch(values + (row + at) * columns + column + line, 1);
        }
        worker.block->compare(row + at, tile[at]);
      }
      put(*this, tile, row, column);
    }
  });
}

void Gram::finish(const Parallel& parallel) const {
  parallel.run_ranges(rows, kBlockColumns, [&](size_t begin, size_t end, size_t) {
    for (size_t column = 0; column < (symmetric ? end : columns); column += kBlockColumns) {
      Tile tile;
      for (size_t row = begin; row < end; ++row) {
        const size_t count = std::min(kBlockColumns, columns - column);
        std::copy_n(values + row * columns + column, count, tile[row - begin]);
      }
      put(*this, tile, begin, column);
    }
  });
}

}  // namespace genoml
