// Chooses the words of `kWordLength` nucleotides of which every hit of a strand must hold one.
//
// One window of the motif serves for narrow ones: list each word whose shortfall is within the
// allowance. A wide motif would pass too many words that way, and gets two windows. Call the
// shortfalls of the columns that only the left has, that both share, and that only the right has L,
// M and R. A hit has L + R <= allowance - M, so for any number `split`, either L <= split or
// R < allowance - M - split. Each window lists the words that meet its half. Any split is correct;
// the one that lists the fewest words is chosen for each M.
#pragma once

#include <array>
#include <vector>

#include "motifs/distribution.h"

namespace genoml {

class Seeds {
 public:
  Seeds(const Library& library, StrandId strand);

  StrandId strand() const { return strand_; }
  size_t count() const { return windows_[0] == windows_[1] ? 1 : 2; }
  size_t column(size_t seed) const { return windows_[seed]; }

  // About how many words are listed, as a share of all words.
  double density() const { return density_; }

  // One seed's words, with two bits a letter and the first letter lowest.
  std::vector<uint32_t> words(size_t seed) const;

 private:
  void consider_pair(size_t left, size_t right);

  const Library* library_;
  StrandId strand_;
  size_t windows_[2];
  double density_;
  std::array<int, CoarseDistribution::kBins> splits_;  // by the bin of M
};

}  // namespace genoml
