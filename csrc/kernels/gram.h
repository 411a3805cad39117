// A Gram matrix being filled. Every method hands it raw similarities, a block of columns at a time;
// it normalises them and, if the matrix is symmetric, mirrors them while they are still in cache.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "common/parallel.h"

namespace genoml {

constexpr size_t kBlockColumns = 32;

// What a worker keeps of up to `kBlockColumns` sequences, to compare others with them.
class ColumnBlock {
 public:
  virtual ~ColumnBlock() = default;
  virtual void load(size_t first, size_t count) = 0;
  // Adds to `kBlockColumns` values. Those past the loaded columns are ignored.
  virtual void compare(size_t row, double* similarities) = 0;
};

struct Gram {
  double* values;
  size_t rows;
  size_t columns;
  bool symmetric;
  std::vector<double> row_scales;
  std::vector<double> column_scales;
  bool unit_diagonal;
  double gamma;  // if not 0, a scaled value v becomes exp(gamma (v - 1))

  double cells() const { return double(rows) * columns / (symmetric ? 2 : 1); }

  // Of a symmetric matrix, only rows from a block's first column on are compared.
  void fill(const std::function<std::unique_ptr<ColumnBlock>()>& make_block, size_t rows_per_task,
            const Parallel& parallel) const;

  // For a method that has left raw similarities in `values`, in the lower triangle if symmetric.
  void finish(const Parallel& parallel) const;
};

}  // namespace genoml
