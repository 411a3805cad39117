// The matrix of each kind of step, and the way back from their gradients to expected counts.
//
// With E the transitions times the emissions of the commonest code, a jump of kind p is E^(2^p), by
// squaring. The expected number of uses of an entry is the entry times the gradient of the
// log-likelihood, and the gradient passes down through each squaring by the product rule. So a run
// costs one step for each bit of its length, and nothing is approximated.
#pragma once

#include <vector>

#include "hmm/emissions.h"

namespace genoml {

class StepMatrices {
 public:
  // `jumped` is the commonest code's emissions over their largest, whose logarithm is
  // `jumped_log`; or null if there are no jumps.
  StepMatrices(const HmmModel& model, Shape shape, const double* jumped, double jumped_log);

  // Each has `states` rows for each kind.
  const double* matrices() const { return matrices_[0]; }
  const double* transposes() const { return transposes_[0]; }

  // The logarithm of what a kind's matrix was divided by.
  double log_scale(uint8_t kind) const { return log_scales_[kind]; }

  // From gradients laid out as the matrices are, adds to the expected starts and transitions, and
  // to the expected bins of each state inside jumps.
  void add_counts(Rows& gradients, HmmStatistics& statistics, double* jumped_bins) const;

 private:
  // out += factor * left * right, for matrices of `states` rows.
  void add_product(const double* left, const double* right, double factor, double* out) const;
  void transpose(const double* from, double* to) const;

  const Shape shape_;
  const bool has_jumps_;
  Rows matrices_, transposes_;  // after the kinds comes E
  double log_scales_[kStepKinds] = {}, factors_[kStepKinds] = {};
};

}  // namespace genoml
