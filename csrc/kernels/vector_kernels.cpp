#include "kernels/vector_kernels.h"

#include "common/simd_math.h"

namespace genoml::GENOML_TARGET {
namespace {

template <class Real>
constexpr size_t kWidth = kLanes / sizeof(Real);

// Twelve sums stay in registers, and each feature is added in order, so an entry does not depend
// on its place in a tile.
template <class Real>
void inner_products(const Real* rows, const Real* panels, size_t width, size_t columns,
                    Real* products, size_t stride) {
  using Lanes = Vector<Real>;
  for (size_t column = 0; column < columns; column += 2 * kWidth<Real>) {
    const Real* panel = panels + column * width;
    Lanes left[kTileRows] = {}, right[kTileRows] = {};
#pragma GCC unroll 2
    for (size_t feature = 0; feature < width; ++feature, panel += 2 * kWidth<Real>) {
      const Lanes first = load<Lanes>(panel), second = load<Lanes>(panel + kWidth<Real>);
#pragma GCC unroll 6
      for (size_t row = 0; row < kTileRows; ++row) {
        const Lanes value = broadcast(rows[feature * kTileRows + row]);
        left[row] = multiply_add(value, first, left[row]);
        right[row] = multiply_add(value, second, right[row]);
      }
    }
#pragma GCC unroll 6
    for (size_t row = 0; row < kTileRows; ++row) {
      store(products + row * stride + column, left[row]);
      store(products + row * stride + column + kWidth<Real>, right[row]);
    }
  }
}

template <class Real>
void apply(const VectorKernel& kernel, Real row_norm, const Real* column_norms, size_t columns,
           Real* values) {
  using Lanes = Vector<Real>;
  const Real gamma = kernel.gamma, coef0 = kernel.coef0;
  const auto for_each = [&](auto function) {
    for (size_t at = 0; at < columns; at += 2 * kWidth<Real>) {
      const size_t next = at + kWidth<Real>;
      const Lanes first = function(load<Lanes>(values + at), at);
      store(values + next, function(load<Lanes>(values + next), next));
      store(values + at, first);
    }
  };
  if (kernel.function == VectorFunction::rbf) {
    for_each([&](Lanes product, size_t at) {
      const Lanes distance = (row_norm + load<Lanes>(column_norms + at)) - (product + product);
      return exp_of_negative<Real>(-gamma * maximum(distance, Lanes{}));
    });
  } else if (kernel.function == VectorFunction::polynomial) {
    for_each([&](Lanes product, size_t) {
      Lanes result = broadcast<Real>(1), square = gamma * product + coef0;
      for (unsigned left = kernel.degree; left > 0; left /= 2, square *= square) {
        if (left % 2) result *= square;
      }
      return result;
    });
  } else if (kernel.function == VectorFunction::sigmoid) {
    for_each([&](Lanes product, size_t) {
      const Lanes x = gamma * product + coef0;
      const Lanes decay = exp_of_negative<Real>(-2 * maximum(x, -x));
      const Lanes magnitude = (1 - decay) / (1 + decay);
      return x < 0 ? -magnitude : magnitude;
    });
  }
}

double dot(const double* a, const double* b, size_t count) {
  Doubles sums[4] = {};
  size_t at = 0;
  for (; at + 4 * kDoubleLanes <= count; at += 4 * kDoubleLanes) {
    for (size_t part = 0; part < 4; ++part) {
      const size_t own = at + part * kDoubleLanes;
      sums[part] = multiply_add(load<Doubles>(a + own), load<Doubles>(b + own), sums[part]);
    }
  }
  const Doubles lanes = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  double sum = 0;
  for (size_t lane = 0; lane < kDoubleLanes; ++lane) sum += lanes[lane];
  for (; at < count; ++at) sum += a[at] * b[at];
  return sum;
}

template <class Real>
constexpr VectorLoops<Real> kLoops = {2 * kWidth<Real>, inner_products<Real>, apply<Real>};

}  // namespace

const VectorKernels vector_kernels = {kLoops<float>, kLoops<double>, dot};

}  // namespace genoml::GENOML_TARGET
