#include "svm/sources.h"

#include <algorithm>

namespace genoml {
namespace {

template <class Real>
KernelSource source_in(const VectorKernel& kernel, const Vectors& vectors,
                       const std::vector<double>& origin, double entry_cost) {
  return {vectors.count, entry_cost, [=](const std::vector<uint32_t>& items) -> FillRows {
            const std::shared_ptr<VectorColumns<Real>> columns =
                VectorColumns<Real>::make(kernel, vectors, items, origin);
            return [=](const std::vector<uint32_t>& rows, float* const* out,
                       const Parallel& parallel) {
              columns->evaluate(vectors, rows, false, parallel,
                                [&](size_t row, size_t first, const Real* values, size_t count) {
                                  std::copy_n(values, count, out[row] + first);
                                });
            };
          }};
}

}  // namespace

KernelSource matrix_source(const double* matrix, size_t size) {
  return {size, 1, [=](const std::vector<uint32_t>& columns) -> FillRows {
            return [=](const std::vector<uint32_t>& rows, float* const* out,
                       const Parallel& parallel) {
              const size_t grain = 1 + (1 << 18) / (columns.size() + 1);
              parallel.run_ranges(rows.size(), grain, [&](size_t begin, size_t end, size_t) {
                for (size_t row = begin; row < end; ++row) {
                  const double* values = matrix + rows[row] * size;
                  for (size_t at = 0; at < columns.size(); ++at) out[row][at] = values[columns[at]];
                }
              });
            };
          }};
}

KernelSource vector_source(const VectorKernel& kernel, const Vectors& vectors) {
  const std::vector<double> origin = origin_for(kernel, vectors);
  if (floats_suffice(kernel, vectors, origin)) {
    return source_in<float>(kernel, vectors, origin, 1 + 0.025 * vectors.width);
  }
  // Sparse vectors share few features, but building their index costs as much as many entries.
  const double sparse_cost = 10;
  return source_in<double>(kernel, vectors, origin,
                           vectors.is_sparse() ? sparse_cost : 1.5 + 0.05 * vectors.width);
}

}  // namespace genoml
