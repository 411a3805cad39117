// The emissions of a model for some observations: their logarithms, and the sums that re-estimate
// them.
//
// A Gaussian's logarithm is linear in x, x^2 and whether x was observed. So the real tracks'
// logarithms are one matrix product, and their statistics another. x is taken from near its track's
// mean.
#pragma once

#include <vector>

#include "common/buffer.h"
#include "hmm/hmm_kernels.h"
#include "hmm/observations.h"

namespace genoml {

constexpr size_t kMostStates = 1024;

// Rows that the vector loops may use: aligned, padded, and with some to spare.
class Rows {
 public:
  Rows() = default;
  Rows(size_t count, size_t stride, double value = 0) : stride_(stride) {
    const size_t size = count * stride + kSpareRows * std::max<size_t>(stride, 8);
    std::fill_n(values_.reserve(size), size, value);
  }

  double* operator[](size_t row) { return &values_[row * stride_]; }
  const double* operator[](size_t row) const { return &values_[row * stride_]; }

 private:
  size_t stride_ = 0;
  Buffer<double> values_;
};

struct GaussianTrack {
  double origin;
  size_t components;
  std::vector<double> terms;  // components x (observed, x, x^2) x states
};

// What values are measured from, so that the narrowest states' squares keep their digits.
double gaussian_origin(size_t size, const double* means, const double* variances);

// Each array is states x components.
GaussianTrack gaussian_track(size_t states, size_t components, const double* means,
                             const double* variances, const double* weights);

struct HmmModel {
  size_t states;
  std::vector<double> start;
  std::vector<double> transitions;  // from x to
  std::vector<double> value_logs;   // values x states
  std::vector<GaussianTrack> gaussians;
};

// Expected counts, and sums of the features of real tracks, laid out as the model is.
struct HmmStatistics {
  std::vector<double> starts, transitions, values;
  std::vector<std::vector<double>> gaussians;
};

// Its methods take a piece of a chain, of at most `kPieceBins`.
class Emissions {
 public:
  // A worker's memory.
  struct Scratch {
    explicit Scratch(const Emissions& emissions);

    Rows features, gathered, mixture_features, part, whole;
    uint32_t in_order[kPieceBins];
  };

  Emissions(const HmmModel& model, const Observations& observations, Shape shape);

  // Writes a row of logarithms for each bin.
  void logarithms(const Chain& chain, size_t begin, size_t count, Scratch& scratch,
                  double* rows) const;

  // How many rows of sums `add` needs. Those for the first column's codes come first.
  size_t sum_rows() const { return sum_rows_; }

  void add(const Chain& chain, size_t begin, size_t count, const double* posteriors,
           Scratch& scratch, Rows& sums) const;

  // `statistics` must have its starts and transitions.
  void collect(const Rows& sums, HmmStatistics& statistics) const;

  const Rows& table(size_t column) const { return tables_[column]; }

 private:
  struct Mixture {
    size_t track;
    size_t first_sum;
    Rows terms;
  };

  Features plain_features(const Chain& chain, size_t begin, size_t count, Scratch& scratch) const;
  // Fills `scratch.mixture_features`, and `scratch.whole` with the logarithms.
  void mixture_logarithms(const Mixture& mixture, const Chain& chain, size_t begin, size_t count,
                          Scratch& scratch) const;
  void component(const Mixture& mixture, size_t index, size_t count, const Scratch& scratch,
                 double* rows) const;

  const HmmModel& model_;
  const Observations& observations_;
  const Shape shape_;
  const HmmKernels& simd_;
  std::vector<Rows> tables_;
  std::vector<size_t> first_sums_;
  std::vector<size_t> plain_tracks_, plain_columns_;  // Gaussians that are no mixtures
  size_t part_step_ = 0;
  std::vector<double> origins_;  // repeated for each bin of a piece
  Rows weights_, constants_, padding_;
  std::vector<Mixture> mixtures_;
  size_t first_plain_sum_ = 0, sum_rows_ = 0;
};

}  // namespace genoml
