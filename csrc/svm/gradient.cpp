#include "svm/gradient.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

namespace genoml {
namespace {

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  double sum = 0;
  for (size_t at = 0; at < a.size(); ++at) sum += a[at] * b[at];
  return sum;
}

// The last few values of a series.
class Recent {
 public:
  explicit Recent(size_t count) : count_(count) {}

  void add(double value) {
    values_.push_back(value);
    if (values_.size() > count_) values_.pop_front();
  }
  double lowest() const { return *std::min_element(values_.begin(), values_.end()); }
  double highest() const { return *std::max_element(values_.begin(), values_.end()); }

 private:
  size_t count_;
  std::deque<double> values_;
};

// The variance of the change of the residuals over the variables that moved, times their number.
// Its mean goes into the bias, and says nothing about the curvature.
double spread_of_change(const std::vector<double>& direction, const std::vector<double>& change) {
  double sum = 0, squares = 0, moved = 0;
  for (size_t at = 0; at < direction.size(); ++at) {
    const double counts = direction[at] != 0;
    sum += counts * change[at];
    squares += counts * change[at] * change[at];
    moved += counts;
  }
  return squares - sum * sum / moved;
}

}  // namespace

Solution solve_by_gradients(const Dual& dual, size_t item_count, const Product& product,
                            std::vector<double> start, Stopping stopping) {
  const size_t size = dual.size();
  project(dual, start);
  Solution solution{std::move(start), dual.targets};
  std::vector<double>&coefficients = solution.coefficients, &residuals = solution.residuals;

  std::vector<double> by_item(item_count), products(item_count), change(size);
  const auto multiply = [&](const std::vector<double>& vector, bool precise) {
    std::fill(by_item.begin(), by_item.end(), 0);
    for (size_t at = 0; at < size; ++at) by_item[dual.items[at]] += vector[at];
    product(by_item.data(), products.data(), precise);
    for (size_t at = 0; at < size; ++at) change[at] = products[dual.items[at]];
  };
  const auto refresh = [&] {
    multiply(coefficients, true);
    for (size_t at = 0; at < size; ++at) residuals[at] = dual.targets[at] - change[at];
  };
  if (dot(coefficients, coefficients) > 0) refresh();

  std::vector<double> goal(size), direction(size);
  Recent objectives(20), short_lengths(3);
  double objective = 0, length = 1, level = 0, threshold = 0.5;
  for (bool is_fresh = true;;) {
    solution.converged = extremes(dual, solution).gap() < stopping.tolerance;
    if (solution.converged || solution.iterations >= stopping.most_iterations) {
      if (std::exchange(is_fresh, true)) return solution;
      refresh();
      continue;
    }
    is_fresh = false;
    ++solution.iterations;

    for (size_t at = 0; at < size; ++at)
      goal[at] = coefficients[at] + length * (residuals[at] - level);
    level += project(dual, goal) / length;
    double descent = 0;
    for (size_t at = 0; at < size; ++at) {
      direction[at] = goal[at] - coefficients[at];
      descent += direction[at] * (residuals[at] - level);
    }
    multiply(direction, false);
    const double curvature = dot(direction, change);

    // The whole step is taken unless it undoes the progress of the last several.
    objectives.add(objective);
    const bool overshoots = objective + curvature / 2 - descent > objectives.highest();
    const double share = overshoots && curvature > descent ? descent / curvature : 1;
    objective += share * (share * curvature / 2 - descent);
    for (size_t at = 0; at < size; ++at) {
      coefficients[at] = share == 1 ? goal[at] : coefficients[at] + share * direction[at];
      residuals[at] -= share * change[at];
    }

    const double spread = spread_of_change(direction, change);
    if (curvature > 0 && spread > 0) {
      const double long_length = dot(direction, direction) / curvature;
      short_lengths.add(curvature / spread);
      const bool is_short = curvature / spread < threshold * long_length;
      length = is_short ? short_lengths.lowest() : long_length;
      threshold *= is_short ? 0.9 : 1.1;
    } else {
      length *= 10;
    }
    length = std::clamp(length, 1e-30, 1e8);
  }
}

}  // namespace genoml
