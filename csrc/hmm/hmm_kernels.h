// The vector loops of hidden Markov models. States lie across the lanes, in double precision, and
// every row has `stride` values. Padding is 0, or minus infinity among logarithms.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/cpu.h"

namespace genoml {

// Loops work in whole tiles, and so read and write up to this many rows or vectors past the last.
constexpr size_t kSpareRows = 8;

// The bins that pass through several loops together, while they are in the first cache.
constexpr size_t kPieceBins = 24;

struct Shape {
  size_t states;
  size_t stride;
};

// Each bin's features, in several matrices of bins x `width`.
struct Features {
  const double* values;
  size_t width, stride;
  size_t parts = 1, part_step = 0;
};

// Step t multiplies by matrix `kinds[t]` and then by the row `emissions[t]`. Row t + 1 of `forward`
// and of `backward` is the message after step t; the first and the last of them are given.
struct Sweep {
  size_t steps;
  const uint8_t* kinds;
  const double* const* emissions;
  const double* matrices;
  const double* transposes;
  double* forward;
  double* backward;
  double* forward_scales;  // the power of two that each step multiplied by
  double* backward_scales;
};

struct HmmKernels {
  size_t (*stride_for)(size_t states);

  // Writes two parts: the values less their origins, and the squares of those. If it returns true,
  // a third is 1 where a value is missing, and there the others are 0.
  bool (*expand_floats)(const float* values, size_t size, const double* origins, double* features,
                        size_t part_step);
  bool (*expand_doubles)(const double* values, size_t size, const double* origins, double* features,
                         size_t part_step);

  // Sets each row of `out` to `offsets` plus a bin's features times `weights`, a row for each.
  void (*linear)(Shape shape, Features features, size_t count, const double* weights,
                 const double* offsets, double* out);

  // Adds the outer products of the given rows of `left` and `right`.
  void (*add_outer)(Shape shape, Features left, const double* right, const uint32_t* rows,
                    size_t count, double* sums);

  // Add `table[codes[t]]` to row t of `rows`, and the reverse for the chosen rows.
  void (*gather)(Shape shape, const double* table, const uint16_t* codes, size_t count,
                 double* rows);
  void (*scatter)(Shape shape, const double* rows, const uint16_t* codes, const uint32_t* chosen,
                  size_t count, double* table);

  // Set each of `sums` to log(exp(sum) + exp(term)), and of `parts` to weight exp(part - whole).
  void (*add_logarithms)(const double* terms, size_t size, double* sums);
  void (*apportion)(const double* weights, const double* wholes, size_t size, double* parts);

  // Writes each row's exponentials over the largest, whose logarithm it notes. Spoils `logs`.
  void (*exponentiate)(Shape shape, size_t count, double* logs, double* largest, double* out);

  // Takes `count` steps from each end. False if a message fell so far in one that what underflowed
  // may matter.
  bool (*sweep)(Shape shape, const Sweep& sweep, size_t count);

  // For steps [begin, end), writes posteriors, and unless null the rows whose outer product with
  // the forward message before is the step's share of the likelihood's gradient. Adds up the
  // forward scales' exponents. False if the messages overlap so little that underflow may matter.
  bool (*smooth)(Shape shape, const Sweep& sweep, size_t begin, size_t end, double* posteriors,
                 double* gradients, int64_t& doublings);

  void (*unpad)(Shape shape, const double* rows, size_t count, double* out);
};

GENOML_DECLARE_KERNELS(HmmKernels, hmm_kernels)

}  // namespace genoml
