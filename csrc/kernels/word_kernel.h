// The spectrum, mismatch and gapped k-mer kernels, which are one family: over all pairs of words
// of one length, the sum of a worth that depends on their Hamming distance.
//
// Three methods give the same Gram matrix, and the cheapest is taken: comparing words (words.h),
// counting collisions under masks (masks.h), and adding up rows of a table (profiles.h).
#pragma once

#include "kernels/string_kernel.h"

namespace genoml {

enum class GramMethod { cheapest, pairs, masks, profiles };

// LS-GKM's weights, from `peak` at a sequence's centre down to 1. A peak of 1 weighs all alike.
struct CentreWeights {
  uint8_t peak = 1;
  double half_life = 1;
};

class WordKernel : public StringKernel {
 public:
  // `worths[m]` is the worth of two words that differ in m letters, and 0 past the end.
  WordKernel(const KernelSettings& settings, size_t length, std::vector<double> worths,
             CentreWeights centre, GramMethod method = GramMethod::cheapest);

  std::vector<double> self_similarities(const Text& text, const Parallel& parallel) const override;

  // These costs are rough nanoseconds on one thread.
  double gram_cost(const Text& x, const Text& y) const;

  size_t limit() const { return worths.size() - 1; }
  double worth(size_t distance) const { return distance < worths.size() ? worths[distance] : 0; }
  size_t strands() const { return settings.both_strands ? 2 : 1; }
  bool is_weighted() const { return !centre_weights.empty(); }

  // Whether a sequence is so long that masks give its R(x, x) sooner than pairs of words.
  bool is_long(size_t letters) const { return letters > long_from_; }

  const size_t length;
  const size_t letter_bits;
  const std::vector<double> worths;
  const std::vector<uint8_t> centre_weights;  // by distance from the centre; 1 past the end

 private:
  void fill(const Text& x, const Text& y, const Gram& gram,
            const Parallel& parallel) const override;
  std::pair<double, GramMethod> choose(const Text& x, const Text& y) const;
  double pair_cost() const;

  GramMethod method_;
  double long_from_;
};

double binomial(size_t count, size_t chosen);

}  // namespace genoml
