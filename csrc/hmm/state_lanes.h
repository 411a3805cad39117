// For kernel files: rows with a state in each lane, and tiles of them that stay in registers.
#pragma once

#include "common/simd.h"
#include "hmm/hmm_kernels.h"

#define GENOML_UNROLLED _Pragma("GCC unroll 16") for

namespace genoml::GENOML_TARGET {

constexpr size_t kMostVectors = 7;

// A row is worked on in equal blocks of a few vectors.
inline size_t vectors_per_block(size_t states) {
  const size_t vectors = (states + kDoubleLanes - 1) / kDoubleLanes;
  const size_t blocks = (vectors + kMostVectors - 1) / kMostVectors;
  return (vectors + blocks - 1) / blocks;
}

// Very few states take a narrower vector.
inline size_t stride_for(size_t states) {
  const size_t block = states <= 2 ? 2 : states <= 4 ? 4 : vectors_per_block(states) * kDoubleLanes;
  return (states + block - 1) / block * block;
}

// Most models have one block, and then the stride is a constant too.
template <size_t kCount, bool kOne, size_t kLanesUsed = kDoubleLanes>
struct Blocks {
  static constexpr size_t kVectors = kCount, kWidth = kLanesUsed, kSize = kCount * kWidth;
  static constexpr bool kIsWhole = kOne;
  using Lanes = Vector<double, kWidth * sizeof(double)>;

  static size_t stride(Shape shape) { return kIsWhole ? kSize : shape.stride; }
  static Lanes at(const double* row, size_t vector = 0) {
    return load<Lanes>(row + vector * kWidth);
  }
  static Lanes all(double value) { return value - Lanes{}; }
};

// Hot callers are flattened, so that what `work` captures stays in registers across stores.
template <size_t kCount = 1, class Work>
inline auto with_blocks(Shape shape, Work work) {
  if constexpr (kCount == 1 && kDoubleLanes > 2) {
    if (shape.stride == 2) return work(Blocks<1, true, 2>());
  }
  if constexpr (kCount == 1 && kDoubleLanes > 4) {
    if (shape.stride == 4) return work(Blocks<1, true, 4>());
  }
  if constexpr (kCount < kMostVectors) {
    if (vectors_per_block(shape.states) > kCount) return with_blocks<kCount + 1>(shape, work);
  }
  if constexpr (2 * kCount > kMostVectors) {
    if (shape.stride > kCount * kDoubleLanes) return work(Blocks<kCount, false>());
  }
  return work(Blocks<kCount, true>());
}

template <class Lanes, class Combine>
inline double across_lanes(Lanes v, Combine combine) {
  if constexpr (sizeof v == 2 * sizeof(double)) {
    return combine(v[0], v[1]);
  } else if constexpr (sizeof v == 4 * sizeof(double)) {
    return across_lanes(combine(TwoDoubles{v[0], v[1]}, TwoDoubles{v[2], v[3]}), combine);
  } else {
    using Four = Vector<double, 32>;
    return across_lanes(combine(Four{v[0], v[1], v[2], v[3]}, Four{v[4], v[5], v[6], v[7]}),
                        combine);
  }
}

template <class Lanes>
inline double largest_lane(Lanes values) {
  return across_lanes(values, [](auto a, auto b) { return maximum(a, b); });
}

template <class Lanes>
inline double sum_of_lanes(Lanes values) {
  return across_lanes(values, [](auto a, auto b) { return a + b; });
}

// A recursion waits on its last step, so each sum over states is formed in this many parts.
constexpr size_t parts_for(size_t vectors, size_t width) {
  const size_t fitting = (kRegisters - 4) / vectors;
  return fitting >= 4 && width > 2 ? 4 : fitting >= 2 ? 2 : 1;
}

// The row that a recursion carries from step to step. A short one is also kept in registers, since
// spreading a lane from there is quicker than from memory that was just written.
template <class B>
struct Carried {
  static constexpr bool kIsHeld = B::kIsWhole && B::kVectors <= kRegisters / 8;

  void read(const double* from) {
    row = from;
    GENOML_UNROLLED(size_t at = 0; kIsHeld && at < B::kVectors; ++at) held[at] = B::at(from, at);
  }

  // Calls `use(state, part, its value in every lane)` for each state, with the parts in turn.
  template <size_t kParts, class Use>
  [[gnu::always_inline]] void spread(size_t states, Use use) const {
    if constexpr (kIsHeld) {
      _Pragma("GCC unroll 32") for (size_t state = 0; state < B::kSize; ++state) {
        if (state > B::kSize - B::kWidth && state == states) break;
        use(state, state % kParts, spread_lane(held[state / B::kWidth], state % B::kWidth));
      }
      return;
    }
    size_t state = 0;
    for (; state + kParts <= states; state += kParts) {
      GENOML_UNROLLED(size_t part = 0; part < kParts; ++part) {
        use(state + part, part, B::all(row[state + part]));
      }
    }
    for (; state < states; ++state) use(state, 0, B::all(row[state]));
  }

  const double* row;
  typename B::Lanes held[B::kVectors];
};

template <size_t kParts, size_t kVectors, class Lanes, class Combine>
inline Lanes across_parts(const Lanes (&parts)[kParts][kVectors], size_t at, Combine combine) {
  if constexpr (kParts == 4) {
    return combine(combine(parts[0][at], parts[1][at]), combine(parts[2][at], parts[3][at]));
  } else if constexpr (kParts == 2) {
    return combine(parts[0][at], parts[1][at]);
  } else {
    return parts[0][at];
  }
}

}  // namespace genoml::GENOML_TARGET
