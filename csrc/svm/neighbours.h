// For each letter of many sequences, the table entries of the words that its substitutions make.
//
// Read sequence by sequence, nearly every one of those entries would miss the cache. So words are
// sorted by some of their letters. All substitutions at the other letters then fall into one small
// block of the table, and two such passes cover every offset.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "common/buffer.h"
#include "kernels/words.h"

namespace genoml {

// Sequences to give a task: as many as share a sweep over the table, if there is work for all
// threads. A sequence's results do not depend on it.
inline size_t sequences_per_sweep(const Text& text, const Parallel& parallel) {
  const size_t tasks = round_up(1 + (text.length() >> 19), parallel.threads);
  return std::max<size_t>(1, divide_up(text.sequence_count(), tasks));
}

class NeighbourSums {
 public:
  // For each word and offset, calls `add(entries, own, weight, sums)` with the entries for A, C, G
  // and T at that offset, the letter that is there, and the sums of its position.
  template <class Entry, class Add>
  void compute(const WordKernel& kernel, const Entry* table, const Text& text, size_t begin,
               size_t end, Add add) {
    collect(kernel, text, begin, end);
    const size_t length = kernel.length, inner = std::min(length, kBlockLetters);
    pass(table, length, {inner, 0}, add);
    if (inner < length) pass(table, length, {2 * inner - length, length - inner}, add);
  }

  // Positions x letters.
  const double* of(const Text& text, size_t sequence) const {
    return &sums_[4 * (text.begin(sequence) - origin_)];
  }

 private:
  static constexpr size_t kBlockLetters = 7;

  struct Occurrence {
    uint32_t word : 24, weight : 8;
    uint32_t end;  // the position of its last letter
  };

  // The words that vary in their last and first letters. If any first ones do, a pass is for those.
  struct Block {
    size_t last, first;
  };

  void collect(const WordKernel& kernel, const Text& text, size_t begin, size_t end) {
    origin_ = text.begin(begin);
    const size_t positions = text.begin(end) - origin_;
    if (positions > UINT32_MAX) throw std::invalid_argument("a sequence is too long to explain");
    std::fill_n(sums_.reserve(4 * positions), 4 * positions, 0);
    words_.reserve(positions);
    sorted_.reserve(positions + kAhead);
    count_ = 0;
    Words own;
    for (size_t index = begin; index < end; ++index) {
      own.load(kernel, text, whole(text, index));
      const size_t first_end = text.begin(index) - origin_ + kernel.length - 1;
      for (size_t at = 0; at < own.count(); ++at) {
        if (own.weights[at] == 0) continue;
        words_[count_++] = {uint32_t(own.packed[at]), own.weights[at], uint32_t(first_end + at)};
      }
    }
    std::fill_n(&sorted_[count_], kAhead, Occurrence{});
  }

  template <class Entry, class Add>
  void pass(const Entry* table, size_t length, Block block, Add add) {
    const size_t low_bits = 2 * block.last, high_shift = 2 * (length - block.first);
    const size_t blocks = size_t{1} << (high_shift - low_bits), run = size_t{1} << low_bits;
    const size_t runs = size_t{1} << 2 * block.first;
    const size_t from = block.first ? length - block.first : 0;
    const size_t until = block.first ? length : block.last;

    std::vector<size_t> ends(blocks + 1);
    const auto block_of = [&](size_t at) { return words_[at].word >> low_bits & (blocks - 1); };
    for (size_t at = 0; at < count_; ++at) ++ends[block_of(at) + 1];
    for (size_t at = 0; at < blocks; ++at) ends[at + 1] += ends[at];
    for (size_t at = 0; at < count_; ++at) sorted_[ends[block_of(at)]++] = words_[at];

    Buffer<Entry> copy(blocks > 1 ? run * runs : 0);
    for (size_t index = 0, at = 0; index < blocks; ++index) {
      // A block that will be read all over is copied, which streams it in and closes its gaps.
      const bool is_copied =
          blocks > 1 && 40 * (ends[index] - at) > run * runs * sizeof(Entry) / 64;
      const Entry* entries = table + index * run;
      for (size_t part = 0; is_copied && part < runs; ++part) {
        const char* later =
            reinterpret_cast<const char*>(entries + ((part + 2) % runs << high_shift));
        for (size_t byte = 0; runs > 1 && byte < run * sizeof(Entry); byte += 64) {
          __builtin_prefetch(later + byte);
        }
        std::copy_n(entries + (part << high_shift), run, &copy[part * run]);
      }
      if (is_copied) entries = copy.data();
      const size_t closing = is_copied && block.first ? high_shift - low_bits : 0;

      for (; at < ends[index]; ++at) {
        const double* later = &sums_[size_t{4} * sorted_[at + kAhead].end];
        for (size_t digit = from; digit <= until; digit += 2) __builtin_prefetch(later - 4 * digit);
        const Occurrence own = sorted_[at];
        const size_t place = (own.word & (run - 1)) | size_t(own.word >> high_shift)
                                                          << (high_shift - closing);
        for (size_t digit = from; digit < until; ++digit) {
          const size_t shift = 2 * digit - closing, letter = place >> shift & 3;
          const Entry* first = entries + (place ^ letter << shift);
          const Entry four[4] = {first[0], first[1 << shift], first[2 << shift], first[3 << shift]};
          add(four, letter, own.weight, &sums_[4 * (own.end - digit)]);
        }
      }
    }
  }

  static constexpr size_t kAhead = 8;
  size_t origin_ = 0, count_ = 0;
  Buffer<Occurrence> words_, sorted_;
  Buffer<double> sums_;
};

}  // namespace genoml
