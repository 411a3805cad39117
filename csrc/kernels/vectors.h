// Linear, polynomial, RBF and sigmoid kernels on dense or sparse vectors.
//
// Many rows are computed at once, as a matrix product if the vectors are dense and through an
// inverted index if they are sparse.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "common/parallel.h"
#include "kernels/vector_kernels.h"

namespace genoml {

// Row by row, or if `begins` is set, as compressed sparse rows without repeated features.
struct Vectors {
  size_t count;
  size_t width;
  const double* values;
  const int64_t* begins = nullptr;
  const int64_t* features = nullptr;

  bool is_sparse() const { return begins != nullptr; }
};

// An RBF kernel is the same from any origin, and loses fewest digits from the mean. For other
// kernels, and sparse vectors, this is empty.
std::vector<double> origin_for(const VectorKernel& kernel, const Vectors& vectors);

// Whether single precision leaves the kernel's values right to about six digits.
bool floats_suffice(const VectorKernel& kernel, const Vectors& vectors,
                    const std::vector<double>& origin);

// Some vectors, laid out to be the columns of a kernel matrix.
template <class Real>
class VectorColumns {
 public:
  // Takes `count` values of row `rows[row]`, from column `first` on.
  using Consume = std::function<void(size_t row, size_t first, const Real* values, size_t count)>;

  static std::unique_ptr<VectorColumns> make(const VectorKernel& kernel, const Vectors& vectors,
                                             const std::vector<uint32_t>& items,
                                             const std::vector<double>& origin);
  virtual ~VectorColumns() = default;

  // With `rows_in_order`, one thread gets all of a row, from left to right.
  virtual void evaluate(const Vectors& x, const std::vector<uint32_t>& rows, bool rows_in_order,
                        const Parallel& parallel, const Consume& consume) const = 0;
};

// Weighted sums of a kernel over fixed vectors.
class VectorSums {
 public:
  VectorSums(const VectorKernel& kernel, const Vectors& support);

  size_t size() const { return count_; }

  // `coefficients` is outputs x support, and `sums` is x's vectors x outputs.
  void evaluate(const Vectors& x, const double* coefficients, size_t outputs, double* sums,
                const Parallel& parallel) const;

 private:
  size_t count_, width_;
  bool is_sparse_;
  std::unique_ptr<VectorColumns<double>> columns_;
};

std::vector<uint32_t> indices_below(size_t count);

}  // namespace genoml
