// The weighted-degree kernel (Raetsch and Sonnenburg 2004), with shifts (Raetsch et al. 2005).
//
// A k-mer that two sequences share at one position is worth 2 (d + 1 - k) / (d (d + 1)), for k up
// to the degree d, and 1 / (2 (s + 1)) of that if they have it s positions apart. All of it follows
// from the length of the current run of matches, which vector lanes keep for 32 sequences at once.
#pragma once

#include "kernels/string_kernel.h"

namespace genoml {

constexpr size_t kHighestDegree = 255;

class WeightedDegreeKernel : public BlockKernel {
 public:
  WeightedDegreeKernel(const KernelSettings& settings, size_t degree, size_t shift);

 private:
  class Block;
  std::unique_ptr<ColumnBlock> make_block(const Codes& x, const Codes& y) const override;
  double row_cost(double length) const override { return length * (2 * shift_ + 1); }

  size_t degree_;
  size_t shift_;
};

}  // namespace genoml
