// The loops over windows that motif discovery spends its time in.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/cpu.h"

namespace genoml {

// The kernels work in whole vectors, so each array needs this much room past its end.
constexpr size_t kSitePadding = 16;

// Logarithms of probabilities, as positions x letters, for each strand as the forward one reads it.
struct SiteMatrix {
  const float* strands[2];
  size_t width;
  size_t letters;
};

struct WindowSummary {
  float best;    // minus infinity if no window is known
  size_t known;  // windows without an unknown letter, on one strand
};

struct SiteKernels {
  // The log-likelihood ratio of each window. Only an alphabet of four letters has a second strand,
  // which is scored unless its matrix is null.
  WindowSummary (*score_windows)(const SiteMatrix& matrix, const int32_t* codes,
                                 const float* surprises, size_t windows, float* forward,
                                 float* reverse);

  // Replaces each score by exp(score - shift), and returns their sum. None may exceed `shift`.
  double (*exponentiate)(float* scores, size_t count, float shift);

  // Lists the indexes of the values above `limit`, and returns their number.
  size_t (*find_above)(const float* values, size_t count, float limit, uint32_t* indexes);
};

GENOML_DECLARE_KERNELS(SiteKernels, site_kernels)

}  // namespace genoml
