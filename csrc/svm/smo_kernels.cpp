#include "svm/smo_kernels.h"

#include "common/simd.h"

namespace genoml::GENOML_TARGET {
namespace {

constexpr double kInfinity = __builtin_inf();
// Stands in for a curvature that is not positive, as with indefinite kernels and repeated items.
constexpr double kLeastCurvature = 1e-12;

// The largest of the values shown, and the first place where it was.
class Largest {
 public:
  Largest() {
    for (size_t lane = 0; lane < kDoubleLanes; ++lane) next_[lane] = lane;
  }

  void show(Doubles values) {
    places_ = values > best_ ? next_ : places_;
    best_ = maximum(values, best_);
    next_ += kDoubleLanes;
  }

  size_t find(double& value) const {
    size_t best = 0;
    for (size_t lane = 1; lane < kDoubleLanes; ++lane) {
      const bool ties = best_[lane] == best_[best] && places_[lane] < places_[best];
      if (best_[lane] > best_[best] || ties) best = lane;
    }
    value = best_[best];
    return places_[best];
  }

 private:
  Doubles best_ = broadcast(-kInfinity);
  Vector<int64_t> places_ = {}, next_ = {};
};

// Second-order selection: Fan, Chen and Lin (2005).
size_t optimise(const WorkingProblem& problem, double tolerance, size_t most_steps) {
  const auto [size, kernel, lower, upper, coefficients, residuals, scratch] = problem;
  // A bar is 0 if the variable can move that way, and infinite if not.
  double *diagonal = scratch, *rise_bars = scratch + size, *fall_bars = scratch + 2 * size;
  const auto set_bars = [&problem, rise_bars, fall_bars](size_t at) {
    rise_bars[at] = problem.coefficients[at] < problem.upper[at] ? 0 : kInfinity;
    fall_bars[at] = problem.coefficients[at] > problem.lower[at] ? 0 : kInfinity;
  };
  for (size_t at = 0; at < size; ++at) {
    diagonal[at] = kernel[at * size + at];
    set_bars(at);
  }

  const float *rising_row = kernel, *falling_row = kernel;
  double step = 0;
  for (size_t steps = 0;; ++steps) {
    Largest highest;
    Doubles lowest = broadcast(kInfinity);
    for (size_t at = 0; at < size; at += kDoubleLanes) {
      const Doubles change = load_as_doubles(rising_row + at) - load_as_doubles(falling_row + at);
      const Doubles residual = load<Doubles>(residuals + at) - step * change;
      store(residuals + at, residual);
      highest.show(residual - load<Doubles>(rise_bars + at));
      lowest = minimum(residual + load<Doubles>(fall_bars + at), lowest);
    }
    double top, bottom = kInfinity, gain;
    const size_t rising = highest.find(top);
    for (size_t lane = 0; lane < kDoubleLanes; ++lane) bottom = minimum(bottom, lowest[lane]);
    if (!(top - bottom >= tolerance) || steps == most_steps) return steps;

    rising_row = kernel + rising * size;
    Largest best_gain;
    for (size_t at = 0; at < size; at += kDoubleLanes) {
      const Doubles other = load<Doubles>(residuals + at) + load<Doubles>(fall_bars + at);
      const Doubles gap = maximum(top - other, Doubles{}),
                    shared = load_as_doubles(rising_row + at);
      const Doubles curvature = diagonal[rising] + load<Doubles>(diagonal + at) - (shared + shared);
      best_gain.show(gap * gap / maximum(curvature, broadcast(kLeastCurvature)));
    }
    const size_t falling = best_gain.find(gain);
    if (!(gain > 0)) return steps;
    falling_row = kernel + falling * size;

    const double curvature = diagonal[rising] + diagonal[falling] - 2.0 * rising_row[falling];
    const double room_above = upper[rising] - coefficients[rising];
    const double room_below = coefficients[falling] - lower[falling];
    step = (top - residuals[falling]) / maximum(curvature, kLeastCurvature);
    step = minimum(step, minimum(room_above, room_below));
    coefficients[rising] = step == room_above ? upper[rising] : coefficients[rising] + step;
    coefficients[falling] = step == room_below ? lower[falling] : coefficients[falling] - step;
    set_bars(rising);
    set_bars(falling);
  }
}

template <size_t kRows>
inline void add_some_rows(const float* const* rows, const double* weights, size_t begin, size_t end,
                          double* __restrict sums) {
  for (; begin + kDoubleLanes <= end; begin += kDoubleLanes) {
    Doubles sum = load<Doubles>(sums + begin);
#pragma GCC unroll 8
    for (size_t row = 0; row < kRows; ++row)
      sum += weights[row] * load_as_doubles(rows[row] + begin);
    store(sums + begin, sum);
  }
  for (; begin < end; ++begin) {
    for (size_t row = 0; row < kRows; ++row) sums[begin] += weights[row] * rows[row][begin];
  }
}

void add_rows(const float* const* rows, const double* weights, size_t count, size_t begin,
              size_t end, double* sums) {
  size_t row = 0;
  for (; row + 6 <= count; row += 6) add_some_rows<6>(rows + row, weights + row, begin, end, sums);
  for (; row < count; ++row) add_some_rows<1>(rows + row, weights + row, begin, end, sums);
}

}  // namespace

const SmoKernels smo_kernels = {optimise, add_rows};

}  // namespace genoml::GENOML_TARGET
