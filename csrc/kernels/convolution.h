// Products with the matrix of a word kernel on DNA, without the matrix.
//
// Two words' worth depends only on their exclusive or, so over all 4^l words the kernel is a
// convolution, which the Walsh-Hadamard transform makes diagonal. A product adds each sequence's
// coefficient at its words, transforms, multiplies by eigenvalues, transforms again, and sums over
// each sequence's words.
//
// The table is cut into rows that fit a core's cache, and words are sorted by row. Adding and
// summing happen while a row is there for its own transform, so a product is three passes.
#pragma once

#include <functional>
#include <vector>

#include "common/buffer.h"
#include "kernels/walsh_kernels.h"
#include "kernels/word_kernel.h"

namespace genoml {

constexpr size_t kLongestTabledWord = 12;

inline bool has_table(const WordKernel& kernel) {
  return kernel.letter_bits == 2 && kernel.length <= kLongestTabledWord;
}

inline size_t table_size(const WordKernel& kernel) { return size_t{1} << 2 * kernel.length; }

// Rough nanoseconds for one product.
double convolution_cost(const WordKernel& kernel, const Text& text);

class Convolution {
 public:
  Convolution(const WordKernel& kernel, const Text& text, const Parallel& parallel);

  size_t size() const { return scales_.size(); }

  // Sets `products[i]` to the sum of `coefficients[j]` K(i, j), transforming in `Real`.
  template <class Real>
  void multiply(const double* coefficients, double* products, const Parallel& parallel);

  // For every word and each list of worths by distance: the sum, over the sequences' words, of
  // their worth times their sequence's coefficient and scale. A word's sums lie side by side.
  template <class Real>
  void tabulate(const double* coefficients, const std::vector<std::vector<double>>& worths,
                Real* table, const Parallel& parallel);

 private:
  // The words of some sequences on one strand, sorted by row.
  struct Batch {
    size_t first_sequence;
    std::vector<size_t> row_begins;  // in `words_`
  };

  void sort_words(const Text& text, const Parallel& parallel);

  // Calls `visit(sequence, column, weight)` for the row's words on the first `strands` strands.
  template <class Visit>
  void for_each_word(size_t row, size_t strands, Visit visit) const;

  template <class Real>
  const WalshLoops<Real>& loops() const;
  template <class Real>
  void spread(const double* coefficients, Real* rows, size_t stride,
              const Parallel& parallel) const;
  template <class Real>
  void filter(const Real* from, Real* to, size_t stride, const std::vector<double>& worths,
              const Parallel& parallel) const;

  const WordKernel& kernel_;
  const WalshKernels& simd_;
  const std::vector<double> scales_;
  const size_t column_bits_, columns_, rows_, stride_;
  std::vector<Batch> batches_[2];
  Buffer<uint32_t> words_;  // a sequence within its batch, and below it a column
  Buffer<uint8_t> weights_;
  Buffer<char> work_;
  std::vector<double> partial_sums_;
};

}  // namespace genoml
