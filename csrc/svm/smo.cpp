#include "svm/smo.h"

#include <algorithm>
#include <utility>

#include "common/buffer.h"
#include "svm/row_cache.h"
#include "svm/smo_kernels.h"

namespace genoml {
namespace {

constexpr size_t kWorkingSetSize = 512;
constexpr size_t kStepsPerVariable = 20;
constexpr double kStepCost = 1;  // nanoseconds per variable of the working set

class Smo {
 public:
  Smo(const Dual& dual, const KernelSource& source, const SmoSettings& settings,
      const Parallel& parallel, Solution& solution)
      : dual_(dual),
        source_(source),
        settings_(settings),
        parallel_(parallel),
        solution_(solution),
        distinct_(dual.items),
        cache_(source, distinct_.items, settings.cache_bytes) {}

  // Sets coefficients and brings the residuals along.
  void move(const std::vector<uint32_t>& variables, const double* values) {
    by_place_.resize(distinct_.items.size());
    for (size_t at = 0; at < variables.size(); ++at) {
      double& coefficient = solution_.coefficients[variables[at]];
      by_place_[distinct_.places[variables[at]]] += values[at] - coefficient;
      coefficient = values[at];
    }
    std::vector<uint32_t> rows;
    std::vector<double> changes;
    for (uint32_t variable : variables) {
      const uint32_t place = distinct_.places[variable];
      if (by_place_[place] == 0) continue;
      rows.push_back(place);
      changes.push_back(std::exchange(by_place_[place], 0));
    }
    cache_.combine(rows, changes, sums_, parallel_);
    for (size_t at = 0; at < dual_.size(); ++at) {
      solution_.residuals[at] -= sums_[distinct_.places[at]];
    }
  }

  void run() {
    const Stopping& stopping = settings_.stopping;
    while (true) {
      const Extremes found = extremes(dual_, solution_);
      solution_.converged = found.gap() < stopping.tolerance;
      if (solution_.converged || solution_.iterations >= stopping.most_iterations) return;
      const size_t before = solution_.iterations;
      if (!(settings_.shrinking && try_shrinking(found))) {
        choose_working_set(found);
        optimise_working_set(found.gap());
      }
      if (solution_.iterations == before) return;
    }
  }

 private:
  bool can_rise(size_t at) const { return solution_.coefficients[at] < dual_.upper[at]; }
  bool can_fall(size_t at) const { return solution_.coefficients[at] > dual_.lower[at]; }

  bool try_shrinking(Extremes found) {
    std::vector<uint32_t> active;
    size_t free = 0;
    for (size_t at = 0; at < dual_.size(); ++at) {
      const double residual = solution_.residuals[at];
      const bool may_rise = can_rise(at) & (residual >= found.lowest_falling);
      if (may_rise | (can_fall(at) & (residual <= found.highest_rising))) active.push_back(at);
      free += can_rise(at) & can_fall(at);
    }
    const double rows = std::max(free, active.size() / 2);
    const double cost = source_.entry_cost * rows * (active.size() + dual_.size());
    if (2 * active.size() > dual_.size() || work_ < cost) return false;
    work_ = 0;

    Dual smaller;
    Solution part{{}, {}, solution_.iterations};
    for (uint32_t at : active) {
      smaller.items.push_back(dual_.items[at]);
      smaller.lower.push_back(dual_.lower[at]);
      smaller.upper.push_back(dual_.upper[at]);
      part.coefficients.push_back(solution_.coefficients[at]);
      part.residuals.push_back(solution_.residuals[at]);
    }
    SmoSettings own = settings_;
    own.cache_bytes = cache_.make_room(active.size() * active.size() * sizeof(float));
    Smo(smaller, source_, own, parallel_, part).run();
    solution_.iterations = part.iterations;
    move(active, part.coefficients.data());
    return true;
  }

  void choose_working_set(Extremes found) {
    std::vector<uint32_t> chosen;
    if (dual_.size() <= 2 * kWorkingSetSize) {
      chosen = indices_below(dual_.size());
    } else {
      std::vector<uint8_t> is_chosen(dual_.size());
      const auto choose = [&](uint32_t at) {
        if (!std::exchange(is_chosen[at], true)) chosen.push_back(at);
      };
      // Those that came last are kept first, so that the set turns over.
      for (auto at = set_.rbegin(); at != set_.rend() && chosen.size() < kWorkingSetSize / 2;
           ++at) {
        if (can_rise(*at) && can_fall(*at)) choose(*at);
      }
      std::reverse(chosen.begin(), chosen.end());
      const size_t wanted = (kWorkingSetSize - chosen.size()) / 2;
      for (const double sign : {1.0, -1.0}) {
        const double threshold = sign > 0 ? found.lowest_falling : -found.highest_rising;
        std::vector<std::pair<double, uint32_t>> violators;
        double cutoff = threshold;
        const auto keep_worst = [&] {
          if (violators.size() <= wanted) return;
          std::nth_element(violators.begin(), violators.begin() + wanted, violators.end());
          cutoff = -violators[wanted].first;
          violators.resize(wanted);
        };
        for (size_t at = 0; at < dual_.size(); ++at) {
          const double violation = sign * solution_.residuals[at];
          if ((violation > cutoff) & (sign > 0 ? can_rise(at) : can_fall(at)) & !is_chosen[at]) {
            violators.emplace_back(-violation, at);
            if (violators.size() == 3 * wanted) keep_worst();
          }
        }
        keep_worst();
        std::sort(violators.begin(), violators.end());
        for (const auto& violator : violators) choose(violator.second);
      }
    }
    if (chosen == set_) return;

    set_ = std::move(chosen);
    const size_t size = round_up(set_.size(), kSmoPadding);
    std::vector<uint32_t> places;
    for (uint32_t at : set_) places.push_back(distinct_.places[at]);
    float* kernel = kernel_.reserve(size * size);
    for (size_t row = 0; row < size; ++row) {
      std::fill(kernel + row * size + (row < set_.size() ? set_.size() : 0),
                kernel + (row + 1) * size, 0);
    }
    cache_.square(places, kernel, size, parallel_);
    for (size_t at = 0; at < set_.size(); ++at) check_finite(kernel[at * size + at]);
  }

  void optimise_working_set(double gap) {
    const size_t size = round_up(set_.size(), kSmoPadding);
    double* lower = numbers_.reserve(7 * size);
    double *upper = lower + size, *coefficients = upper + size, *residuals = coefficients + size;
    std::fill_n(lower, 4 * size, 0);
    for (size_t at = 0; at < set_.size(); ++at) {
      lower[at] = dual_.lower[set_[at]];
      upper[at] = dual_.upper[set_[at]];
      coefficients[at] = solution_.coefficients[set_[at]];
      residuals[at] = solution_.residuals[set_[at]];
    }
    // Solving a part of the problem exactly would be wasted, as the rest is about to change it.
    const Stopping& stopping = settings_.stopping;
    const double relaxed = set_.size() == dual_.size() ? 0 : 0.1 * gap;
    const size_t steps = simd_.optimise(
        {size, kernel_.data(), lower, upper, coefficients, residuals, residuals + size},
        std::max(relaxed, 0.999 * stopping.tolerance),
        std::min(kStepsPerVariable * size, stopping.most_iterations - solution_.iterations));
    solution_.iterations += steps;

    size_t moved = 0;
    for (size_t at = 0; at < set_.size(); ++at) {
      moved += coefficients[at] != solution_.coefficients[set_[at]];
    }
    // The estimate ignores the cache, so that its size does not change the result.
    const double entry_cost = std::min(source_.entry_cost, 0.25 + source_.entry_cost / 10);
    work_ += kStepCost * steps * size + (entry_cost * moved + 10) * dual_.size();
    move(set_, coefficients);
  }

  const Dual& dual_;
  const KernelSource& source_;
  const SmoSettings& settings_;
  const Parallel& parallel_;
  Solution& solution_;
  const SmoKernels& simd_ = smo_kernels_for(chosen_instruction_set());
  const Distinct distinct_;
  RowCache cache_;
  std::vector<uint32_t> set_;
  Buffer<float> kernel_;
  Buffer<double> numbers_;
  std::vector<double> by_place_, sums_;
  double work_ = 0;  // rough nanoseconds since the last shrinking
};

}  // namespace

Solution solve_by_smo(const Dual& dual, const KernelSource& source, std::vector<double> start,
                      const SmoSettings& settings, const Parallel& parallel) {
  Solution solution{std::vector<double>(dual.size()), dual.targets};
  Smo smo(dual, source, settings, parallel, solution);
  project(dual, start);
  smo.move(indices_below(dual.size()), start.data());
  smo.run();
  return solution;
}

}  // namespace genoml
