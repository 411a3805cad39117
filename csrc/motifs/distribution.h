// Distributions of shortfalls: exact for p-values, coarse for planning a search.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>

#include "motifs/library.h"

namespace genoml {

// Adds `weight` times `from`, moved up by `shift`, to `to`. What moves past `size` is dropped.
template <class Real>
void add_shifted(const Real* __restrict from, size_t size, size_t shift, Real weight,
                 Real* __restrict to) {
  for (size_t at = shift; at < size; ++at) to[at] += weight * from[at - shift];
}

// Rounds down onto a scale where the allowance is 254, so that 255 is past it. Sums of such bytes
// never exceed the byte of the true sum, which is why tests on them cannot lose a hit.
inline uint8_t to_byte(int shortfall, int allowance) {
  return std::min<int64_t>(255, int64_t{shortfall} * 254 / std::max(allowance, 1));
}

// The shortfall that some of a strand's columns give uniformly random letters, in bins up to the
// allowance. Only speed depends on these estimates, never a result.
class CoarseDistribution {
 public:
  static constexpr int kBins = 48;

  CoarseDistribution(const Library& library, StrandId strand)
      : library_(&library),
        strand_(strand),
        bins_per_unit_((kBins - 1) / (library.motif_of(strand).allowance + 0.5f)) {}

  int bin_of(int shortfall) const { return int(shortfall * bins_per_unit_ + 0.5f); }
  int last_shortfall_in(int bin) const { return int((bin + 0.5f) / bins_per_unit_); }
  float operator[](int bin) const { return bins_[bin]; }
  float pass_rate() const { return std::accumulate(bins_.begin(), bins_.end(), 0.0f); }

  CoarseDistribution& add_columns(size_t begin, size_t end) {
    const size_t letters = library_->encoding().size;
    for (size_t column = begin; column < end; ++column) {
      std::array<float, kBins> sums{};
      for (size_t code = 0; code < letters; ++code) {
        add_shifted(bins_.data(), kBins, bin_of(library_->shortfall(strand_, column, code)),
                    1.0f / letters, sums.data());
      }
      bins_ = sums;
    }
    return *this;
  }

 private:
  const Library* library_;
  StrandId strand_;
  float bins_per_unit_;
  std::array<float, kBins> bins_{1};
};

// How much each column tends to reject: the sum of its letters' shortfalls, capped where they
// reject alone.
inline std::vector<int> selectivity_of_columns(const Library& library, StrandId strand) {
  const Motif& motif = library.motif_of(strand);
  std::vector<int> selectivity(motif.width);
  for (size_t column = 0; column < motif.width; ++column) {
    for (size_t code = 0; code < library.encoding().size; ++code) {
      selectivity[column] += std::min(library.shortfall(strand, column, code), motif.allowance + 1);
    }
  }
  return selectivity;
}

}  // namespace genoml
