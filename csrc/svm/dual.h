// The dual problem that classification, regression and novelty detection all are:
//
//   minimise c'Kc / 2 - t'c   with   lower <= c <= upper   and   sum(c) = total.
//
// A coefficient c is LIBSVM's alpha times its label. Its residual r = t - Kc is how far the score,
// without the bias, falls short of its target. At the optimum, no variable that can rise has a
// larger residual than one that can fall. Both solvers stop when the largest such gap is below the
// tolerance, which is LIBSVM's rule.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace genoml {

struct Dual {
  std::vector<uint32_t> items;  // each variable's row of the kernel; regression has two for a row
  std::vector<double> targets;
  std::vector<double> lower;
  std::vector<double> upper;  // a variable with no room is held out, and only gets its residual
  double total = 0;

  size_t size() const { return items.size(); }
};

struct Solution {
  std::vector<double> coefficients;
  std::vector<double> residuals;
  size_t iterations = 0;
  bool converged = false;
};

struct Stopping {
  double tolerance;
  size_t most_iterations;
};

struct Extremes {
  double highest_rising;
  double lowest_falling;

  double gap() const { return highest_rising - lowest_falling; }
};

// Throws if the kernel has led to this value and it is not finite.
void check_finite(double value);

// Throws if a residual is not finite.
Extremes extremes(const Dual& dual, const Solution& solution);

double bias(const Dual& dual, const Solution& solution);

// Moves `point` to the nearest feasible one, clip(point - shift), and returns the shift.
double project(const Dual& dual, std::vector<double>& point, double guessed_shift = 0);

// The distinct items of some variables, ascending, and each variable's place among them.
struct Distinct {
  explicit Distinct(const std::vector<uint32_t>& variables);

  std::vector<uint32_t> items;
  std::vector<uint32_t> places;
};

}  // namespace genoml
