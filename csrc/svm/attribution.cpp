#include "svm/attribution.h"

#include <cmath>

#include "svm/neighbours.h"

namespace genoml {
namespace {

// What a pair gives an offset, by its mismatches at the other offsets.
std::vector<double> shares_of(const WordKernel& kernel) {
  std::vector<double> shares(kernel.limit() + 1);
  for (size_t others = 0; others < std::min(shares.size(), kernel.length); ++others) {
    shares[others] = kernel.worths[others] / (kernel.length - others);
  }
  return shares;
}

}  // namespace

std::vector<std::vector<double>> attribution_worths(const WordKernel& kernel) {
  const std::vector<double> shares = shares_of(kernel);
  const size_t size = shares.size();
  std::vector<std::vector<double>> worths(4, std::vector<double>(size));
  // As mixes of the N_m: P = direct + summed, where the second is summed over four words; and S P.
  std::vector<double> direct(size), summed(size), total(size);
  for (size_t others = 0; others < size; ++others) {
    for (size_t at = 0; at < size; ++at) {
      direct[at] += at == others;
      summed[at] -= total[at];
      total[at] = (at == others) - 3 * total[at];
      // Another letter is itself a mismatch, which leaves one fewer for the other offsets.
      for (size_t is_other = 0; is_other < 2 && others + is_other < size; ++is_other) {
        worths[is_other][at] += shares[others] * direct[at];
        worths[2 + is_other][at] += shares[others] * summed[at];
      }
    }
  }
  return worths;
}

void attribute_by_table(const WordKernel& kernel, const AttributionEntry* table, const Text& text,
                        LetterValues out, const Parallel& parallel) {
  const auto add = [](const AttributionEntry(&four)[4], size_t own, float weight, double* sums) {
    const float own_sum =
        (four[0].own_summed + four[1].own_summed) + (four[2].own_summed + four[3].own_summed);
    const float other_sum = (four[0].other_summed + four[1].other_summed) +
                            (four[2].other_summed + four[3].other_summed);
    const double with_own = sums[own] + weight * (four[own].own + own_sum);
    for (size_t at = 0; at < 4; ++at) sums[at] += weight * (four[at].other + other_sum);
    sums[own] = with_own;
  };
  const std::vector<double> scales = kernel.scales(text, parallel);
  const size_t grain = sequences_per_sweep(text, parallel);
  parallel.run_ranges(scales.size(), grain, [&](size_t begin, size_t end, size_t) {
    NeighbourSums sums;
    sums.compute(kernel, table, text, begin, end, add);
    for (size_t at = begin; at < end; ++at) {
      out.set(at, sums.of(text, at), text.sequence(at).size(), 4, scales[at]);
    }
  });
}

void attribute_by_pairs(const WordKernel& kernel, const Support& support, const Text& text,
                        LetterValues out, const Parallel& parallel) {
  const std::vector<double> shares = shares_of(kernel), scales = kernel.scales(text, parallel);
  const size_t letters = kernel.settings.encoding.size;
  const double gamma = kernel.settings.gamma;
  parallel.run(scales.size(), [&](size_t index, size_t) {
    PairFinder finder(kernel);
    Words x;
    x.load(kernel, text, whole(text, index));
    std::vector<double> values(letters * x.codes.size());
    std::vector<WordPair> pairs;
    for (size_t vector = 0; vector < support.words.size(); ++vector) {
      const Words& y = support.words[vector];
      double similarity = 0;
      pairs.clear();
      finder.between(x, y, kernel.limit(), [&](const WordPair& pair) {
        pairs.push_back(pair);
        similarity += pair.weight * kernel.worths[pair.distance];
      });
      double factor = support.coefficients[vector] * support.scales[vector];
      if (gamma != 0) {
        const double linear = similarity * scales[index] * support.scales[vector];
        factor *= linear > 0 ? std::exp(-gamma) * std::expm1(gamma * linear) / linear : 0;
      }
      for (const WordPair& pair : pairs) {
        for (size_t offset = 0; offset < kernel.length; ++offset) {
          const size_t at = pair.first + offset, letter = facing_letter(kernel, y, pair, offset);
          const size_t others = pair.distance - (letter != x.codes[at]);
          values[at * letters + letter] += factor * pair.weight * shares[others];
        }
      }
    }
    out.set(index, values.data(), x.codes.size(), letters, scales[index]);
  });
}

}  // namespace genoml
