// Forward-backward over whole chains, on all threads and in memory that does not grow with them.
//
// Chains are cut into chunks that depend on the data alone. A chunk guesses the messages at its
// ends by warming up over its neighbours, which works because most chains soon forget where they
// began. Each guess is then checked against what the neighbour really sent. Chunks that guessed
// wrong are done again, in order if need be, so a chain that never forgets is still exact.
#pragma once

#include <cstdint>
#include <vector>

#include "common/parallel.h"
#include "hmm/emissions.h"

namespace genoml {

// The first bin that no path reaches, if there is one. The other results then mean nothing.
struct Impossible {
  size_t chain = SIZE_MAX;
  size_t bin = SIZE_MAX;
};

struct Likelihoods {
  std::vector<double> by_chain;
  Impossible impossible;
};

// Each may be null. The arrays have the bins of all chains, one chain after another.
struct Wanted {
  HmmStatistics* statistics = nullptr;
  double* posteriors = nullptr;
  uint16_t* likeliest = nullptr;
};

Likelihoods forward_backward(const HmmModel& model, const Observations& observations,
                             const Wanted& wanted, const Parallel& parallel);

}  // namespace genoml
