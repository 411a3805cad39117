#include "motifs/seeds.h"

#include "motifs/motif_kernels.h"

namespace genoml {
namespace {

constexpr int kBins = CoarseDistribution::kBins;

struct PartialWord {
  uint32_t word;
  int shortfall;
  int limit;
};

// Entry i is the share of words in the bins below i.
std::array<float, kBins + 1> shares_below(const CoarseDistribution& distribution) {
  std::array<float, kBins + 1> shares{};
  for (int bin = 0; bin < kBins; ++bin) shares[bin + 1] = shares[bin] + distribution[bin];
  return shares;
}

}  // namespace

Seeds::Seeds(const Library& library, StrandId strand) : library_(&library), strand_(strand) {
  const Motif& motif = library.motif_of(strand);
  std::vector<std::pair<float, size_t>> singles;
  for (size_t column = 0; column == 0 || column + kWordLength <= motif.width; ++column) {
    CoarseDistribution window(library, strand);
    window.add_columns(column, std::min(motif.width, column + kWordLength));
    singles.emplace_back(window.pass_rate(), column);
  }
  std::sort(singles.begin(), singles.end());
  density_ = singles[0].first;
  windows_[0] = windows_[1] = singles[0].second;
  splits_.fill(motif.allowance);

  constexpr double kWorthImproving = 3e-4;
  if (density_ < kWorthImproving) return;
  // Good pairs are made of good windows, and cover nearly as many columns as a pair can.
  constexpr size_t kWindowsTried = 24;
  singles.resize(std::min(singles.size(), kWindowsTried));
  for (const auto& [left_rate, left] : singles) {
    for (const auto& [right_rate, right] : singles) {
      if (left < right &&
          right - left + kWordLength + 1 >= std::min(motif.width, 2 * kWordLength)) {
        consider_pair(left, right);
      }
    }
  }
}

void Seeds::consider_pair(size_t left, size_t right) {
  const size_t left_end = left + kWordLength;
  const auto over = [&](size_t begin, size_t end) {
    return CoarseDistribution(*library_, strand_).add_columns(begin, end);
  };
  const CoarseDistribution shared = over(right, left_end);
  const auto lefts = shares_below(over(left, std::min(left_end, right)));
  const auto rights = shares_below(over(std::max(left_end, right), right + kWordLength));

  double density = 0;
  std::array<int, kBins> splits;
  splits.fill(library_->motif_of(strand_).allowance);
  for (int bin = 0; bin < kBins; ++bin) {
    // Rounding moves a sum of columns by a bin or two, so bins that look empty need a split too.
    const int rest = kBins - bin;
    int left_bins = rest;
    float fewest = lefts[rest];
    for (int tried = 0; tried < rest; ++tried) {
      if (lefts[tried] + rights[rest - tried] < fewest) {
        fewest = lefts[tried] + rights[rest - tried];
        left_bins = tried;
      }
    }
    if (left_bins < rest)
      splits[bin] = left_bins == 0 ? -1 : shared.last_shortfall_in(left_bins - 1);
    density += shared[bin] * fewest;
  }
  if (density < density_) {
    density_ = density;
    windows_[0] = left;
    windows_[1] = right;
    splits_ = splits;
  }
}

std::vector<uint32_t> Seeds::words(size_t seed) const {
  const int allowance = library_->motif_of(strand_).allowance;
  const size_t begin = windows_[seed];
  std::vector<int> selectivity = selectivity_of_columns(*library_, strand_);
  selectivity.resize(selectivity.size() + kWordLength);

  Buffer<PartialWord> words(1), longer;
  words[0] = {0, 0, allowance};
  size_t count = 1;
  const auto extend_over_columns = [&](bool shared) {
    std::vector<size_t> columns;
    for (size_t column = begin; column < begin + kWordLength; ++column) {
      if ((column >= windows_[1] && column < windows_[0] + kWordLength) == shared) {
        columns.push_back(column);
      }
    }
    // The most selective go first, which keeps the list short for longest.
    std::sort(columns.begin(), columns.end(),
              [&](size_t a, size_t b) { return selectivity[a] > selectivity[b]; });
    for (size_t column : columns) {
      PartialWord* out = longer.reserve(4 * count);
      for (uint32_t code = 0; code < 4; ++code) {
        const int shortfall = library_->shortfall(strand_, column, code);
        for (size_t at = 0; at < count; ++at) {
          const PartialWord word = words[at];
          *out = {word.word | code << 2 * (column - begin), word.shortfall + shortfall, word.limit};
          out += word.shortfall + shortfall <= word.limit;
        }
      }
      count = out - longer.data();
      std::swap(words, longer);
    }
  };

  extend_over_columns(true);
  const CoarseDistribution bins(*library_, strand_);
  for (size_t at = 0; at < count; ++at) {
    const int shared = words[at].shortfall;
    const int split =
        std::min(splits_[std::min(bins.bin_of(shared), kBins - 1)], allowance - shared);
    words[at].limit = seed == 0 ? shared + split : allowance - split - 1;
  }
  extend_over_columns(false);

  std::vector<uint32_t> listed(count);
  for (size_t at = 0; at < count; ++at) {
    listed[at] = words[at].word;
  }
  return listed;
}

}  // namespace genoml
