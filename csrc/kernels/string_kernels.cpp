#include "kernels/string_kernels.h"

#include <math.h>

#include "common/cancellation.h"
#include "common/simd.h"

namespace genoml::GENOML_TARGET {
namespace {

using Shorts = Vector<uint16_t>;
constexpr size_t kShortParts = kShortLanes * sizeof(uint16_t) / kLanes;

// Each lane follows one diagonal and keeps a running count of matches, modulo 256. A word's
// matches are the difference of two counts.
size_t near_pairs(const uint8_t* x, const uint8_t* y, size_t rows, size_t word_length, size_t limit,
                  NearPair* pairs) {
  Bytes counts[kStripRows + kLongestWord];
  Bytes count = counts[0] = Bytes{};
  const auto advance = [&](size_t at) {
    count -= Bytes(load<Bytes>(y + at) == x[at]);
    counts[at + 1] = count;
  };
  for (size_t at = 0; at + 1 < word_length; ++at) advance(at);

  const Bytes least = broadcast<uint8_t>(limit < word_length ? word_length - limit : 0);
  NearPair* next = pairs;
  for (size_t begin = 0; begin < rows; begin += 64) {
    const size_t size = rows - begin < 64 ? rows - begin : 64;
    uint64_t lanes[64], rows_hit = 0;
#pragma GCC unroll 4
    for (size_t at = 0; at < size; ++at) {
      advance(begin + at + word_length - 1);
      lanes[at] = lanes_at_most(least, count - counts[begin + at]);
      rows_hit += rows_hit + (lanes[at] != 0);
    }
    for (; rows_hit != 0; rows_hit &= rows_hit - 1) {
      const size_t at = size - 1 - __builtin_ctzll(rows_hit), row = begin + at;
      for (uint64_t hit = lanes[at]; hit != 0; hit &= hit - 1) {
        const uint8_t lane = __builtin_ctzll(hit);
        const uint8_t matches = counts[row + word_length][lane] - counts[row][lane];
        *next++ = {uint16_t(row), lane, uint8_t(word_length - matches)};
      }
    }
  }
  return next - pairs;
}

inline void add_shorts(const Shorts (&parts)[kShortParts], double weight, double* sums) {
  uint16_t lanes[kShortLanes];
  std::memcpy(lanes, parts, sizeof lanes);
  for (size_t lane = 0; lane < kShortLanes; ++lane) sums[lane] += weight * lanes[lane];
}

uint16_t interleave(const uint16_t* columns, size_t stride, size_t size, uint16_t* table) {
  using Eight = Vector<uint16_t, 16>;
  Eight largest = {};
  for (size_t row = 0; row < size; row += 8) {
    for (size_t first = 0; first < kShortLanes; first += 8) {
      Eight square[8], zipped[8];
      for (size_t at = 0; at < 8; ++at) {
        square[at] = load<Eight>(columns + (first + at) * stride + row);
        largest = maximum(largest, square[at]);
      }
      // Zipping the two halves three times transposes the square.
      for (int round = 0; round < 3; ++round) {
        for (size_t at = 0; at < 4; ++at) {
          const Eight a = square[at], b = square[at + 4];
          zipped[2 * at] = Eight{a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3]};
          zipped[2 * at + 1] = Eight{a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]};
        }
        for (size_t at = 0; at < 8; ++at) square[at] = zipped[at];
      }
      for (size_t at = 0; at < 8; ++at) store(table + (row + at) * kShortLanes + first, square[at]);
    }
  }
  uint16_t result = 0;
  for (size_t at = 0; at < 8; ++at) result = maximum<uint16_t>(result, largest[at]);
  return result;
}

void add_profile_rows(const uint16_t* table, uint16_t largest, const uint32_t* words, size_t count,
                      double* sums) {
  const size_t safe_terms = UINT16_MAX / (largest > 0 ? largest : 1);
  for (size_t begin = 0; begin < count; begin += safe_terms) {
    const size_t end = count - begin < safe_terms ? count : begin + safe_terms;
    Shorts parts[kShortParts] = {};
#pragma GCC unroll 4
    for (size_t at = begin; at < end; ++at) {
      const auto* row = reinterpret_cast<const Shorts*>(table + size_t{words[at]} * kShortLanes);
      for (size_t part = 0; part < kShortParts; ++part) parts[part] += row[part];
    }
    add_shorts(parts, 1, sums);
  }
}

void add_match_runs(const uint8_t* x, const uint16_t* y, size_t length, uint16_t degree,
                    double weight, double* sums) {
  const size_t safe_terms = UINT16_MAX / (degree * (degree + 1) / 2);
  const Shorts degrees = broadcast(degree);
  Shorts runs[kShortParts] = {}, worths[kShortParts] = {};
  for (size_t begin = 0; begin < length; begin += safe_terms) {
    const size_t end = length - begin < safe_terms ? length : begin + safe_terms;
    Shorts parts[kShortParts] = {};
    for (size_t at = begin; at < end; ++at) {
      const Shorts letter = broadcast<uint16_t>(x[at]);
      for (size_t part = 0; part < kShortParts; ++part) {
        const auto others = load<Shorts>(y + at * kShortLanes + part * kLanes / 2);
        const Shorts matches = Shorts(others == letter);
        worths[part] = (worths[part] + (degrees - runs[part])) & matches;
        runs[part] = minimum(Shorts(runs[part] + 1), degrees) & matches;
        parts[part] += worths[part];
      }
    }
    add_shorts(parts, weight, sums);
  }
}

struct Factors {
  static constexpr size_t kParts = kAlignmentLanes / kDoubleLanes;
  Doubles parts[kParts];

  static Factors of(double value) {
    Factors all;
    for (Doubles& part : all.parts) part = broadcast(value);
    return all;
  }
  static Factors read(const double* from) {
    Factors all;
    for (size_t at = 0; at < kParts; ++at) all.parts[at] = load<Doubles>(from + at * kDoubleLanes);
    return all;
  }
  friend Factors operator+(Factors a, const Factors& b) {
    for (size_t at = 0; at < kParts; ++at) a.parts[at] += b.parts[at];
    return a;
  }
  friend Factors operator*(Factors a, const Factors& b) {
    for (size_t at = 0; at < kParts; ++at) a.parts[at] *= b.parts[at];
    return a;
  }
};

struct Logarithm {
  double value;

  static Logarithm of(double value) { return {log(value)}; }
  static Logarithm read(const double* from) { return of(*from); }
  friend Logarithm operator+(Logarithm a, Logarithm b) {
    const double high = maximum(a.value, b.value), low = minimum(a.value, b.value);
    return {low > high - 40 ? high + log1p(exp(low - high)) : high};
  }
  friend Logarithm operator*(Logarithm a, Logarithm b) { return {a.value + b.value}; }
};

// Saigo, Vert, Ueda and Akutsu (2004). A gap in y may follow one in x but not the reverse, so that
// each alignment counts once.
template <class Number>
Number align(const uint8_t* x, size_t x_length, const double* profile, size_t y_length,
             GapFactors gaps, double* scratch) {
  struct Cell {
    Number paired, skipping_x, any;
  };
  const Number zero = Number::of(0), one = Number::of(1);
  const Number open = Number::of(gaps.open), extend = Number::of(gaps.extend);
  Cell* above = reinterpret_cast<Cell*>(scratch);
  for (size_t column = 0; column < y_length; ++column) above[column] = {zero, zero, zero};
  Number total = one;
  for (size_t row = 0; row < x_length; ++row) {
    if (row % 64 == 0) poll_cancellation();
    const double* factors = profile + x[row] * y_length * kAlignmentLanes;
    Number diagonal = zero, skipping_y = zero;
    for (size_t column = 0; column < y_length; ++column) {
      Cell& cell = above[column];
      const Number paired = Number::read(factors + column * kAlignmentLanes) * (one + diagonal);
      const Number skipping_x = open * cell.paired + extend * cell.skipping_x;
      const Number either = paired + skipping_x;
      diagonal = cell.any;
      cell.paired = paired;
      cell.skipping_x = skipping_x;
      cell.any = either + skipping_y;
      skipping_y = open * either + extend * skipping_y;
      total = total + paired;
    }
  }
  return total;
}

void sum_alignments(const uint8_t* x, size_t x_length, const double* profile, size_t y_length,
                    GapFactors gaps, double* scratch, double* sums) {
  store(sums, align<Factors>(x, x_length, profile, y_length, gaps, scratch));
}

double log_sum_alignments(const uint8_t* x, size_t x_length, const double* profile, size_t y_length,
                          GapFactors gaps, double* scratch) {
  return align<Logarithm>(x, x_length, profile, y_length, gaps, scratch).value;
}

}  // namespace

const StringKernels string_kernels = {
    kLanes,         near_pairs,     interleave,        add_profile_rows,
    add_match_runs, sum_alignments, log_sum_alignments};

}  // namespace genoml::GENOML_TARGET
