// Sequential minimal optimisation, in two levels.
//
// The outer level picks a working set of a few hundred variables: the worst violators, and the free
// ones from the last set. The inner level runs second-order SMO on their small kernel matrix, in
// cache. Only the variables that moved then need whole rows, which are computed together, on all
// threads.
//
// Shrinking solves a smaller problem without the variables that seem settled at a bound, and then
// checks them. It costs new rows, so it waits until the larger problem has cost as much.
#pragma once

#include "common/parallel.h"
#include "svm/dual.h"
#include "svm/sources.h"

namespace genoml {

struct SmoSettings {
  Stopping stopping;
  size_t cache_bytes;
  bool shrinking;
};

// `start` need not be feasible.
Solution solve_by_smo(const Dual& dual, const KernelSource& source, std::vector<double> start,
                      const SmoSettings& settings, const Parallel& parallel);

}  // namespace genoml
