// The local-alignment kernel: log(sum over local alignments of exp(beta score)) / beta.
//
// The sum is taken in plain doubles, for eight sequences at once. Only a pair whose sum overflows,
// which takes a few hundred identical letters, is done again in logarithms.
#pragma once

#include "kernels/string_kernel.h"

namespace genoml {

struct AlignmentScores {
  std::vector<double> substitutions;  // square, with a last row and column for the unknown letter
  double gap_open;                    // the cost of a gap's first letter
  double gap_extend;
  double beta;
};

class LocalAlignmentKernel : public BlockKernel {
 public:
  LocalAlignmentKernel(const KernelSettings& settings, const AlignmentScores& scores);

 private:
  class Block;
  std::unique_ptr<ColumnBlock> make_block(const Codes& x, const Codes& y) const override;
  double row_cost(double length) const override { return 10 * length * length; }

  std::vector<double> factors_;
  GapFactors gaps_;
  double beta_;
};

}  // namespace genoml
