#include "kernels/walsh_kernels.h"

#include <utility>

#include "common/simd.h"

namespace genoml::GENOML_TARGET {
namespace {

// The stages that pair lanes of one vector.
template <class Real, size_t kStep, size_t... kLane>
inline Vector<Real> mix_lanes(Vector<Real> values, std::index_sequence<kLane...> lanes) {
  if constexpr (kStep == sizeof...(kLane)) {
    return values;
  } else {
    const Vector<Real> partners = __builtin_shufflevector(values, values, (kLane ^ kStep)...);
    const Vector<Real> signs = {Real(kLane & kStep ? -1 : 1)...};
    return mix_lanes<Real, 2 * kStep>(multiply_add(values, signs, partners), lanes);
  }
}

template <size_t kCount, class Lanes>
inline void butterflies(Lanes (&values)[kCount]) {
#pragma GCC unroll 8
  for (size_t step = 1; step < kCount; step *= 2) {
#pragma GCC unroll 8
    for (size_t at = 0; at < kCount; ++at) {
      if (at & step) continue;
      const Lanes sum = values[at] + values[at + step];
      values[at + step] = values[at] - values[at + step];
      values[at] = sum;
    }
  }
}

// The stages from `step` on that join `kRadix` vectors, with `read(index)` as their input.
template <size_t kRadix, class Lanes, class Read>
inline void pass(Lanes* vectors, size_t count, size_t step, Read read) {
  for (size_t group = 0; group < count; group += kRadix * step) {
    for (size_t first = group; first < group + step; ++first) {
      Lanes values[kRadix];
#pragma GCC unroll 8
      for (size_t at = 0; at < kRadix; ++at) values[at] = read(first + at * step);
      butterflies(values);
#pragma GCC unroll 8
      for (size_t at = 0; at < kRadix; ++at) vectors[first + at * step] = values[at];
    }
  }
}

// All stages from `step` on. Only the first pass reads through `read`.
template <class Lanes, class Read>
inline void stages(Lanes* vectors, size_t count, size_t step, Read read) {
  const auto widest = [&](auto from) {
    const size_t left = count / step, radix = left == 16 ? 4 : left < 8 ? left : 8;
    if (radix == 8) pass<8>(vectors, count, step, from);
    if (radix == 4) pass<4>(vectors, count, step, from);
    if (radix == 2) pass<2>(vectors, count, step, from);
    if (radix == 1) pass<1>(vectors, count, step, from);
    step *= radix;
  };
  widest(read);
  while (step < count) widest([&](size_t at) { return vectors[at]; });
}

template <class Real>
void transform(Real* values, size_t size) {
  constexpr size_t kWidth = kLanes / sizeof(Real), kInFirstCache = 16384 / kLanes;
  auto* vectors = reinterpret_cast<Vector<Real>*>(values);
  const size_t count = size / kWidth, part = minimum(count, kInFirstCache);
  for (Vector<Real>* begin = vectors; begin < vectors + count; begin += part) {
    stages(begin, part, 1, [&](size_t at) {
      return mix_lanes<Real, 1>(begin[at], std::make_index_sequence<kWidth>());
    });
  }
  if (part < count) stages(vectors, count, part, [&](size_t at) { return vectors[at]; });
}

template <class Real>
void filter_columns(const Real* from, Real* to, size_t rows, size_t stride, const uint8_t* levels,
                    const Real* factors) {
  using Lanes = Vector<Real>;
  constexpr size_t kParts = kWalshChunkBytes / kLanes, kWidth = kLanes / sizeof(Real);
  Lanes chunk[kMostWalshRows * kParts];
  stages(chunk, rows * kParts, kParts, [&](size_t at) {
    const Real* place = from + at / kParts * stride + at % kParts * kWidth;
    // There are more rows than the processor follows by itself.
    __builtin_prefetch(place + kParts * kWidth, 0, 2);
    return load<Lanes>(place);
  });
  stages(chunk, rows * kParts, kParts, [&](size_t at) {
    return chunk[at] * load<Lanes>(factors + (levels[at / kParts] * kParts + at % kParts) * kWidth);
  });
  for (size_t row = 0; row < rows; ++row) {
    for (size_t part = 0; part < kParts; ++part) {
      store(to + row * stride + part * kWidth, chunk[row * kParts + part]);
    }
  }
}

}  // namespace

const WalshKernels walsh_kernels = {{transform<float>, filter_columns<float>},
                                    {transform<double>, filter_columns<double>}};

}  // namespace genoml::GENOML_TARGET
