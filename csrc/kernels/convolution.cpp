#include "kernels/convolution.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "kernels/word_list.h"
#include "kernels/words.h"

namespace genoml {
namespace {

// Sums are formed in this many parts, whatever the number of threads.
constexpr size_t kParts = 16;
constexpr size_t kMostColumnBits = 14;
constexpr size_t kMostBatchSequences = size_t{1} << (32 - kMostColumnBits);

size_t column_bits_for(const WordKernel& kernel) {
  if (!has_table(kernel)) throw std::invalid_argument("the words are too many for a table");
  return std::min(2 * (std::max<size_t>(kernel.length, 7) - 4), kMostColumnBits);
}

uint8_t nonzero_digits(size_t index) {
  return __builtin_popcountll((index | index >> 1) & 0x5555555555555555);
}

// By the number of nonzero digits in the index: sums of Krawtchouk polynomials, over the table's
// size.
std::vector<double> eigenvalues(const std::vector<double>& worths, size_t length, size_t size) {
  std::vector<double> values(length + 1);
  for (size_t level = 0; level <= length; ++level) {
    for (size_t distance = 0; distance < worths.size(); ++distance) {
      double polynomial = 0;
      for (size_t shared = 0; shared <= distance; ++shared) {
        polynomial += (shared % 2 ? -1 : 1) * std::pow(3, distance - shared) *
                      binomial(level, shared) * binomial(length - level, distance - shared);
      }
      values[level] += worths[distance] * polynomial / size;
    }
  }
  return values;
}

}  // namespace

double convolution_cost(const WordKernel& kernel, const Text& text) {
  // Short words repeat within a sequence, and each addition to a sum waits for the last.
  const double per_word = kernel.length < 7 ? 3 : 1;
  return 2e4 + 2.5 * table_size(kernel) + per_word * (kernel.strands() + 1) * text.length();
}

Convolution::Convolution(const WordKernel& kernel, const Text& text, const Parallel& parallel)
    : kernel_(kernel),
      simd_(walsh_kernels_for(chosen_instruction_set())),
      scales_(kernel.scales(text, parallel)),
      column_bits_(column_bits_for(kernel)),
      columns_(size_t{1} << column_bits_),
      rows_(divide_up(table_size(kernel), columns_)),
      stride_(columns_ + 96) {  // so that a column does not fall into one set of the cache
  sort_words(text, parallel);
}

void Convolution::sort_words(const Text& text, const Parallel& parallel) {
  const size_t count = text.sequence_count();
  const size_t grain = std::min(sequences_per_task(text, 1 << 18), kMostBatchSequences);
  words_.reserve(kernel_.strands() * text.length());
  if (kernel_.is_weighted()) weights_.reserve(kernel_.strands() * text.length());
  for (std::vector<Batch>& batches : batches_) batches.resize(divide_up(count, grain));
  std::vector<WordList> lists(parallel.workers(divide_up(count, grain)));
  parallel.run_ranges(count, grain, [&](size_t begin, size_t end, size_t worker) {
    WordList& list = lists[worker];
    list.begins = {0};
    list.words.clear();
    list.add(kernel_, text, begin, end, true);
    for (size_t strand = 0; strand < kernel_.strands(); ++strand) {
      const size_t length = kernel_.length, shift = column_bits_, column_mask = columns_ - 1;
      if (strand == 1) {
        for (uint64_t& word : list.words) word = reverse_complement(word, length);
      }
      std::vector<size_t> next(rows_ + 1);
      next[0] = strand * text.length() + text.begin(begin);
      for (uint64_t word : list.words) ++next[(word >> shift) + 1];
      std::partial_sum(next.begin(), next.end(), next.begin());
      batches_[strand][begin / grain] = {begin, next};
      uint32_t* words = words_.data();
      uint8_t* weights = weights_.data();
      for (size_t sequence = 0; sequence < end - begin; ++sequence) {
        const size_t until = list.begins[sequence + 1];
        for (size_t at = list.begins[sequence]; at < until; ++at) {
          const uint64_t word = list.words[at];
          const size_t place = next[word >> shift]++;
          words[place] = sequence << kMostColumnBits | (word & column_mask);
          if (weights) weights[place] = list.weights[at];
        }
      }
    }
  });
}

template <class Visit>
void Convolution::for_each_word(size_t row, size_t strands, Visit visit) const {
  constexpr uint32_t kColumnMask = (1 << kMostColumnBits) - 1;
  const uint32_t* words = words_.data();
  const uint8_t* weights = weights_.data();
  for (size_t strand = 0; strand < strands; ++strand) {
    for (const Batch& batch : batches_[strand]) {
      const size_t first = batch.first_sequence;
      const size_t begin = batch.row_begins[row], end = batch.row_begins[row + 1];
      if (&batch != &batches_[strand].back()) {
        const uint32_t* later = words + (&batch + 1)->row_begins[row];
        for (size_t line = 0; line < 8; ++line) __builtin_prefetch(later + 16 * line);
      }
      if (weights) {
        for (size_t at = begin; at < end; ++at) {
          visit(first + (words[at] >> kMostColumnBits), words[at] & kColumnMask, weights[at]);
        }
        continue;
      }
#pragma GCC unroll 4
      for (size_t at = begin; at < end; ++at) {
        visit(first + (words[at] >> kMostColumnBits), words[at] & kColumnMask, 1);
      }
    }
  }
}

template <class Real>
const WalshLoops<Real>& Convolution::loops() const {
  if constexpr (std::is_same_v<Real, float>) {
    return simd_.floats;
  } else {
    return simd_.doubles;
  }
}

template <class Real>
void Convolution::spread(const double* coefficients, Real* rows, size_t stride,
                         const Parallel& parallel) const {
  std::vector<Real> scaled(scales_.size());
  for (size_t at = 0; at < scaled.size(); ++at) scaled[at] = coefficients[at] * scales_[at];
  parallel.run(rows_, [&](size_t row, size_t) {
    Real* values = rows + row * stride;
    std::fill_n(values, columns_, 0);
    for_each_word(row, kernel_.strands(),
                  [=, from = scaled.data()](size_t sequence, size_t column, Real weight) {
                    values[column] += from[sequence] * weight;
                  });
    loops<Real>().transform(values, columns_);
  });
}

template <class Real>
void Convolution::filter(const Real* from, Real* to, size_t stride,
                         const std::vector<double>& worths, const Parallel& parallel) const {
  constexpr size_t kChunk = kWalshChunkBytes / sizeof(Real);
  const std::vector<double> by_level = eigenvalues(worths, kernel_.length, rows_ * columns_);
  std::vector<uint8_t> row_levels(rows_);
  for (size_t row = 0; row < rows_; ++row) row_levels[row] = nonzero_digits(row);
  // Words of under three letters are padded with digits that the eigenvalues ignore.
  const size_t real_digits = table_size(kernel_) - 1;
  parallel.run_ranges(columns_, 16 * kChunk, [&](size_t begin, size_t end, size_t) {
    for (size_t column = begin; column < end; column += kChunk) {
      Real factors[kLongestTabledWord][kChunk];
      for (size_t at = 0; at < kChunk; ++at) {
        const size_t own = nonzero_digits((column + at) & real_digits);
        for (size_t level = 0; level <= row_levels.back(); ++level) {
          factors[level][at] = by_level[level + own];
        }
      }
      loops<Real>().filter_columns(from + column, to + column, rows_, stride, row_levels.data(),
                                   factors[0]);
    }
  });
}

template <class Real>
void Convolution::multiply(const double* coefficients, double* products, const Parallel& parallel) {
  Real* rows = reinterpret_cast<Real*>(work_.reserve(rows_ * stride_ * sizeof(Real)));
  spread(coefficients, rows, stride_, parallel);
  filter(rows, rows, stride_, kernel_.worths, parallel);

  const size_t count = scales_.size(), parts = std::min(kParts, rows_);
  partial_sums_.resize(parts * count);
  parallel.run(parts, [&](size_t part, size_t) {
    double* sums = partial_sums_.data() + part * count;
    std::fill_n(sums, count, 0);
    for (size_t row = part * rows_ / parts; row < (part + 1) * rows_ / parts; ++row) {
      Real* values = rows + row * stride_;
      loops<Real>().transform(values, columns_);
      for_each_word(row, 1, [=](size_t sequence, size_t column, Real weight) {
        sums[sequence] += values[column] * weight;
      });
    }
  });
  std::fill_n(products, count, 0);
  for (size_t part = 0; part < parts; ++part) {
    for (size_t at = 0; at < count; ++at) products[at] += partial_sums_[part * count + at];
  }
  for (size_t at = 0; at < count; ++at) products[at] *= scales_[at];
}

template <class Real>
void Convolution::tabulate(const double* coefficients,
                           const std::vector<std::vector<double>>& worths, Real* table,
                           const Parallel& parallel) {
  // New pages cost as much as the transforms, so the work is done inside the table.
  const size_t count = worths.size(), stride = count * columns_;
  const size_t words_in_row = std::min(columns_, table_size(kernel_));
  Buffer<Real> padded;
  Real* rows = words_in_row < columns_ ? padded.reserve(stride) : table;
  spread(coefficients, rows, stride, parallel);
  for (size_t index = count; index-- > 0;) {
    filter(rows, rows + index * columns_, stride, worths[index], parallel);
  }
  std::vector<Buffer<Real>> copies(parallel.workers(rows_));
  parallel.run(rows_, [&](size_t row, size_t worker) {
    Real* values = copies[worker].reserve(stride);
    for (size_t index = 0; index < count; ++index) {
      std::copy_n(rows + row * stride + index * columns_, columns_, values + index * columns_);
      loops<Real>().transform(values + index * columns_, columns_);
    }
    Real* own = table + row * stride;
    for (size_t at = 0; at < words_in_row; ++at) {
      for (size_t index = 0; index < count; ++index) *own++ = values[index * columns_ + at];
    }
  });
}

template void Convolution::multiply<float>(const double*, double*, const Parallel&);
template void Convolution::multiply<double>(const double*, double*, const Parallel&);
template void Convolution::tabulate(const double*, const std::vector<std::vector<double>>&, float*,
                                    const Parallel&);
template void Convolution::tabulate(const double*, const std::vector<std::vector<double>>&, double*,
                                    const Parallel&);

}  // namespace genoml
