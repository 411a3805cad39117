// The vector loops of the string kernels.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/cpu.h"

namespace genoml {

constexpr size_t kLongestWord = 32;
constexpr size_t kStripRows = 256;
constexpr size_t kWidestStrip = 64;
constexpr size_t kShortLanes = 32;
constexpr size_t kAlignmentLanes = 8;

// The word at x + row and the one at y + row + lane differ in `distance` letters.
struct NearPair {
  uint16_t row;
  uint8_t lane;
  uint8_t distance;
};

struct GapFactors {
  double open;
  double extend;
};

struct StringKernels {
  size_t strip_width;

  // Lists the pairs within `limit` on `strip_width` diagonals and at most `kStripRows` rows.
  size_t (*near_pairs)(const uint8_t* x, const uint8_t* y, size_t rows, size_t word_length,
                       size_t limit, NearPair* pairs);

  // Makes a table of `size` rows from `kShortLanes` columns, and returns its largest value. Both
  // are read and written in whole eights.
  uint16_t (*interleave)(const uint16_t* columns, size_t stride, size_t size, uint16_t* table);

  // Adds up the rows `words` of a table with `kShortLanes` columns, none above `largest`.
  void (*add_profile_rows)(const uint16_t* table, uint16_t largest, const uint32_t* words,
                           size_t count, double* sums);

  // Against `kShortLanes` interleaved sequences, adds `weight` times degree + 1 - k for each
  // position and each k up to `degree` at which the last k letters match.
  void (*add_match_runs)(const uint8_t* x, const uint16_t* y, size_t length, uint16_t degree,
                         double weight, double* sums);

  // Against `kAlignmentLanes` sequences, the sum over local alignments of the product of their
  // factors. `profile` is letter x position x lane, and `scratch` has 3 values a position and lane.
  void (*sum_alignments)(const uint8_t* x, size_t x_length, const double* profile, size_t y_length,
                         GapFactors gaps, double* scratch, double* sums);

  // The logarithm of one lane's sum, slowly, for when the sum itself is too large.
  double (*log_sum_alignments)(const uint8_t* x, size_t x_length, const double* profile,
                               size_t y_length, GapFactors gaps, double* scratch);
};

GENOML_DECLARE_KERNELS(StringKernels, string_kernels)

}  // namespace genoml
