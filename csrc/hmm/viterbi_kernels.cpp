#include "hmm/viterbi_kernels.h"

#include "hmm/state_lanes.h"

namespace genoml::GENOML_TARGET {
namespace {

constexpr double kNever = -__builtin_inf();
constexpr double kLaneNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7};

[[gnu::flatten]] void advance(Shape shape, const double* matrix, const double* emissions,
                              size_t count, double* scores) {
  with_blocks(shape, [=](auto blocks) {
    using B = decltype(blocks);
    using Lanes = typename B::Lanes;
    constexpr size_t kParts = parts_for(B::kVectors, B::kSize);
    const size_t stride = B::stride(shape);
    Carried<B> carried;
    carried.read(scores);
    for (size_t step = 0; step < count; ++step) {
      double* after = scores + (step + 1) * stride;
      Carried<B> next{after, {}};
      for (size_t first = 0; first < stride; first += B::kSize) {
        Lanes best[kParts][B::kVectors];
        GENOML_UNROLLED(auto& part : best) {
          GENOML_UNROLLED(Lanes & own : part) own = B::all(kNever);
        }
        carried.template spread<kParts>(shape.states, [&](size_t state, size_t part, Lanes score) {
          GENOML_UNROLLED(size_t at = 0; at < B::kVectors; ++at) {
            // On some processors a plain sum would compete with the maximum for a unit.
            const Lanes other =
                multiply_add(score, B::all(1), B::at(matrix + state * stride + first, at));
            best[part][at] =
                Carried<B>::kIsHeld && state < kParts ? other : larger(best[part][at], other);
          }
        });
        GENOML_UNROLLED(size_t at = 0; at < B::kVectors; ++at) {
          const Lanes own = across_parts(best, at, [](Lanes a, Lanes b) { return larger(a, b); });
          next.held[at] = own + B::at(emissions + step * stride + first, at);
          store(after + first + at * B::kWidth, next.held[at]);
        }
      }
      carried = next;
    }
  });
}

void find_sources(Shape shape, const double* matrix, const double* scores, double* bests,
                  uint16_t* sources) {
  with_blocks(shape, [=](auto blocks) {
    using B = decltype(blocks);
    using Lanes = typename B::Lanes;
    const size_t stride = B::stride(shape);
    for (size_t first = 0; first < stride; first += B::kSize) {
      Lanes best[B::kVectors], from[B::kVectors] = {}, index = {};
      GENOML_UNROLLED(Lanes & own : best) own = B::all(kNever);
      for (size_t state = 0; state < shape.states; ++state, index += 1) {
        GENOML_UNROLLED(size_t at = 0; at < B::kVectors; ++at) {
          const Lanes other = scores[state] + B::at(matrix + state * stride + first, at);
          from[at] = other > best[at] ? index : from[at];
          best[at] = larger(best[at], other);
        }
      }
      GENOML_UNROLLED(size_t at = 0; at < B::kVectors; ++at) {
        const auto whole = __builtin_convertvector(from[at], Vector<int32_t, 4 * B::kWidth>);
        store(bests + first + at * B::kWidth, best[at]);
        store(sources + first + at * B::kWidth,
              __builtin_convertvector(whole, Vector<uint16_t, 2 * B::kWidth>));
      }
    }
  });
}

[[gnu::flatten]] size_t trace(Shape shape, const double* entering, const double* staying,
                              const double* scores, size_t count, size_t last, uint16_t* path) {
  return with_blocks(shape, [=](auto blocks) {
    using B = decltype(blocks);
    const size_t stride = B::stride(shape);
    size_t state = last;
    for (size_t step = count; step-- > 0;) {
      path[step] = state;
      const double *before = scores + step * stride, *moves = entering + state * stride;
      auto best = B::at(before) + B::at(moves);
      for (size_t at = B::kWidth; at < stride; at += B::kWidth) {
        best = larger(best, B::at(before + at) + B::at(moves + at));
      }
      // Paths mostly stay, so the processor runs ahead of this branch. Near ties go the long way.
      const double stayed = before[state] + staying[state];
      if (__builtin_expect(!any_above(best, stayed - 1e-3), true)) continue;
      const double moved = largest_lane(best);
      auto first = B::all(kNever);
      for (size_t at = stride; at > 0;) {
        at -= B::kWidth;
        first = B::at(before + at) + B::at(moves + at) == moved
                    ? -(B::at(kLaneNumbers) + double(int(at)))
                    : first;
      }
      const size_t source = int(-largest_lane(first));
      state = stayed > moved ? state : stayed == moved ? minimum(state, source) : source;
    }
    return state;
  });
}

}  // namespace

const ViterbiKernels viterbi_kernels = {advance, find_sources, trace};

}  // namespace genoml::GENOML_TARGET
