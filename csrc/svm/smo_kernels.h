// The vector loops of SMO. They round alike on every instruction set.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/cpu.h"

namespace genoml {

constexpr size_t kSmoPadding = 16;

// The variables of a working set, padded with some that have no room to move.
struct WorkingProblem {
  size_t size;          // a multiple of `kSmoPadding`
  const float* kernel;  // size x size
  const double* lower;
  const double* upper;
  double* coefficients;
  double* residuals;
  double* scratch;  // 3 x size
};

struct SmoKernels {
  // Takes steps until the gap is below the tolerance, and returns how many.
  size_t (*optimise)(const WorkingProblem& problem, double tolerance, size_t most_steps);

  // Adds columns [begin, end) of the rows, times their weights, to those of `sums`.
  void (*add_rows)(const float* const* rows, const double* weights, size_t count, size_t begin,
                   size_t end, double* sums);
};

GENOML_DECLARE_KERNELS(SmoKernels, smo_kernels)

}  // namespace genoml
