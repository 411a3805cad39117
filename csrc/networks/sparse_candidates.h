// The sparse-candidate search for a Bayesian network (Friedman, Nachman and Pe'er 1999).
//
// Each round gives every gene the few candidates that would add most to its parents, and then
// climbs by adding, removing and reversing edges, best first. A move changes one or two families,
// so only their moves are scored again. Between climbs, edges whose direction the score cannot see
// are turned at random, which opens moves that the last climb could not make.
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
