#include "svm/dual.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace genoml {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace

void check_finite(double value) {
  if (std::isfinite(value)) return;
  throw std::invalid_argument(
      "the kernel's values are too large or not numbers; scale the data down");
}

Extremes extremes(const Dual& dual, const Solution& solution) {
  Extremes found{-kInfinity, kInfinity};
  double zero_if_finite = 0;
  for (size_t at = 0; at < dual.size(); ++at) {
    const double value = solution.coefficients[at], residual = solution.residuals[at];
    constexpr double kBarred[2] = {kInfinity, 0};
    found.highest_rising =
        std::max(found.highest_rising, residual - kBarred[value < dual.upper[at]]);
    found.lowest_falling =
        std::min(found.lowest_falling, residual + kBarred[value > dual.lower[at]]);
    zero_if_finite += residual - residual;
  }
  check_finite(zero_if_finite);
  return found;
}

double bias(const Dual& dual, const Solution& solution) {
  double sum = 0, free = 0;
  for (size_t at = 0; at < dual.size(); ++at) {
    const double value = solution.coefficients[at];
    if (value <= dual.lower[at] || value >= dual.upper[at]) continue;
    sum += solution.residuals[at];
    ++free;
  }
  if (free > 0) return sum / free;
  const auto [rising, falling] = extremes(dual, solution);
  if (std::isinf(rising)) return std::isinf(falling) ? 0 : falling;
  return std::isinf(falling) ? rising : (rising + falling) / 2;
}

// The sum falls piecewise linearly with the shift: Newton's method, inside a bracket.
double project(const Dual& dual, std::vector<double>& point, double guessed_shift) {
  double shift = guessed_shift, low = -kInfinity, high = kInfinity, stride = 1;
  for (int round = 0; round < 200; ++round) {
    double excess = -dual.total, scale = std::abs(dual.total);
    size_t free = 0;
    for (size_t at = 0; at < dual.size(); ++at) {
      const double moved = point[at] - shift;
      const double clipped = std::min(std::max(moved, dual.lower[at]), dual.upper[at]);
      excess += clipped;
      scale += std::abs(clipped);
      free += moved == clipped;
    }
    if (std::abs(excess) <= 1e-14 * scale) break;
    (excess > 0 ? low : high) = shift;
    double next = shift + excess / free;
    if (!(low < next && next < high)) {
      next = std::isinf(high - low) ? shift + std::copysign(stride *= 4, excess) : (low + high) / 2;
    }
    if (next == low || next == high) break;
    shift = next;
  }
  for (size_t at = 0; at < dual.size(); ++at) {
    point[at] = std::min(std::max(point[at] - shift, dual.lower[at]), dual.upper[at]);
  }
  return shift;
}

Distinct::Distinct(const std::vector<uint32_t>& variables) : items(variables) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
  for (uint32_t item : variables) {
    places.push_back(std::lower_bound(items.begin(), items.end(), item) - items.begin());
  }
}

}  // namespace genoml
