// For each gap (NaN) in a row, the nearest rows that have a value there (Troyanskaya et al. 2001).
//
// Distance is the mean squared difference over the features that both rows have. With gaps as
// zeros that is |x|^2 + |y|^2 - 2 x.y, less each row's squares over the other's gaps: one matrix
// product and two short sums. This is done in single precision with a bound on its error, and only
// to rule pairs out. The few that remain are measured in double precision, so the result is exact.
// Among donors at one distance, the earlier rows win.
#pragma once

#include <cstdint>
#include <vector>

#include "common/parallel.h"
#include "kernels/vector_kernels.h"
#include "preprocessing/donor_kernels.h"

namespace genoml {

class Donors {
 public:
  // `values` is count x width, and must outlive this.
  Donors(const double* values, size_t count, size_t width);

  // For each gap of `queries`, row by row, writes `k` donors' values and their mean squared
  // differences, nearest first. Both are NaN where donors run out.
  void find(const double* queries, size_t count, size_t k, double* values, double* distances,
            const Parallel& parallel) const;

  size_t width() const { return width_; }

 private:
  // Rows, centred and scaled, in groups that are each one `GappyRows`.
  struct Packed {
    size_t group, width;
    std::vector<float> values, norms, gap_counts;
    std::vector<size_t> gap_begins;
    std::vector<uint32_t> gaps;

    GappyRows from(size_t first) const;
  };
  class Nearest;

  Packed pack(const double* rows, const std::vector<uint32_t>& order, size_t group) const;
  void find_for_block(const double* queries, size_t count, size_t k, double* values,
                      double* distances) const;

  const VectorLoops<float>& loops_;
  const DonorKernels& kernels_;
  const double* values_;
  size_t width_;
  std::vector<double> means_;
  std::vector<size_t> known_;  // how many donors have each feature
  double scale_ = 1;
  std::vector<uint32_t> order_;
  Packed panels_;
};

}  // namespace genoml
