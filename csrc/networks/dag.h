// A directed graph that keeps a topological order, so most checks for a cycle need no search
// (Marchetti-Spaccamela, Nanni and Rohnert 1996).
#pragma once

#include <algorithm>
#include <numeric>

#include "networks/family_scores.h"

namespace genoml {

class Dag {
 public:
  explicit Dag(size_t genes)
      : parents_(genes), children_(genes), order_(genes), ranks_(genes), marks_(genes) {
    std::iota(order_.begin(), order_.end(), 0);
    ranks_ = order_;
  }

  const Genes& parents(uint32_t gene) const { return parents_[gene]; }
  const Genes& order() const { return order_; }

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

  bool reverse(uint32_t parent, uint32_t child) {
    remove(parent, child);
    if (add(child, parent)) return true;
    add(parent, child);
    return false;
  }

 private:
  // Only those that come before `goal` can lead to it.
  bool marks_descendants_reaching(uint32_t from, uint32_t goal) {
    marks_[from] = ++mark_;
    pending_.assign(1, from);
    while (!pending_.empty()) {
      const uint32_t gene = pending_.back();
      pending_.pop_back();
      for (uint32_t child : children_[gene]) {
        if (child == goal) return true;
        if (ranks_[child] > ranks_[goal] || marks_[child] == mark_) continue;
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
