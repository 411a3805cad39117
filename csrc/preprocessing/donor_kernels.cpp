#include "preprocessing/donor_kernels.h"

#include "common/simd.h"

namespace genoml::GENOML_TARGET {
namespace {

constexpr size_t kWidth = kLanes / sizeof(float);
constexpr size_t kPanel = 2 * kWidth;
using Words = Vector<uint32_t>;

// For each donor and query, the query's squares summed over the donor's gaps.
void sum_over_donor_gaps(const GappyRows& queries, const GappyRows& donors,
                         float (&sums)[kPanel][kBlockQueries]) {
  for (size_t donor = 0; donor < kPanel; ++donor) {
    Floats own[kBlockQueries / kWidth] = {};
    for (size_t gap = donors.gap_begins[donor]; gap < donors.gap_begins[donor + 1]; ++gap) {
      const float* values = queries.values + donors.gaps[gap] * kBlockQueries;
#pragma GCC unroll 12
      for (size_t part = 0; part < kBlockQueries / kWidth; ++part) {
        const Floats value = load<Floats>(values + part * kWidth);
        own[part] = multiply_add(value, value, own[part]);
      }
    }
#pragma GCC unroll 12
    for (size_t part = 0; part < kBlockQueries / kWidth; ++part) {
      store(sums[donor] + part * kWidth, own[part]);
    }
  }
}

size_t find_candidates(const GappyRows& queries, const GappyRows& donors, size_t width,
                       const float* products, const float* limits, Candidate* found) {
  float unmatched[kPanel][kBlockQueries];
  sum_over_donor_gaps(queries, donors, unmatched);
  // Each of the three sums of up to `width` terms errs by at most width x 2^-24 of the norms.
  const float trusted = 1 - (width + 8) * 0x1p-22f;
  size_t count = 0;
  for (size_t query = 0; query < kBlockQueries; ++query) {
    Floats squares[2] = {};
    Vector<int32_t> minus_both_gaps[2] = {};
    for (size_t gap = queries.gap_begins[query]; gap < queries.gap_begins[query + 1]; ++gap) {
#pragma GCC unroll 2
      for (size_t half = 0; half < 2; ++half) {
        const Floats value =
            load<Floats>(donors.values + queries.gaps[gap] * kPanel + half * kWidth);
        squares[half] = multiply_add(value, value, squares[half]);
        minus_both_gaps[half] += Words(value) == 0x80000000u;
      }
    }
#pragma GCC unroll 2
    for (size_t half = 0; half < 2; ++half) {
      const size_t first = half * kWidth;
      Floats own = {};
#pragma GCC unroll 16
      for (size_t lane = 0; lane < kWidth; ++lane) own[lane] = unmatched[first + lane][query];
      const Floats norms = queries.norms[query] + load<Floats>(donors.norms + first);
      const Floats least = trusted * norms - 2 * load<Floats>(products + query * kPanel + first) -
                           (own + squares[half]);
      const Floats shared = (width - queries.gap_counts[query]) -
                            load<Floats>(donors.gap_counts + first) -
                            __builtin_convertvector(minus_both_gaps[half], Floats);
      // An overflow gives NaN, which is not far.
      const Bytes is_far = Bytes(least > limits[query] * shared);
      for (uint64_t near = lanes_at_most(is_far, Bytes{}) & 0x1111111111111111; near;
           near &= near - 1) {
        found[count++] = {uint16_t(query), uint16_t(first + __builtin_ctzll(near) / 4)};
      }
    }
  }
  return count;
}

double mean_squared_difference(const double* a, const double* b, size_t width) {
  Doubles sums = {};
  Vector<int64_t> minus_counts = {};
  size_t at = 0;
  for (; at + kDoubleLanes <= width; at += kDoubleLanes) {
    const Doubles difference = load<Doubles>(a + at) - load<Doubles>(b + at);
    const Doubles square = difference * difference;
    const auto is_known = Vector<int64_t>(square >= 0);
    sums += Doubles(Vector<int64_t>(square) & is_known);
    minus_counts += is_known;
  }
  double sum = 0, count = 0;
  for (size_t lane = 0; lane < kDoubleLanes; ++lane) sum += sums[lane], count -= minus_counts[lane];
  for (; at < width; ++at) {
    const double square = (a[at] - b[at]) * (a[at] - b[at]);
    if (square >= 0) sum += square, ++count;
  }
  return sum / count;
}

}  // namespace

const DonorKernels donor_kernels = {find_candidates, mean_squared_difference};

}  // namespace genoml::GENOML_TARGET
