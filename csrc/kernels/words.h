// The words of one sequence, and the search for pairs of words that differ in few letters.
//
// Norms, sliding windows, mutagenesis and attributions all follow from that one list of pairs. It
// is short, about one pair in 500 for LS-GKM's defaults, and vector lanes find it a strip of
// diagonals at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "common/buffer.h"
#include "common/cancellation.h"
#include "kernels/word_kernel.h"

namespace genoml {

class Words {
 public:
  void load(const WordKernel& kernel, const Text& text, Stretch stretch);

  size_t count() const { return weights.size(); }
  double squared_weights() const;

  // A strand's codes as the second of a comparison: padded, and with unknown letters that match
  // nothing.
  const uint8_t* target(bool reverse) const { return &targets_[reverse][kPadding]; }

  std::vector<uint8_t> codes;
  std::vector<uint64_t> packed;  // the first letter in the highest bits
  std::vector<uint8_t> weights;  // 0 for a word with an unknown letter

 private:
  static constexpr size_t kPadding = kWidestStrip + kLongestWord;
  std::vector<uint8_t> targets_[2];
};

inline uint64_t reverse_complement(uint64_t word, size_t length) {
  word = __builtin_bswap64(~word);
  word = (word & 0x0F0F0F0F0F0F0F0F) << 4 | (word >> 4 & 0x0F0F0F0F0F0F0F0F);
  word = (word & 0x3333333333333333) << 2 | (word >> 2 & 0x3333333333333333);
  return word >> (64 - 2 * length);
}

// Word `first` of one sequence and word `second` of another, both counted on the forward strand.
struct WordPair {
  size_t first;
  size_t second;
  bool reverse;  // the second word is read on the other strand
  size_t distance;
  double weight;
};

class PairFinder {
 public:
  explicit PairFinder(const WordKernel& kernel)
      : kernel_(kernel), found_(kStripRows * kWidestStrip) {}

  // Visits the pairs of a word of x and a word of y that are within `limit` of each other.
  template <class Visit>
  void between(const Words& x, const Words& y, size_t limit, Visit visit) {
    const ptrdiff_t span = x.count() + y.count();
    search(x, y, false, {-span, span}, {0, span}, limit, visit);
    if (kernel_.settings.both_strands) search(x, y, true, {-span, span}, {0, span}, limit, visit);
  }

  // The same within x, for words less than `reach` apart. A pair comes once, with first <= second,
  // and the weight of both its orders. A word is not paired with itself on its own strand.
  template <class Visit>
  void within(const Words& x, ptrdiff_t reach, size_t limit, Visit visit) {
    const auto both_orders = [&](WordPair pair) {
      pair.weight *= 1 + (pair.first != pair.second);
      visit(pair);
    };
    const ptrdiff_t count = x.count();
    search(x, x, false, {1, reach - 1}, {0, 2 * count}, limit, both_orders);
    if (kernel_.settings.both_strands) {
      search(x, x, true, {-count, count}, {count - reach, count - 1}, limit, both_orders);
    }
  }

  // Has the next search ask for the table's entries of these words, a few at a time, so that they
  // arrive while it works.
  void prefetch_meanwhile(const double* table, const Words& words) {
    table_ = table;
    to_prefetch_ = words.packed.data();
    left_to_prefetch_ = words.count();
  }

  double similarity(const Words& x, const Words& y);
  double self_similarity(const Words& x);

 private:
  struct Range {
    ptrdiff_t low, high;
    bool has(ptrdiff_t value) const { return size_t(value - low) <= size_t(high - low); }
  };

  // Word i of x meets word j of y's strand if j - i and j + i are in range.
  template <class Visit>
  void search(const Words& x, const Words& y, bool reverse, Range differences, Range sums,
              size_t limit, Visit& visit) {
    const ptrdiff_t x_count = x.count(), y_count = y.count(), width = kernel_.simd.strip_width;
    const ptrdiff_t highest = std::min(differences.high, y_count - 1);
    for (ptrdiff_t low = std::max(differences.low, 1 - x_count); low <= highest; low += width) {
      const ptrdiff_t high = low + width - 1;
      const ptrdiff_t end = std::min({x_count, y_count - low, (sums.high - low) / 2 + 1});
      ptrdiff_t begin = std::max({ptrdiff_t{0}, -high, (sums.low - high) / 2});
      for (; begin < end; begin += kStripRows) {
        const size_t rows = std::min<size_t>(kStripRows, end - begin);
        if (++strips_ % 256 == 0) poll_cancellation();
        for (size_t some = std::min(left_to_prefetch_, 1 + rows * width / 220); some > 0; --some) {
          __builtin_prefetch(table_ + *to_prefetch_++, 0, 2);
          --left_to_prefetch_;
        }
        const size_t count =
            kernel_.simd.near_pairs(&x.codes[begin], y.target(reverse) + begin + low, rows,
                                    kernel_.length, limit, found_.data());
        for (size_t at = 0; at < count; ++at) {
          const NearPair near = found_[at];
          const ptrdiff_t i = begin + near.row, j = i + low + near.lane;
          if (size_t(j) >= size_t(y_count) || j - i > highest || !sums.has(j + i)) continue;
          const size_t second = reverse ? y_count - 1 - j : j;
          const int weight = x.weights[i] * y.weights[second];
          if (weight > 0)
            visit(WordPair{size_t(i), second, reverse, near.distance, double(weight)});
        }
      }
    }
  }

  const WordKernel& kernel_;
  Buffer<NearPair> found_;
  const double* table_ = nullptr;
  const uint64_t* to_prefetch_ = nullptr;
  size_t left_to_prefetch_ = 0, strips_ = 0;
};

}  // namespace genoml
