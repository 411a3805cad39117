#include "motifs/site_set.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace genoml {
namespace {

constexpr float kImpossible = -std::numeric_limits<float>::infinity();
constexpr size_t kSequencesPerTask = 64;
constexpr size_t kMostWords = size_t{1} << 24;

size_t word_count(size_t letters, size_t length) {
  size_t words = 1;
  for (size_t at = 0; at < length && words <= kMostWords; ++at) words *= letters;
  if (length == 0 || words > kMostWords) throw std::invalid_argument("words have no such length");
  return words;
}

}  // namespace

// One sequence's scores, in memory that its worker reuses.
struct SiteSet::Scored {
  size_t sequence, width, windows;
  WindowSummary summary;
  std::vector<float> scores[2];
  std::vector<uint32_t> found;
};

SiteSet::SiteSet(const Text& text, const Encoding& encoding, bool both_strands)
    : kernels_(site_kernels_for(chosen_instruction_set())),
      letters_(encoding.size),
      strands_(both_strands ? 2 : 1),
      longest_(text.longest()),
      begins_{0} {
  if (both_strands && letters_ != 4) throw std::invalid_argument("proteins have one strand");
  codes_.reserve(text.length() + text.sequence_count() * kSitePadding);
  for (size_t sequence = 0; sequence < text.sequence_count(); ++sequence) {
    for (const unsigned char letter : text.sequence(sequence)) {
      if (encoding.codes[letter] > letters_) {
        throw ForeignLetter(sequence, codes_.size() - begins_.back(), letter);
      }
      codes_.push_back(encoding.codes[letter]);
    }
    codes_.insert(codes_.end(), kSitePadding, letters_);
    begins_.push_back(codes_.size());
  }
  set_background({std::vector<float>(letters_, std::log(letters_))});
}

std::vector<int64_t> SiteSet::count_words(size_t length, bool once) const {
  const size_t words = word_count(letters_, length), first_digit = words / letters_;
  std::vector<int64_t> counts(words);
  std::vector<uint32_t> last_seen_in(words, size());
  for (size_t sequence = 0; sequence < size(); ++sequence) {
    const auto add = [&](size_t word) {
      counts[word] += !once || last_seen_in[word] != sequence;
      last_seen_in[word] = sequence;
    };
    size_t word = 0, reversed = 0, run = 0;
    for (size_t at = begins_[sequence]; at < begins_[sequence + 1]; ++at) {
      if (codes_[at] == letters_) {
        word = run = 0;
        continue;
      }
      if (run >= length) word -= codes_[at - length] * first_digit;
      word = word * letters_ + codes_[at];
      if (strands_ == 2) reversed = reversed / 4 + (3 - codes_[at]) * first_digit;
      if (++run < length) continue;
      add(word);
      if (strands_ == 2) add(reversed);
    }
  }
  return counts;
}

void SiteSet::set_background(const std::vector<std::vector<float>>& surprises) {
  for (size_t order = 0; order < surprises.size(); ++order) {
    if (surprises[order].size() != word_count(letters_, order + 1)) {
      throw std::invalid_argument("the background does not fit the alphabet");
    }
  }
  surprises_.assign(codes_.size(), kImpossible);
  size_t run = 0;
  for (size_t at = 0; at < codes_.size(); ++at) {
    run = codes_[at] == letters_ ? 0 : std::min(run + 1, surprises.size());
    size_t word = 0;
    for (size_t from = at + 1 - run; from <= at; ++from) word = word * letters_ + codes_[from];
    if (run > 0) surprises_[at] = surprises[run - 1][word];
  }
}

template <class Visit>
void SiteSet::for_each_scored(const std::vector<double>& frequencies, size_t sequences,
                              const Parallel& parallel, Visit visit) const {
  if (frequencies.empty() || frequencies.size() % letters_ != 0) {
    throw std::invalid_argument("the motif does not fit the alphabet");
  }
  std::vector<float> forward;
  for (const double frequency : frequencies) forward.push_back(std::log(frequency));
  const std::vector<float> reverse(forward.rbegin(), forward.rend());
  const SiteMatrix matrix = {{forward.data(), strands_ == 2 ? reverse.data() : nullptr},
                             forward.size() / letters_,
                             letters()};

  const auto score_range = [&](size_t begin, size_t end, size_t) {
    Scored scored;
    scored.width = matrix.width;
    scored.found.resize(longest_ + kSitePadding);
    for (std::vector<float>& scores : scored.scores) scores.resize(longest_ + kSitePadding);
    for (size_t sequence = begin; sequence < end; ++sequence) {
      if (length_of(sequence) < matrix.width) continue;
      scored.sequence = sequence;
      scored.windows = length_of(sequence) - matrix.width + 1;
      scored.summary =
          kernels_.score_windows(matrix, &codes_[begins_[sequence]], &surprises_[begins_[sequence]],
                                 scored.windows, scored.scores[0].data(), scored.scores[1].data());
      if (scored.summary.known > 0) visit(scored, begin / kSequencesPerTask);
    }
  };
  parallel.run_ranges(std::min(sequences, size()), kSequencesPerTask, score_range);
}

void SiteSet::add_site(const Scored& scored, size_t strand, size_t window, size_t flank,
                       double weight, double* counts) const {
  const int32_t* codes = &codes_[begins_[scored.sequence]];
  const size_t last_cell = (scored.width + 2 * flank) * letters_ - 1;
  const size_t end = std::min(window + scored.width + flank, length_of(scored.sequence));
  for (size_t at = window - std::min(window, flank); at < end; ++at) {
    if (codes[at] == letters_) continue;
    const size_t cell = (at + flank - window) * letters_ + codes[at];
    counts[strand == 0 ? cell : last_cell - cell] += weight;
  }
}

ExpectedSites SiteSet::expect(const std::vector<double>& frequencies, double share, size_t flank,
                              size_t sequences, const Parallel& parallel) const {
  if (!(share > 0 && share < 1)) throw std::invalid_argument("the share must be between 0 and 1");
  ExpectedSites total{std::vector<double>(frequencies.size() + 2 * flank * letters_)};
  std::vector<ExpectedSites> parts(std::min(sequences, size()) / kSequencesPerTask + 1, total);

  for_each_scored(frequencies, sequences, parallel, [&](Scored& scored, size_t task) {
    const float shift = std::max(scored.summary.best, 0.0f);
    const double window_prior = share / (scored.summary.known * strands_);
    double with_site = 0;
    for (size_t strand = 0; strand < strands_; ++strand) {
      float* scores = scored.scores[strand].data();
      with_site += window_prior * kernels_.exponentiate(scores, scored.windows, shift);
    }
    const double evidence = with_site + (1 - share) * std::exp(-double{shift});
    const double scale = window_prior / evidence;
    ExpectedSites& part = parts[task];
    part.sites += with_site / evidence;
    ++part.sequences;
    for (size_t strand = 0; strand < strands_; ++strand) {
      const float* ratios = scored.scores[strand].data();
      uint32_t* found = scored.found.data();
      const size_t count = kernels_.find_above(ratios, scored.windows, kLeastWeight / scale, found);
      for (size_t at = 0; at < count; ++at) {
        add_site(scored, strand, found[at], flank, scale * ratios[found[at]], part.counts.data());
      }
    }
  });

  for (const ExpectedSites& part : parts) {
    total.sites += part.sites;
    total.sequences += part.sequences;
    for (size_t at = 0; at < part.counts.size(); ++at) total.counts[at] += part.counts[at];
  }
  return total;
}

std::vector<float> SiteSet::best_scores(const std::vector<double>& frequencies,
                                        const Parallel& parallel) const {
  std::vector<float> best(size(), kImpossible);
  for_each_scored(frequencies, size(), parallel, [&](const Scored& scored, size_t) {
    best[scored.sequence] = scored.summary.best;
  });
  return best;
}

void SiteSet::erase(const std::vector<double>& frequencies, float threshold,
                    const Parallel& parallel) {
  for_each_scored(frequencies, size(), parallel, [&](Scored& scored, size_t) {
    for (size_t strand = 0; strand < strands_; ++strand) {
      const size_t count = kernels_.find_above(scored.scores[strand].data(), scored.windows,
                                               threshold, scored.found.data());
      for (size_t at = 0; at < count; ++at) {
        const size_t begin = begins_[scored.sequence] + scored.found[at];
        std::fill_n(&codes_[begin], scored.width, letters_);
        std::fill_n(&surprises_[begin], scored.width, kImpossible);
      }
    }
  });
}

}  // namespace genoml
