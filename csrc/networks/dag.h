// A directed graph that keeps a topological order, so most checks for a cycle need no search
// (Marchetti-Spaccamela, Nanni and Rohnert 1996).
#pragma once

#include <algorithm>
#include <numeric>

#include "networks/family_scores.h"

namespace genoml {

constexpr uint32_t kNoGene = UINT32_MAX;

class Dag {
 public:
  explicit Dag(size_t genes)
      : parents_(genes), children_(genes), order_(genes), ranks_(genes), marks_(genes) {
    std::iota(order_.begin(), order_.end(), 0);
    ranks_ = order_;
  }

  const Genes& parents(uint32_t gene) const { return parents_[gene]; }
  const Genes& order() const { return order_; }

  size_t edge_count() const {
    size_t count = 0;
    for (const Genes& own : parents_) count += own.size();
    return count;
  }

  // The genes that are not yet its parents and would close no cycle.
  Genes possible_parents(uint32_t child) {
    marks_descendants_reaching(child, kNoGene);
    for (uint32_t parent : parents_[child]) marks_[parent] = mark_;
    Genes genes;
    for (uint32_t gene = 0; gene < marks_.size(); ++gene) {
      if (marks_[gene] != mark_) genes.push_back(gene);
    }
    return genes;
  }

  // Unless that would close a cycle.
  bool add(uint32_t parent, uint32_t child) {
    if (ranks_[parent] > ranks_[child]) {
      if (marks_descendants_reaching(child, parent)) return false;
      const auto first = order_.begin() + ranks_[child], last = order_.begin() + ranks_[parent] + 1;
      std::stable_partition(first, last, [&](uint32_t gene) { return marks_[gene] != mark_; });
      for (auto at = first; at != last; ++at) ranks_[*at] = at - order_.begin();
    }
    parents_[child].push_back(parent);
    children_[parent].push_back(child);
    return true;
  }

  void remove(uint32_t parent, uint32_t child) {
    parents_[child].erase(std::find(parents_[child].begin(), parents_[child].end(), parent));
    children_[parent].erase(std::find(children_[parent].begin(), children_[parent].end(), child));
  }

 private:
  // Only those that come before `goal` can lead to it.
  bool marks_descendants_reaching(uint32_t from, uint32_t goal) {
    const uint32_t last_rank = goal == kNoGene ? kNoGene : ranks_[goal];
    marks_[from] = ++mark_;
    pending_.assign(1, from);
    while (!pending_.empty()) {
      const uint32_t gene = pending_.back();
      pending_.pop_back();
      for (uint32_t child : children_[gene]) {
        if (child == goal) return true;
        if (ranks_[child] > last_rank || marks_[child] == mark_) continue;
        marks_[child] = mark_;
        pending_.push_back(child);
      }
    }
    return false;
  }

  std::vector<Genes> parents_, children_;
  Genes order_, ranks_, pending_;
  std::vector<uint64_t> marks_;
  uint64_t mark_ = 0;
};

}  // namespace genoml
