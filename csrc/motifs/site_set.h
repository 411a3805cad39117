// Sequences in which a motif's sites are sought, for discovery by expectation-maximisation.
//
// In the model, a sequence has one site with probability `share`, in any window and on any strand
// alike, and otherwise none. Every other letter comes from a Markov background. A window's score is
// then the logarithm of its probability under the motif, plus its letters' surprises: minus the
// logarithms of their probabilities under the background, given the letters before.
//
// An unknown or erased letter has a surprise of minus infinity, which rules out every window over
// it. `kSitePadding` such letters follow each sequence, so the kernels need no test for its end.
#pragma once

#include <cstdint>
#include <vector>

#include "common/parallel.h"
#include "motifs/site_kernels.h"
#include "sequences/text.h"

namespace genoml {

struct ExpectedSites {
  std::vector<double> counts;  // (flank + width + flank) x letters
  double sites = 0;
  size_t sequences = 0;  // that have room for a site
};

class SiteSet {
 public:
  // Windows that are less likely than this to be the site add nothing to the counts.
  static constexpr double kLeastWeight = 1e-3;

  // The background starts uniform. Throws `ForeignLetter`.
  SiteSet(const Text& text, const Encoding& encoding, bool both_strands);

  size_t size() const { return begins_.size() - 1; }
  size_t letters() const { return letters_; }

  // The occurrences of each word, or with `once` the sequences that have it, on either strand if
  // both are read. A word's index has its first letter as the most significant digit.
  std::vector<int64_t> count_words(size_t length, bool once) const;

  // `surprises[k]` is indexed by words of k + 1 letters, and holds the surprise of the last. Each
  // letter takes the longest context that it has.
  void set_background(const std::vector<std::vector<float>>& surprises);

  // The E step over the first `sequences`. `frequencies` is width x letters, all above 0.
  ExpectedSites expect(const std::vector<double>& frequencies, double share, size_t flank,
                       size_t sequences, const Parallel& parallel) const;

  // Each sequence's best score, or minus infinity.
  std::vector<float> best_scores(const std::vector<double>& frequencies,
                                 const Parallel& parallel) const;

  // Makes unknown the letters of every window that scores above `threshold`.
  void erase(const std::vector<double>& frequencies, float threshold, const Parallel& parallel);

 private:
  struct Scored;

  // Calls `visit(scored, task)` for each of the first `sequences` that has a known window.
  template <class Visit>
  void for_each_scored(const std::vector<double>& frequencies, size_t sequences,
                       const Parallel& parallel, Visit visit) const;
  void add_site(const Scored& scored, size_t strand, size_t window, size_t flank, double weight,
                double* counts) const;
  size_t length_of(size_t sequence) const {
    return begins_[sequence + 1] - begins_[sequence] - kSitePadding;
  }

  const SiteKernels& kernels_;
  int32_t letters_;
  size_t strands_;
  size_t longest_;
  std::vector<size_t> begins_;
  std::vector<int32_t> codes_;
  std::vector<float> surprises_;
};

}  // namespace genoml
