#include "networks/sparse_candidates.h"

#include <cmath>
#include <queue>
#include <random>
#include <tuple>

#include "common/cancellation.h"

namespace genoml {
namespace {

constexpr double kLeastGain = 1e-4;
constexpr double kLeastProgress = 1e-3;  // of a round, as a share of all that was gained

bool contains(const Genes& genes, uint32_t gene) {
  return std::find(genes.begin(), genes.end(), gene) != genes.end();
}

class Search {
 public:
  Search(FamilyScores& scores, size_t genes, const SearchSettings& settings, uint64_t seed)
      : scores_(scores),
        settings_(settings),
        dag_(genes),
        candidates_(genes),
        versions_(genes),
        with_extra_(genes),
        generator_(seed) {}

  Dag run() {
    const size_t turns = std::clamp<size_t>(2000 / candidates_.size(), 5, 50);  // as they are cheap
    double gained = 0;
    for (size_t round = 0; round < settings_.most_rounds; ++round) {
      for (uint32_t gene = 0; gene < candidates_.size(); ++gene) choose_candidates(gene);
      double gain = climb();
      for (size_t turn = 0; turn < turns; ++turn) {
        turn_covered_edges();
        gain += climb();
      }
      gained += gain;
      if (gain <= kLeastProgress * gained) break;
    }
    return dag_;
  }

 private:
  enum class Kind { add, remove, reverse };
  struct Move {
    double gain;
    uint64_t lot;  // breaks ties, such as between the two directions of a first edge
    Kind kind;
    uint32_t parent, child, parent_version, child_version;

    bool operator<(const Move& other) const {
      return std::tie(gain, lot) < std::tie(other.gain, other.lot);
    }
  };

  void choose_candidates(uint32_t child) {
    const Genes& parents = dag_.parents(child);
    Genes others;
    for (uint32_t gene = 0; gene < candidates_.size(); ++gene) {
      if (gene != child && !contains(parents, gene)) others.push_back(gene);
    }
    poll_cancellation();
    candidates_[child] = parents;
    if (parents.size() == settings_.most_parents) return;
    scores_.score(child, parents, others, with_extra_.data());
    std::vector<std::pair<double, uint32_t>> ranked;
    for (size_t at = 0; at < others.size(); ++at) ranked.emplace_back(-with_extra_[at], others[at]);
    const auto last = ranked.begin() + std::min(settings_.candidates, ranked.size());
    std::partial_sort(ranked.begin(), last, ranked.end());
    for (auto at = ranked.begin(); at != last; ++at) candidates_[child].push_back(at->second);
  }

  void offer(double gain, Kind kind, uint32_t parent, uint32_t child) {
    // Rounded, or else rounding errors would break ties the same way in every bootstrap sample.
    gain = std::floor(gain / kLeastGain) * kLeastGain;
    if (gain > 0)
      moves_.push({gain, generator_(), kind, parent, child, versions_[parent], versions_[child]});
  }

  void offer_moves(uint32_t child) {
    const Genes& parents = dag_.parents(child);
    extras_.clear();
    for (uint32_t gene : candidates_[child]) {
      if (parents.size() < settings_.most_parents && !contains(parents, gene))
        extras_.push_back(gene);
    }
    const double present = scores_.score(child, parents, extras_, with_extra_.data());
    for (size_t at = 0; at < extras_.size(); ++at) {
      offer(with_extra_[at] - present, Kind::add, extras_[at], child);
    }
    for (size_t at = 0; at < parents.size(); ++at) {
      const uint32_t parent = parents[at];
      fewer_ = parents;
      fewer_.erase(fewer_.begin() + at);
      const double gain = scores_.score(child, fewer_, {}, nullptr) - present;
      offer(gain, Kind::remove, parent, child);
      if (dag_.parents(parent).size() == settings_.most_parents) continue;
      extras_.assign(1, child);
      double turned;
      const double before = scores_.score(parent, dag_.parents(parent), extras_, &turned);
      offer(gain + turned - before, Kind::reverse, parent, child);
    }
  }

  bool apply(const Move& move) {
    const auto [gain, lot, kind, parent, child, parent_version, child_version] = move;
    if (child_version != versions_[child]) return false;
    if (kind == Kind::remove) {
      dag_.remove(parent, child);
      return true;
    }
    if (kind == Kind::add) return dag_.add(parent, child);
    return parent_version == versions_[parent] && dag_.reverse(parent, child);
  }

  // A move that was stale or would have closed a cycle gets its chance in the next sweep.
  double climb() {
    double gained = 0;
    for (double before = -1; gained > before;) {
      before = gained;
      for (uint32_t gene = 0; gene < candidates_.size(); ++gene) offer_moves(gene);
      while (!moves_.empty()) {
        const Move move = moves_.top();
        moves_.pop();
        if (!apply(move)) continue;
        gained += move.gain;
        ++versions_[move.child];
        if (move.kind == Kind::reverse) {
          ++versions_[move.parent];
          offer_moves(move.parent);
        }
        offer_moves(move.child);
        poll_cancellation();
      }
    }
    return gained;
  }

  // An edge is covered if its ends have the same other parents (Chickering 1995).
  void turn_covered_edges() {
    for (uint32_t child = 0; child < candidates_.size(); ++child) {
      const Genes parents = dag_.parents(child);
      const auto covered = std::find_if(parents.begin(), parents.end(), [&](uint32_t parent) {
        const Genes& own = dag_.parents(parent);
        return own.size() + 1 == parents.size() &&
               std::all_of(own.begin(), own.end(),
                           [&](uint32_t gene) { return contains(parents, gene); });
      });
      if (covered != parents.end() && generator_() % 2) dag_.reverse(*covered, child);
    }
  }

  FamilyScores& scores_;
  const SearchSettings settings_;
  Dag dag_;
  std::vector<Genes> candidates_;
  Genes versions_, extras_, fewer_;
  std::vector<double> with_extra_;
  std::priority_queue<Move> moves_;
  std::mt19937_64 generator_;
};

}  // namespace

Dag search_network(FamilyScores& scores, size_t genes, const SearchSettings& settings,
                   uint64_t seed) {
  return Search(scores, genes, settings, seed).run();
}

}  // namespace genoml
