#include "kernels/masks.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "common/buffer.h"
#include "kernels/word_list.h"

namespace genoml {
namespace {

constexpr double kMostMasks = 1e5;
constexpr size_t kAhead = 16;
constexpr size_t kCopied = 32;

struct Mask {
  uint64_t hidden;  // bit i hides the i-th letter from the end
  double weight;
};

// The weight of each mask that hides 0, 1, ... letters.
std::vector<double> level_weights(const WordKernel& kernel) {
  std::vector<double> weights = kernel.worths;
  for (size_t level = weights.size(); level-- > 0;) {
    for (size_t higher = level + 1; higher < weights.size(); ++higher) {
      weights[level] -= weights[higher] * binomial(kernel.length - level, higher - level);
    }
  }
  return weights;
}

std::vector<Mask> masks_of(const WordKernel& kernel) {
  const std::vector<double> weights = level_weights(kernel);
  std::vector<Mask> masks;
  for (size_t level = 0; level < weights.size(); ++level) {
    if (weights[level] == 0) continue;
    std::vector<uint64_t> is_hidden(kernel.length);
    std::fill_n(is_hidden.rbegin(), level, 1);
    do {
      uint64_t hidden = 0, mirrored = 0;
      for (size_t at = 0; at < kernel.length; ++at) {
        hidden |= is_hidden[at] << at;
        mirrored = mirrored << 1 | is_hidden[at];
      }
      if (!kernel.settings.both_strands || hidden < mirrored) {
        masks.push_back({hidden, weights[level]});
      } else if (hidden == mirrored) {
        masks.push_back({hidden, weights[level] / 2});
      }
    } while (std::next_permutation(is_hidden.begin(), is_hidden.end()));
  }
  return masks;
}

// Numbers the words, alike if they agree under a mask.
class Keys {
 public:
  void assign(const WordKernel& kernel, uint64_t hidden, const std::vector<uint64_t>& words) {
    keys_.reserve(words.size() + kAhead);
    std::fill_n(keys_.data() + words.size(), kAhead, 0);
    const size_t bits = kernel.letter_bits * (kernel.length - __builtin_popcountll(hidden));
    if (bits < 31 && (size_t{1} << bits) <= 2 * words.size()) {
      count = size_t{1} << bits;
      close_up(kernel, hidden, words);
    } else {
      count = std::max<size_t>(1, words.size());
      hash(kernel, hidden, words);
    }
  }

  // May be read `kAhead` past the end.
  uint32_t operator[](size_t word) const { return keys_[word]; }

  size_t count = 0;

 private:
  // The key is the visible letters, moved together.
  void close_up(const WordKernel& kernel, uint64_t hidden, const std::vector<uint64_t>& words) {
    constexpr size_t kBlock = 1024;
    const size_t bits = kernel.letter_bits;
    for (size_t begin = 0; begin < words.size(); begin += kBlock) {
      const size_t size = std::min(kBlock, words.size() - begin);
      uint64_t block[kBlock];
      std::copy_n(&words[begin], size, block);
      for (size_t letter = kernel.length; letter-- > 0;) {
        if (!(hidden >> letter & 1)) continue;
        const uint64_t below = (uint64_t{1} << letter * bits) - 1;
        for (size_t at = 0; at < size; ++at) {
          block[at] = (block[at] & below) | (block[at] >> bits & ~below);
        }
      }
      std::copy_n(block, size, &keys_[begin]);
    }
  }

  // The key is the index of the first word that looks the same.
  void hash(const WordKernel& kernel, uint64_t hidden, const std::vector<uint64_t>& words) {
    constexpr uint32_t kEmpty = UINT32_MAX;
    uint64_t visible = ~uint64_t{0};
    for (size_t letter = 0; letter < kernel.length; ++letter) {
      const uint64_t letter_bits = (uint64_t{1} << kernel.letter_bits) - 1;
      if (hidden >> letter & 1) visible ^= letter_bits << letter * kernel.letter_bits;
    }
    const int bits = 65 - __builtin_clzll(words.size() + 1);
    const auto slot_of = [&](size_t at) {
      return (words[at] & visible) * 0x9E3779B97F4A7C15 >> (64 - bits);
    };
    firsts_.assign(size_t{1} << bits, kEmpty);
    for (size_t at = 0; at < words.size(); ++at) {
      if (at + kAhead < words.size()) __builtin_prefetch(&firsts_[slot_of(at + kAhead)]);
      size_t slot = slot_of(at);
      while (firsts_[slot] != kEmpty && ((words[firsts_[slot]] ^ words[at]) & visible) != 0) {
        slot = (slot + 1) & (firsts_.size() - 1);
      }
      if (firsts_[slot] == kEmpty) firsts_[slot] = at;
      keys_[at] = firsts_[slot];
    }
  }

  Buffer<uint32_t> keys_;
  std::vector<uint32_t> firsts_;
};

// A column, and in the low byte a count. Larger counts take several entries.
using Entry = uint32_t;
constexpr size_t kMostColumns = 1 << 24;

struct RowScratch {
  std::vector<Entry> joined;
  std::vector<uint32_t> counts;  // all 0 between rows
};

// Under one mask: for each key, the columns that have it, and for each row, the lists to add up.
class Collisions {
 public:
  // The list holds the columns' sequences, and then the rows' unless they are the same.
  void build(const WordKernel& kernel, Mask mask, const WordList& list, const Gram& gram) {
    weight_ = mask.weight;
    keys_.assign(kernel, mask.hidden, list.words);
    buckets_.assign(keys_.count, {});
    const size_t column_words = list.begins[gram.columns];
    for (size_t at = 0; at < column_words; ++at) {
      __builtin_prefetch(&buckets_[keys_[at + kAhead]]);
      ++buckets_[keys_[at]].end;
    }
    uint32_t filled = 0;
    for (Bucket& bucket : buckets_) {
      bucket.begin = filled;
      filled += bucket.end;
      bucket.end = bucket.begin;
    }

    const size_t first_row = list.sequence_count() - gram.rows;
    entries_.reserve(column_words + kCopied);
    features_.reserve(list.words.size() + kAhead);
    row_begins_.clear();
    size_t size = 0;
    for (size_t sequence = 0; sequence < list.sequence_count(); ++sequence) {
      const size_t begin = size;
      size = merge_words(list, sequence, size);
      if (sequence >= first_row) row_begins_.push_back(begin);
      for (size_t at = begin; at < size; ++at) {
        Feature& feature = features_[at];
        Bucket& bucket = buckets_[feature.key];
        // Lists grow as rows are noted, so a row of a symmetric matrix sees only the lower
        // triangle.
        for (uint32_t left = sequence < gram.columns ? feature.count : 0; left > 0;) {
          const uint32_t part = std::min<uint32_t>(left, 255);
          entries_[bucket.end++] = sequence << 8 | part;
          left -= part;
        }
        feature.begin = bucket.begin;
        feature.end = bucket.end;
      }
    }
    row_begins_.push_back(size);
    std::fill_n(features_.data() + size, kAhead, Feature{});
  }

  void add_row(size_t row, size_t columns, RowScratch& scratch, double* sums) const {
    // Most features occur once. Their lists are short and of any length, so they are first joined,
    // by copies of a fixed size, and then counted in one loop that does not branch.
    const Entry* entries = entries_.data();
    Entry* joined = scratch.joined.data();
    uint32_t* counts = scratch.counts.data();
    size_t size = 0;
    const auto count = [&](const Entry* from, size_t length) {
#pragma GCC unroll 4
      for (size_t at = 0; at < length; ++at) counts[from[at] >> 8] += from[at] & 255;
    };
    for (size_t at = row_begins_[row]; at < row_begins_[row + 1]; ++at) {
      const Feature feature = features_[at];
      const Entry* later = entries + features_[at + kAhead].begin;
      for (size_t offset : {size_t{0}, kCopied / 2, kCopied - 1})
        __builtin_prefetch(later + offset);
      const size_t length = feature.end - feature.begin;
      if (feature.count > 1) {
        const double weight = weight_ * feature.count;
        for (const Entry* entry = entries + feature.begin; entry < entries + feature.end; ++entry) {
          sums[*entry >> 8] += weight * (*entry & 255);
        }
      } else if (length > kCopied) {
        count(entries + feature.begin, length);
      } else {
        std::memcpy(joined + size, entries + feature.begin, kCopied * sizeof(Entry));
        if ((size += length) + kCopied > scratch.joined.size())
          count(joined, std::exchange(size, 0));
      }
    }
    count(joined, size);
    for (size_t at = 0; at < columns; ++at)
      sums[at] += weight_ * int32_t(std::exchange(counts[at], 0));
  }

 private:
  struct Bucket {
    uint32_t begin = 0, end = 0;
    uint32_t latest = 0;  // one past the last feature with this key
  };
  struct Feature {
    union {
      uint32_t key, begin;
    };
    uint32_t end, count;
  };

  // One feature for each distinct key, since repeats would otherwise cost their square.
  size_t merge_words(const WordList& list, size_t sequence, size_t size) {
    const size_t begin = size;
    for (size_t at = list.begins[sequence]; at < list.begins[sequence + 1]; ++at) {
      __builtin_prefetch(&buckets_[keys_[at + kAhead]]);
      Bucket& bucket = buckets_[keys_[at]];
      if (bucket.latest > begin) {
        features_[bucket.latest - 1].count += list.weights[at];
      } else {
        __builtin_prefetch(&entries_[bucket.end], 1);
        features_[size] = {{keys_[at]}, 0, list.weights[at]};
        bucket.latest = ++size;
      }
    }
    return size;
  }

  double weight_ = 0;
  Keys keys_;
  std::vector<Bucket> buckets_;
  Buffer<Entry> entries_;
  Buffer<Feature> features_;
  std::vector<size_t> row_begins_;
};

// Masks whose scratch memory is held at once. Results do not depend on it.
size_t masks_at_once(size_t wanted, const WordList& list) {
  constexpr size_t kMostWords = 1 << 24;
  return std::max<size_t>(1, std::min(wanted, kMostWords / (list.words.size() + 1)));
}

// The first `folded` sequences of the list, times their coefficients, against each from `first` on.
std::vector<double> fold_and_score(const WordKernel& kernel, const WordList& list, size_t folded,
                                   const double* coefficients, size_t first,
                                   const Parallel& parallel) {
  struct Scratch {
    Keys keys;
    std::vector<double> table, scores;
  };
  const std::vector<Mask> masks = masks_of(kernel);
  std::vector<Scratch> scratches(masks_at_once(parallel.threads, list));
  std::vector<double> scores(list.sequence_count() - first);
  for (size_t begin = 0; begin < masks.size(); begin += scratches.size()) {
    const size_t count = std::min(scratches.size(), masks.size() - begin);
    parallel.run(count, [&](size_t index, size_t) {
      auto& [keys, table, own] = scratches[index];
      keys.assign(kernel, masks[begin + index].hidden, list.words);
      table.assign(keys.count, 0);
      own.assign(scores.size(), 0);
      for (size_t sequence = 0; sequence < list.sequence_count(); ++sequence) {
        const size_t from = list.begins[sequence], until = list.begins[sequence + 1];
        for (size_t at = from; sequence < folded && at < until; ++at) {
          __builtin_prefetch(&table[keys[at + kAhead]]);
          table[keys[at]] += coefficients[sequence] * list.weights[at];
        }
        if (sequence < first) continue;
        double sum = 0;
        for (size_t at = from; at < until; ++at) sum += table[keys[at]] * list.weights[at];
        own[sequence - first] = sum;
      }
    });
    for (size_t index = 0; index < count; ++index) {
      for (size_t at = 0; at < scores.size(); ++at) {
        scores[at] += masks[begin + index].weight * scratches[index].scores[at];
      }
    }
  }
  return scores;
}

}  // namespace

double mask_cost_per_letter(const WordKernel& kernel) {
  const std::vector<double> weights = level_weights(kernel);
  double masks = 0;
  for (size_t level = 0; level < weights.size(); ++level) {
    if (weights[level] != 0) masks += binomial(kernel.length, level);
  }
  return masks > kMostMasks ? std::numeric_limits<double>::infinity() : 6 * masks;
}

double mask_gram_cost(const WordKernel& kernel, const Text& x, const Text& y) {
  constexpr double kUnevenness = 1.5;
  if (y.sequence_count() > kMostColumns) return std::numeric_limits<double>::infinity();
  const bool symmetric = &x == &y;
  const std::vector<double> weights = level_weights(kernel);
  double per_cell = 0;
  for (size_t level = 0; level < weights.size(); ++level) {
    if (weights[level] == 0) continue;
    const double keys = std::pow(kernel.settings.encoding.size, kernel.length - level);
    const auto distinct = [&](const Text& text) {
      return std::min(keys, kernel.strands() * mean_length(text));
    };
    const double collisions = kUnevenness * distinct(x) * distinct(y) / keys;
    per_cell += binomial(kernel.length, level) / kernel.strands() * (0.1 + 0.7 * collisions);
  }
  const double cells = double(x.sequence_count()) * y.sequence_count() / (symmetric ? 2 : 1);
  const double letters = x.length() + (symmetric ? 0 : y.length());
  return 3 * mask_cost_per_letter(kernel) * letters + per_cell * cells;
}

void fill_by_masks(const WordKernel& kernel, const Text& x, const Text& y, const Gram& gram,
                   const Parallel& parallel) {
  WordList list;
  list.add(kernel, y, 0, gram.columns);
  if (!gram.symmetric) list.add(kernel, x, 0, gram.rows);
  const std::vector<Mask> masks = masks_of(kernel);
  // A matrix far larger than the lists is passed over once for several masks.
  const size_t sharing_a_pass = std::min(8.0, gram.cells() / (list.words.size() + 1));
  std::vector<Collisions> group(masks_at_once(std::max(parallel.threads, sharing_a_pass), list));
  const size_t grain = sequences_per_task(x, 1 << 13);
  for (size_t first = 0; first < masks.size(); first += group.size()) {
    const size_t count = std::min(group.size(), masks.size() - first);
    parallel.run(count, [&](size_t index, size_t) {
      group[index].build(kernel, masks[first + index], list, gram);
    });
    parallel.run_ranges(gram.rows, grain, [&](size_t begin, size_t end, size_t) {
      RowScratch scratch{std::vector<Entry>(1024), std::vector<uint32_t>(gram.columns)};
      for (size_t row = begin; row < end; ++row) {
        double* sums = gram.values + row * gram.columns;
        const size_t columns = gram.symmetric ? row + 1 : gram.columns;
        if (first == 0) std::fill_n(sums, columns, 0);
        for (size_t at = 0; at < count; ++at) group[at].add_row(row, columns, scratch, sums);
      }
    });
  }
  gram.finish(parallel);
}

std::vector<double> product_by_masks(const WordKernel& kernel, const Text& x, const Text& y,
                                     const double* coefficients, const Parallel& parallel) {
  WordList list;
  list.add(kernel, y, 0, y.sequence_count());
  list.add(kernel, x, 0, x.sequence_count());
  return fold_and_score(kernel, list, y.sequence_count(), coefficients, y.sequence_count(),
                        parallel);
}

double self_similarity_by_masks(const WordKernel& kernel, const Text& text, size_t index,
                                const Parallel& parallel) {
  WordList list;
  list.add(kernel, text, index, index + 1);
  const double one = 1;
  return fold_and_score(kernel, list, 1, &one, 0, parallel)[0];
}

}  // namespace genoml
