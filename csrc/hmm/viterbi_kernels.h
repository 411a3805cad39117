// The vector loops of Viterbi's recursion, in logarithms. Rows are as in hmm_kernels.h.
#pragma once

#include "hmm/hmm_kernels.h"

namespace genoml {

struct ViterbiKernels {
  // Makes row t + 1 of `scores` from row t and row t of `emissions`.
  void (*advance)(Shape shape, const double* matrix, const double* emissions, size_t count,
                  double* scores);

  // From one row of scores, each state's best source, and its score by way of it.
  void (*find_sources)(Shape shape, const double* matrix, const double* scores, double* best,
                       uint16_t* sources);

  // Follows one path back from `state` in row `count`, writing its states in rows `count` to 1 to
  // `path`. Returns its state in row 0. `entering` is the matrix transposed, less its diagonal.
  size_t (*trace)(Shape shape, const double* entering, const double* staying, const double* scores,
                  size_t count, size_t state, uint16_t* path);
};

GENOML_DECLARE_KERNELS(ViterbiKernels, viterbi_kernels)

}  // namespace genoml
