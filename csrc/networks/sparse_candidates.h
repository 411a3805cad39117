// The sparse-candidate search for a Bayesian network (Friedman, Nachman and Pe'er 1999).
//
// Each round gives every gene the few candidates that would add most to its parents, and then
// sweeps over the genes, adding, dropping, replacing and reversing edges. The first rounds are
// annealed, as a plain climb stops wherever its first edges happened to point. Then edges whose
// direction the score cannot see are turned at random, which opens moves too small to have counted
// in the heat. The last rounds climb until no move gains.
#pragma once

#include "networks/dag.h"

namespace genoml {

struct SearchSettings {
  size_t candidates;
  size_t most_parents;
  size_t most_rounds;
};

Dag search_network(FamilyScores& scores, size_t genes, const SearchSettings& settings,
                   uint64_t seed);

}  // namespace genoml
