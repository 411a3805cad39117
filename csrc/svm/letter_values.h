// What attributions and mutagenesis share: their result, and the model as its support vectors.
#pragma once

#include <algorithm>
#include <vector>

#include "kernels/words.h"

namespace genoml {

// An array of sequences x letters x positions.
struct LetterValues {
  double* values;
  size_t positions;

  // Takes one sequence's values as positions x letters, and pads them with zeros.
  void set(size_t sequence, const double* own, size_t length, size_t letters, double factor) const {
    for (size_t letter = 0; letter < letters; ++letter) {
      double* row = values + (sequence * letters + letter) * positions;
      for (size_t at = 0; at < length; ++at) row[at] = factor * own[at * letters + letter];
      std::fill(row + length, row + positions, 0);
    }
  }
};

struct Support {
  Support(const WordKernel& kernel, const Text& text, const double* coefficients,
          const Parallel& parallel)
      : words(text.sequence_count()),
        scales(kernel.scales(text, parallel)),
        coefficients(coefficients) {
    for (size_t at = 0; at < words.size(); ++at) words[at].load(kernel, text, whole(text, at));
  }

  std::vector<Words> words;
  std::vector<double> scales;
  const double* coefficients;
};

// The letter of y that a pair sets against offset `offset` of its first word.
inline uint8_t facing_letter(const WordKernel& kernel, const Words& y, const WordPair& pair,
                             size_t offset) {
  if (!pair.reverse) return y.codes[pair.second + offset];
  return 3 - y.codes[pair.second + kernel.length - 1 - offset];
}

}  // namespace genoml
