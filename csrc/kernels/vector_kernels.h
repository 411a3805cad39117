// The vector loops of kernels on numbers.
#pragma once

#include <cstddef>

#include "common/cpu.h"

namespace genoml {

enum class VectorFunction { linear, polynomial, rbf, sigmoid };

struct VectorKernel {
  VectorFunction function;
  double gamma;
  double coef0;
  unsigned degree;
};

constexpr size_t kTileRows = 6;
constexpr size_t kWidestPanel = 32;

template <class Real>
struct VectorLoops {
  // Columns are stored in panels: feature by feature, the values of this many columns.
  size_t panel_columns;

  // Inner products of `kTileRows` rows with `columns` columns, in whole panels.
  void (*inner_products)(const Real* rows, const Real* panels, size_t width, size_t columns,
                         Real* products, size_t stride);

  // Turns inner products into the kernel's values, in whole panels. Norms are squared.
  void (*apply)(const VectorKernel& kernel, Real row_norm, const Real* column_norms, size_t columns,
                Real* values);
};

struct VectorKernels {
  VectorLoops<float> floats;
  VectorLoops<double> doubles;
  double (*dot)(const double* a, const double* b, size_t count);
};

GENOML_DECLARE_KERNELS(VectorKernels, vector_kernels)

}  // namespace genoml
