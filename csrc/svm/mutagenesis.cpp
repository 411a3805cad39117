#include "svm/mutagenesis.h"

#include <cmath>

#include "svm/neighbours.h"

namespace genoml {
namespace {

// The change of a raw similarity for each position and letter.
class Changes {
 public:
  explicit Changes(const WordKernel& kernel)
      : kernel_(kernel), letters_(kernel.settings.encoding.size) {
    for (size_t distance = 0; distance < std::size(worths_); ++distance) {
      worths_[distance] = kernel.worth(distance);
    }
  }

  void reset(const Words& x) {
    by_letter_.assign(letters_ * x.codes.size(), 0);
    for_any_.assign(x.codes.size(), 0);
  }

  // A substitution at `position` changes one comparison of a pair, with the letter `facing`.
  void add_single(const Words& x, size_t position, uint8_t facing, const WordPair& pair) {
    const bool matches = x.codes[position] == facing;
    const double now = worths_[pair.distance];
    // Without a branch: a match adds nothing to its own letter, and a mismatch nothing to all.
    for_any_[position] += matches * pair.weight * (worths_[pair.distance + 1] - now);
    by_letter_[position * letters_ + facing] +=
        pair.weight * (worths_[pair.distance - !matches] - now);
  }

  // A substitution at `position` changes two.
  void add_double(const Words& x, size_t position, uint8_t first, uint8_t second,
                  const WordPair& pair) {
    const uint8_t own = x.codes[position];
    const size_t others = pair.distance - (own != first) - (own != second);
    const double unmatched = worths_[others + 2];
    const double gain = pair.weight * (worths_[others + (first != second)] - unmatched);
    for_any_[position] += pair.weight * (unmatched - worths_[pair.distance]);
    by_letter_[position * letters_ + first] += gain;
    if (first != second) by_letter_[position * letters_ + second] += gain;
  }

  // As `add_single` at every offset. The many pairs past the limit matter only where they differ.
  void add_between(const Words& x, const Words& y, const WordPair& pair) {
    const size_t length = kernel_.length, bits = kernel_.letter_bits;
    if (pair.distance <= kernel_.limit() || bits != 2) {
      for (size_t offset = 0; offset < length; ++offset) {
        add_single(x, pair.first + offset, facing_letter(kernel_, y, pair, offset), pair);
      }
      return;
    }
    const uint64_t forward = y.packed[pair.second];
    const uint64_t facing = pair.reverse ? reverse_complement(forward, length) : forward;
    const uint64_t differences = x.packed[pair.first] ^ facing;
    const double gain = pair.weight * worths_[pair.distance - 1];
    uint64_t left = (differences | differences >> 1) & 0x5555555555555555;
    for (; left != 0; left &= left - 1) {
      const size_t shift = __builtin_ctzll(left);
      by_letter_[4 * (pair.first + length - 1 - shift / 2) + (facing >> shift & 3)] += gain;
    }
  }

  void add_within(const Words& x, const WordPair& pair) {
    const size_t length = kernel_.length, apart = std::min(pair.second - pair.first, length);
    const WordPair swapped{pair.second, pair.first, pair.reverse, pair.distance, pair.weight};
    if (apart == length && pair.distance <= kernel_.limit() + 1) {
      add_between(x, x, pair);
      add_between(x, x, swapped);
      return;
    }
    for (size_t offset = 0; offset < apart && pair.distance <= kernel_.limit() + 1; ++offset) {
      const size_t last = length - 1 - offset;
      add_single(x, pair.first + offset, facing_letter(kernel_, x, pair, offset), pair);
      add_single(x, pair.second + last, facing_letter(kernel_, x, swapped, last), pair);
    }
    for (size_t offset = apart; offset < length; ++offset) {
      // A letter that faces its own complement never matches.
      if (pair.reverse && offset - apart == length - 1 - offset) continue;
      add_double(x, pair.first + offset, facing_letter(kernel_, x, pair, offset),
                 facing_letter(kernel_, x, swapped, offset - apart), pair);
    }
  }

  // Calls `value(cell, change)` for each substitution, with cells as positions x letters.
  template <class Value>
  void for_each(const Words& x, Value value) const {
    for (size_t position = 0; position < x.codes.size(); ++position) {
      for (size_t letter = 0; letter < letters_ && x.codes[position] < letters_; ++letter) {
        const size_t cell = position * letters_ + letter;
        if (letter != x.codes[position]) value(cell, for_any_[position] + by_letter_[cell]);
      }
    }
  }

 private:
  const WordKernel& kernel_;
  const size_t letters_;
  double worths_[kLongestWord + 3];
  std::vector<double> by_letter_, for_any_;
};

// A sequence's scale, and that of each of its substitutions.
class Scales {
 public:
  explicit Scales(const WordKernel& kernel) : kernel_(kernel), changes_(kernel) {}

  void compute(const Words& x, PairFinder& finder) {
    mutated.assign(kernel_.settings.encoding.size * x.codes.size(), original = 1);
    if (!kernel_.settings.normalize) return;
    changes_.reset(x);
    const size_t limit = kernel_.limit();
    double similarity = kernel_.worths[0] * x.squared_weights();
    const auto add = [&](const WordPair& pair) {
      similarity += pair.weight * kernel_.worth(pair.distance);
      changes_.add_within(x, pair);
    };
    finder.within(x, x.count(), limit + 1, add);
    original = kernel_.scale_for(similarity);
    finder.within(x, kernel_.length, limit + 2, [&](const WordPair& pair) {
      if (pair.distance == limit + 2) add(pair);
    });
    changes_.for_each(x, [&](size_t cell, double change) {
      mutated[cell] = kernel_.scale_for(similarity + change);
    });
  }

  double original = 1;
  std::vector<double> mutated;

 private:
  const WordKernel& kernel_;
  Changes changes_;
};

}  // namespace

void mutate_by_table(const WordKernel& kernel, const double* table, const Text& text,
                     LetterValues out, const Parallel& parallel) {
  // A position's own letter collects the entries that its substitutions replace.
  const auto add = [](const double (&four)[4], size_t, double weight, double* sums) {
    for (size_t at = 0; at < 4; ++at) sums[at] += weight * four[at];
  };
  const size_t grain = sequences_per_sweep(text, parallel);
  parallel.run_ranges(text.sequence_count(), grain, [&](size_t begin, size_t end, size_t) {
    NeighbourSums neighbours;
    neighbours.compute(kernel, table, text, begin, end, add);
    PairFinder finder(kernel);
    Scales scales(kernel);
    Words x;
    std::vector<double> values;
    for (size_t index = begin; index < end; ++index) {
      x.load(kernel, text, whole(text, index));
      scales.compute(x, finder);
      const double* sums = neighbours.of(text, index);
      double total = 0;
      for (size_t at = 0; at < x.codes.size(); ++at) total += sums[4 * at + x.codes[at] % 4];
      total /= kernel.length;
      values.assign(4 * x.codes.size(), 0);
      for (size_t at = 0; at < x.codes.size(); ++at) {
        if (x.codes[at] >= 4) continue;
        const size_t own = 4 * at + x.codes[at];
        for (size_t cell = 4 * at; cell < 4 * at + 4; ++cell) {
          const double mutated = total + (sums[cell] - sums[own]);
          values[cell] = mutated * scales.mutated[cell] - total * scales.original;
        }
        values[own] = 0;
      }
      out.set(index, values.data(), x.codes.size(), 4, 1);
    }
  });
}

void mutate_by_pairs(const WordKernel& kernel, const Support& support, const Text& text,
                     LetterValues out, const Parallel& parallel) {
  const size_t letters = kernel.settings.encoding.size;
  const double gamma = kernel.settings.gamma;
  const auto finish = [&](double linear) {
    return gamma ? std::exp(gamma * (linear - 1)) : linear;
  };
  parallel.run(text.sequence_count(), [&](size_t index, size_t) {
    PairFinder finder(kernel);
    Scales scales(kernel);
    Changes changes(kernel);
    Words x;
    x.load(kernel, text, whole(text, index));
    scales.compute(x, finder);
    std::vector<double> values(letters * x.codes.size());
    for (size_t vector = 0; vector < support.words.size(); ++vector) {
      const Words& y = support.words[vector];
      double similarity = 0;
      changes.reset(x);
      finder.between(x, y, kernel.limit() + 1, [&](const WordPair& pair) {
        similarity += pair.weight * kernel.worth(pair.distance);
        changes.add_between(x, y, pair);
      });
      const double scale = support.scales[vector];
      const double now = finish(similarity * scales.original * scale);
      changes.for_each(x, [&](size_t cell, double change) {
        const double mutated = finish((similarity + change) * scales.mutated[cell] * scale);
        values[cell] += support.coefficients[vector] * (mutated - now);
      });
    }
    out.set(index, values.data(), x.codes.size(), letters, 1);
  });
}

}  // namespace genoml
