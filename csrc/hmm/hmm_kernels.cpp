#include "hmm/hmm_kernels.h"

#include "common/simd_math.h"
#include "hmm/state_lanes.h"

namespace genoml::GENOML_TARGET {
namespace {

// Together these keep anything that underflowed below 1e-20 of what is kept.
constexpr double kRescaleBelow = 0x1p-100, kLeastMessage = 1e-130, kLeastOverlap = 1e-150;

template <class B, size_t kRows>
struct Tile {
  typename B::Lanes sums[kRows][B::kVectors];

  void read(const double* from, size_t stride) {
    GENOML_UNROLLED(size_t row = 0; row < kRows; ++row) {
      GENOML_UNROLLED(size_t at = 0; at < B::kVectors; ++at) {
        sums[row][at] = B::at(from + row * stride, at);
      }
    }
  }

  // Adds an input for each row, `step` apart, times one row of values.
  void add(const double* inputs, size_t step, const double* values) {
    typename B::Lanes own[B::kVectors];
    GENOML_UNROLLED(size_t at = 0; at < B::kVectors; ++at) own[at] = B::at(values, at);
    GENOML_UNROLLED(size_t row = 0; row < kRows; ++row) {
      const auto factor = B::all(inputs[row * step]);
      GENOML_UNROLLED(size_t at = 0; at < B::kVectors; ++at) {
        sums[row][at] = multiply_add(factor, own[at], sums[row][at]);
      }
    }
  }

  void write(double* to, size_t stride) const {
    GENOML_UNROLLED(size_t row = 0; row < kRows; ++row) {
      GENOML_UNROLLED(size_t at = 0; at < B::kVectors; ++at) {
        *reinterpret_cast<typename B::Lanes*>(to + row * stride + at * B::kWidth) = sums[row][at];
      }
    }
  }
};

constexpr size_t rows_in_tile(size_t vectors, size_t most) {
  return (kRegisters - 4) / vectors < most ? (kRegisters - 4) / vectors : most;
}

// Calls `use(tile)` with a tile of `rows` rows, at most `kRows`.
template <class B, size_t kRows, class Use>
inline void with_tile(size_t rows, Use use) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return with_tile<B, kRows - 1>(rows, use);
  }
  use(Tile<B, kRows>());
}

template <class Real>
[[gnu::flatten]] bool expand(const Real* values, size_t size, const double* origins,
                             double* features, size_t part_step) {
  const auto for_each_vector = [=](auto use) {
    size_t at = 0;
    for (; at + kDoubleLanes <= size; at += kDoubleLanes) use(at, load_as_doubles(values + at));
    if (at == size) return;
    Real rest[kDoubleLanes] = {};
    std::memcpy(rest, values + at, (size - at) * sizeof(Real));
    use(at, load_as_doubles(rest));
  };
  Doubles sums = {};
  for_each_vector([=, &sums](size_t at, Doubles given) {
    __builtin_prefetch(values + at + 2 * size, 0, 2);
    const Doubles centred = given - load<Doubles>(origins + at);
    store(features + at, centred);
    store(features + part_step + at, centred * centred);
    sums += centred;
  });
  if (!__builtin_isnan(sum_of_lanes(sums))) return false;
  for_each_vector([=](size_t at, Doubles given) {
    for (size_t part = 0; part < 2; ++part) {
      double* place = features + part * part_step + at;
      store(place, given == given ? load<Doubles>(place) : Doubles{});
    }
    store(features + 2 * part_step + at, given == given ? Doubles{} : broadcast(1.0));
  });
  return true;
}

[[gnu::flatten]] void linear(Shape shape, Features features, size_t count, const double* weights,
                             const double* offsets, double* out) {
  with_blocks(shape, [=](auto blocks) {
    using B = decltype(blocks);
    constexpr size_t kRows = rows_in_tile(B::kVectors, kSpareRows);
    const size_t stride = B::stride(shape);
    for (size_t row = 0; row < count; row += kRows) {
      for (size_t first = 0; first < stride; first += B::kSize) {
        Tile<B, kRows> tile;
        tile.read(offsets + first, 0);
        const double* own = weights + first;
        for (size_t part = 0; part < features.parts; ++part) {
          const double* inputs =
              features.values + part * features.part_step + row * features.stride;
          for (size_t at = 0; at < features.width; ++at, own += stride) {
            tile.add(inputs + at, features.stride, own);
          }
        }
        tile.write(out + row * stride + first, stride);
      }
    }
  });
}

void add_outer(Shape shape, Features left, const double* right, const uint32_t* rows, size_t count,
               double* sums) {
  with_blocks(shape, [=](auto blocks) {
    using B = decltype(blocks);
    constexpr size_t kRows = rows_in_tile(B::kVectors, 12), kInFirstCache = 64;
    const size_t stride = B::stride(shape), tiles = (left.width + kRows - 1) / kRows;
    const size_t height = left.width / tiles, taller = left.width % tiles;
    for (size_t begin = 0; begin < count; begin += kInFirstCache) {
      const size_t end = minimum(count, begin + kInFirstCache);
      for (size_t first = 0; first < stride; first += B::kSize) {
        double* own_sums = sums + first;
        for (size_t part = 0; part < left.parts; ++part) {
          const double* inputs = left.values + part * left.part_step;
          for (size_t index = 0; index < tiles; ++index) {
            const size_t own = height + (index < taller);
            with_tile<B, kRows>(own, [=](auto tile) {
              tile.read(own_sums, stride);
              for (size_t at = begin; at < end; ++at) {
                tile.add(inputs + rows[at] * left.stride, 1, right + rows[at] * stride + first);
              }
              tile.write(own_sums, stride);
            });
            inputs += own;
            own_sums += own * stride;
          }
        }
      }
    }
  });
}

template <class B>
inline void add_row(const double* from, size_t stride, double* to) {
  for (size_t at = 0; at < stride; at += B::kWidth) {
    store(to + at, B::at(to + at) + B::at(from + at));
  }
}

void gather(Shape shape, const double* table, const uint16_t* codes, size_t count, double* rows) {
  with_blocks(shape, [=](auto blocks) {
    const size_t stride = blocks.stride(shape);
    for (size_t at = 0; at < count; ++at) {
      add_row<decltype(blocks)>(table + codes[at] * stride, stride, rows + at * stride);
    }
  });
}

void scatter(Shape shape, const double* rows, const uint16_t* codes, const uint32_t* chosen,
             size_t count, double* table) {
  with_blocks(shape, [=](auto blocks) {
    const size_t stride = blocks.stride(shape);
    for (size_t at = 0; at < count; ++at) {
      const size_t row = chosen[at];
      add_row<decltype(blocks)>(rows + row * stride, stride, table + codes[row] * stride);
    }
  });
}

// Exactly 0 where it would underflow, and for the NaN of infinity less infinity.
inline Doubles zero_if_lost(Doubles x, Doubles exponential) {
  return x >= double{Format<double>::kLowest} ? exponential : Doubles{};
}

inline Doubles exp_or_zero(Doubles x) { return zero_if_lost(x, exp_of_negative<double>(x)); }

void add_logarithms(const double* terms, size_t size, double* sums) {
  for (size_t at = 0; at < size; at += kDoubleLanes) {
    const Doubles a = load<Doubles>(terms + at), b = load<Doubles>(sums + at), high = maximum(a, b);
    store(sums + at, high + log_of_one_plus(exp_or_zero(minimum(a, b) - high)));
  }
}

void apportion(const double* weights, const double* wholes, size_t size, double* parts) {
  for (size_t at = 0; at < size; at += kDoubleLanes) {
    const Doubles share = exp_or_zero(load<Doubles>(parts + at) - load<Doubles>(wholes + at));
    store(parts + at, load<Doubles>(weights + at) * share);
  }
}

void exponentiate(Shape shape, size_t count, double* logs, double* largest, double* out) {
  with_blocks(shape, [=](auto blocks) {
    using B = decltype(blocks);
    const size_t stride = B::stride(shape);
    for (size_t row = 0; row < count; ++row) {
      double* values = logs + row * stride;
      auto highest = B::at(values);
      for (size_t at = B::kWidth; at < stride; at += B::kWidth) {
        highest = larger(highest, B::at(values + at));
      }
      const double top = largest[row] = largest_lane(highest);
      for (size_t at = 0; at < stride; at += B::kWidth)
        store(values + at, B::at(values + at) - top);
    }
  });
  // Several at a time, since each is a long chain.
  constexpr size_t kAtOnce = kRegisters / 4;
  for (size_t at = 0; at < count * shape.stride; at += kAtOnce * kDoubleLanes) {
    Doubles values[kAtOnce];
    GENOML_UNROLLED(size_t own = 0; own < kAtOnce; ++own) {
      values[own] = load<Doubles>(logs + at + own * kDoubleLanes);
    }
    exp_of_each_negative(values);
    GENOML_UNROLLED(size_t own = 0; own < kAtOnce; ++own) {
      const size_t place = at + own * kDoubleLanes;
      store(out + place, zero_if_lost(load<Doubles>(logs + place), values[own]));
    }
  }
}

// The power of two that brings the largest value to between a half and 1, or 0 if it is too small.
[[gnu::noinline]] double rescale(double top, size_t stride, double* row) {
  if (!(top > kLeastMessage)) return 0;
  const uint64_t bits = (2045 - (load<uint64_t>(&top) >> 52)) << 52;
  const double scale = load<double>(&bits);
  for (size_t at = 0; at < stride; ++at) row[at] *= scale;
  return scale;
}

// Writes `message` times `matrix`, and that times `emitted`, which is the next message. Returns the
// power of two that both were multiplied by.
template <class B, bool kIsForward>
[[gnu::always_inline]] inline double take_step(Shape shape, Carried<B>& message,
                                               const double* matrix, const double* emitted,
                                               double* __restrict plain,
                                               double* __restrict weighted) {
  using Lanes = typename B::Lanes;
  constexpr size_t kParts = parts_for(B::kVectors, B::kSize);
  const size_t stride = B::stride(shape);
  Lanes highest = {};
  Carried<B> next{weighted, {}};
  for (size_t first = 0; first < stride; first += B::kSize) {
    Lanes sums[kParts][B::kVectors] = {};
    message.template spread<kParts>(shape.states, [&](size_t state, size_t part, Lanes factor) {
      GENOML_UNROLLED(size_t at = 0; at < B::kVectors; ++at) {
        const Lanes row = B::at(matrix + state * stride + first, at);
        const bool is_first = Carried<B>::kIsHeld && state < kParts;
        sums[part][at] = is_first ? factor * row : multiply_add(factor, row, sums[part][at]);
      }
    });
    GENOML_UNROLLED(size_t at = 0; at < B::kVectors; ++at) {
      const Lanes sum = across_parts(sums, at, [](Lanes a, Lanes b) { return a + b; });
      const Lanes product = next.held[at] = sum * B::at(emitted + first, at);
      store(weighted + first + at * B::kWidth, product);
      if (!kIsForward) store(plain + first + at * B::kWidth, sum);
      const Lanes kept = kIsForward ? product : sum;
      highest = B::kIsWhole && at == 0 ? kept : larger(highest, kept);
    }
  }
  message = next;
  if (__builtin_expect(any_above(highest, kRescaleBelow), true)) return 1;
  if (!kIsForward) rescale(largest_lane(highest), stride, plain);
  const double scale = rescale(largest_lane(highest), stride, weighted);
  message.read(weighted);
  return scale;
}

// The two directions do not depend on each other, so each runs while the other waits for its sums.
[[gnu::flatten]] bool sweep(Shape shape, const Sweep& given, size_t count) {
  return with_blocks(shape, [shape, count, sweep = given](auto blocks) {
    using B = decltype(blocks);
    const size_t stride = B::stride(shape), size = shape.states * stride;
    // Two spare rows take turns to hold the latest backward message times its emissions.
    double* weighted = sweep.backward + (sweep.steps + 1) * stride;
    for (size_t at = 0; at < stride; ++at) {
      weighted[stride + at] =
          sweep.backward[sweep.steps * stride + at] * sweep.emissions[sweep.steps - 1][at];
    }
    Carried<B> forward, backward;
    forward.read(sweep.forward);
    backward.read(weighted + stride);
    for (size_t step = 0, back = sweep.steps - 1; step < count; ++step, --back) {
      const double ahead =
          take_step<B, true>(shape, forward, sweep.matrices + sweep.kinds[step] * size,
                             sweep.emissions[step], nullptr, sweep.forward + (step + 1) * stride);
      const double behind =
          take_step<B, false>(shape, backward, sweep.transposes + sweep.kinds[back] * size,
                              sweep.emissions[back > 0 ? back - 1 : 0],
                              sweep.backward + back * stride, weighted + step % 2 * stride);
      if (ahead == 0 || behind == 0) return false;
      sweep.forward_scales[step] = ahead;
      sweep.backward_scales[back] = behind;
    }
    return true;
  });
}

[[gnu::flatten]] bool smooth(Shape shape, const Sweep& given, size_t begin, size_t end,
                             double* posteriors, double* gradients, int64_t& doublings) {
  return with_blocks(shape, [=, &doublings, sweep = given](auto blocks) {
    using B = decltype(blocks);
    const size_t stride = B::stride(shape);
    double inverse = 0;
    for (size_t step = begin; step < end; ++step) {
      const double *forward = sweep.forward + (step + 1) * stride, *emitted = sweep.emissions[step];
      const double* backward = sweep.backward + (step + 1) * stride;
      const double scale = sweep.forward_scales[step];
      // The overlap of the two messages changes only where one was rescaled.
      if (__builtin_expect(step == begin || scale * sweep.backward_scales[step] != 1, false)) {
        typename B::Lanes sums = {};
        for (size_t at = 0; at < stride; at += B::kWidth) {
          sums = multiply_add(B::at(forward + at), B::at(backward + at), sums);
        }
        const double overlap = sum_of_lanes(sums);
        if (!(overlap > kLeastOverlap)) return false;
        inverse = 1 / overlap;
        doublings += int64_t(load<uint64_t>(&scale) >> 52) - 1023;
      }
      for (size_t at = 0, place = (step - begin) * stride; at < stride; at += B::kWidth) {
        const auto behind = B::at(backward + at) * inverse;
        store(posteriors + place + at, B::at(forward + at) * behind);
        if (gradients) store(gradients + place + at, behind * B::at(emitted + at) * scale);
      }
    }
    return true;
  });
}

void unpad(Shape shape, const double* rows, size_t count, double* out) {
  with_blocks(shape, [=](auto blocks) {
    using B = decltype(blocks);
    const size_t stride = B::stride(shape), size = count * shape.states;
    size_t row = 0;
    // A row's padding is overwritten by the rows after it.
    for (; row * shape.states + stride <= size; ++row) {
      for (size_t at = 0; at < stride; at += B::kWidth) {
        store(out + row * shape.states + at, B::at(rows + row * stride + at));
      }
    }
    for (; row < count; ++row) {
      std::memcpy(out + row * shape.states, rows + row * stride, shape.states * sizeof(double));
    }
  });
}

}  // namespace

const HmmKernels hmm_kernels = {stride_for, expand<float>, expand<double>, linear,    add_outer,
                                gather,     scatter,       add_logarithms, apportion, exponentiate,
                                sweep,      smooth,        unpad};

}  // namespace genoml::GENOML_TARGET
