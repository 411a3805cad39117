// Elementary functions on vectors, for kernel files.
#pragma once

#include "common/simd.h"

namespace genoml::GENOML_TARGET {

template <class Real>
struct Format;
template <>
struct Format<float> {
  using Bits = uint32_t;
  static constexpr int kFraction = 23, kTerms = 7, kLowest = -80;
};
template <>
struct Format<double> {
  using Bits = uint64_t;
  static constexpr int kFraction = 52, kTerms = 10, kLowest = -700;
};

// Taylor's series of e^x, economised by Chebyshev polynomials for |x| up to half of log 2.
constexpr double kExpSeries[] = {1,
                                 1.0000000000000013,
                                 0.5000000000000006,
                                 0.1666666666661561,
                                 0.04166666666657308,
                                 0.008333333367329769,
                                 0.0013888888932511072,
                                 0.0001984119061989548,
                                 2.4801504318888373e-05,
                                 2.7632653620967225e-06,
                                 2.7626368812298987e-07};

// e^x for x <= 0, to the last few bits: 2^n times a series in what is left. It stays above the
// subnormal numbers, which are slow.
template <class Lanes, size_t kCount>
inline void exp_of_each_negative(Lanes (&x)[kCount]) {
  using Real = decltype(+x[0][0]);
  using Bits = Vector<typename Format<Real>::Bits>;
  constexpr Real kRounder = 1.5 * (uint64_t{1} << Format<Real>::kFraction);
  constexpr double kLog2 = 0.693147180559945309417, kLog2High = 0.693145751953125;
  constexpr double kLog2Low = 1.42860682030941723212e-6;
  Lanes shifted[kCount], series[kCount];
#pragma GCC unroll 8
  for (size_t at = 0; at < kCount; ++at) {
    x[at] = maximum(x[at], broadcast<Real>(Format<Real>::kLowest));
    shifted[at] = multiply_add(x[at], broadcast<Real>(1 / kLog2), broadcast(kRounder));
    const Lanes power = shifted[at] - kRounder;
    x[at] = multiply_add(power, broadcast<Real>(-kLog2High), x[at]);
    x[at] = multiply_add(power, broadcast<Real>(-kLog2Low), x[at]);
    series[at] = broadcast<Real>(kExpSeries[Format<Real>::kTerms]);
  }
#pragma GCC unroll 12
  for (int term = Format<Real>::kTerms - 1; term >= 0; --term) {
#pragma GCC unroll 8
    for (size_t at = 0; at < kCount; ++at) {
      series[at] = multiply_add(series[at], x[at], broadcast<Real>(kExpSeries[term]));
    }
  }
#pragma GCC unroll 8
  for (size_t at = 0; at < kCount; ++at) {
    x[at] = Lanes(Bits(series[at]) + (Bits(shifted[at]) << Format<Real>::kFraction));
  }
}

template <class Real>
inline Vector<Real> exp_of_negative(Vector<Real> x) {
  Vector<Real> one[1] = {x};
  exp_of_each_negative(one);
  return one[0];
}

// log(1 + x) for x from 0 to 1, as the series of 2 atanh(x / (2 + x)).
inline Doubles log_of_one_plus(Doubles x) {
  const Doubles ratio = x / (2 + x), square = ratio * ratio;
  Doubles series = {};
#pragma GCC unroll 16
  for (int odd = 31; odd > 0; odd -= 2) series = multiply_add(series, square, broadcast(2.0 / odd));
  return series * ratio;
}

}  // namespace genoml::GENOML_TARGET
