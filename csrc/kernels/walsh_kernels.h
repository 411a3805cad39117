// The vector loops of the Walsh-Hadamard transform. They only add, subtract and scale, in one
// order, so every instruction set gives the same bits.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/cpu.h"

namespace genoml {

constexpr size_t kWalshChunkBytes = 128;
constexpr size_t kMostWalshRows = 1024;

template <class Real>
struct WalshLoops {
  // Transforms `size` aligned values in place: a power of 4, and at least 64.
  void (*transform)(Real* values, size_t size);

  // For a chunk of `kWalshChunkBytes` in each of `rows` rows (a power of 4): transforms down the
  // columns, multiplies row r by the chunk `factors[levels[r]]`, and transforms again.
  void (*filter_columns)(const Real* from, Real* to, size_t rows, size_t stride,
                         const uint8_t* levels, const Real* factors);
};

struct WalshKernels {
  WalshLoops<float> floats;
  WalshLoops<double> doubles;
};

GENOML_DECLARE_KERNELS(WalshKernels, walsh_kernels)

}  // namespace genoml
