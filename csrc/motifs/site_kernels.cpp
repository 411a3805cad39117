// A lane is a window. The two bits of a nucleotide choose among a position's four scores, which
// needs no gather and serves both strands. Scores are sums of at most a hundred logarithms, so
// single precision leaves a window's weight right to about four digits.
#include "motifs/site_kernels.h"

#include "common/simd_math.h"

namespace genoml::GENOML_TARGET {
namespace {

using Codes = Vector<int32_t>;
constexpr size_t kWindows = kLanes / sizeof(float);
constexpr float kImpossible = -__builtin_inff();
static_assert(kWindows <= kSitePadding);

inline Floats nucleotide_scores(const float* row, Codes codes) {
  const Codes is_odd = (codes & 1) != 0;
  const Floats low = is_odd ? broadcast(row[1]) : broadcast(row[0]);
  const Floats high = is_odd ? broadcast(row[3]) : broadcast(row[2]);
  return codes > 1 ? high : low;
}

inline Floats residue_scores(const float* row, size_t letters, const int32_t* codes) {
  Floats scores = {};
  for (size_t lane = 0; lane < kWindows; ++lane) {
    scores[lane] = row[size_t(codes[lane]) < letters ? codes[lane] : 0];
  }
  return scores;
}

template <bool kNucleotides, bool kBothStrands>
WindowSummary score_all(const SiteMatrix matrix, const int32_t* codes, const float* surprises,
                        size_t windows, float* forward, float* reverse) {
  Floats best = broadcast(kImpossible);
  Codes known = {};
  for (size_t first = 0; first < windows; first += kWindows) {
    Floats surprise = {}, plus = {}, minus = {};
    for (size_t position = 0; position < matrix.width; ++position) {
      const size_t at = first + position, row = position * matrix.letters;
      surprise += load<Floats>(surprises + at);
      if constexpr (kNucleotides) {
        const Codes letters = load<Codes>(codes + at);
        plus += nucleotide_scores(matrix.strands[0] + row, letters);
        if constexpr (kBothStrands) minus += nucleotide_scores(matrix.strands[1] + row, letters);
      } else {
        plus += residue_scores(matrix.strands[0] + row, matrix.letters, codes + at);
      }
    }
    known -= surprise > kImpossible;
    store(forward + first, plus + surprise);
    best = maximum(best, plus + surprise);
    if constexpr (kBothStrands) {
      store(reverse + first, minus + surprise);
      best = maximum(best, minus + surprise);
    }
  }
  WindowSummary summary = {kImpossible, 0};
  for (size_t lane = 0; lane < kWindows; ++lane) {
    summary.best = maximum(summary.best, best[lane]);
    summary.known += known[lane];
  }
  return summary;
}

WindowSummary score_windows(const SiteMatrix& matrix, const int32_t* codes, const float* surprises,
                            size_t windows, float* forward, float* reverse) {
  const auto score = matrix.letters != 4 ? score_all<false, false>
                     : matrix.strands[1] ? score_all<true, true>
                                         : score_all<true, false>;
  return score(matrix, codes, surprises, windows, forward, reverse);
}

double exponentiate(float* scores, size_t count, float shift) {
  Floats sums = {};
  for (size_t at = 0; at < count; at += kWindows) {
    const Floats ratios = exp_of_negative<float>(load<Floats>(scores + at) - shift);
    store(scores + at, ratios);
    sums += ratios;
  }
  double sum = 0;
  for (size_t lane = 0; lane < kWindows; ++lane) sum += sums[lane];
  return sum;
}

size_t find_above(const float* values, size_t count, float limit, uint32_t* indexes) {
  constexpr uint64_t kFirstBytes = 0x1111111111111111;  // one bit for each float
  size_t found = 0;
  for (size_t at = 0; at < count; at += kWindows) {
    const Bytes is_above = Bytes(load<Floats>(values + at) > limit);
    uint64_t bits = lanes_at_most(broadcast<uint8_t>(1), is_above) & kFirstBytes;
    for (; bits; bits &= bits - 1) indexes[found++] = at + __builtin_ctzll(bits) / sizeof(float);
  }
  return found;
}

}  // namespace

const SiteKernels site_kernels = {score_windows, exponentiate, find_above};

}  // namespace genoml::GENOML_TARGET
