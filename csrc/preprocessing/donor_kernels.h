// The vector loops of the search for donors.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/cpu.h"

namespace genoml {

constexpr size_t kBlockQueries = 48;

// Some rows in single precision. A gap is -0, and no other value is.
struct GappyRows {
  const float* values;  // feature by feature, a value for each row
  const float* norms;   // squared
  const float* gap_counts;
  const size_t* gap_begins;  // where each row's features begin in `gaps`
  const uint32_t* gaps;
};

struct Candidate {
  uint16_t query, donor;
};

struct DonorKernels {
  // Lists the pairs of a block of queries and a panel of donors whose mean squared difference may
  // be within the query's limit, and returns their number. `products` is queries x donors.
  size_t (*find_candidates)(const GappyRows& queries, const GappyRows& donors, size_t width,
                            const float* products, const float* limits, Candidate* found);

  // Over the features that are NaN in neither; NaN if there is none.
  double (*mean_squared_difference)(const double* a, const double* b, size_t width);
};

GENOML_DECLARE_KERNELS(DonorKernels, donor_kernels)

}  // namespace genoml
