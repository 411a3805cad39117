// Where SMO gets a kernel's values. It keeps them in single precision, as LIBSVM does.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "common/parallel.h"
#include "kernels/vectors.h"

namespace genoml {

// Writes the kernel between each of `rows` and some fixed columns to `out[row]`.
using FillRows = std::function<void(const std::vector<uint32_t>& rows, float* const* out,
                                    const Parallel& parallel)>;

struct KernelSource {
  size_t size;
  double entry_cost;  // rough nanoseconds
  std::function<FillRows(const std::vector<uint32_t>& columns)> against;
};

// Both look into the caller's memory.
KernelSource matrix_source(const double* matrix, size_t size);
KernelSource vector_source(const VectorKernel& kernel, const Vectors& vectors);

}  // namespace genoml
