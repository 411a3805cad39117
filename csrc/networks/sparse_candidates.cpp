#include "networks/sparse_candidates.h"

#include <cmath>
#include <limits>
#include <random>

#include "common/cancellation.h"

namespace genoml {
namespace {

constexpr double kLeastGain = 1e-4;
constexpr double kLeastProgress = 1e-3;  // of a round, as a share of the first one's
constexpr double kFirstHeat = 0.3;       // as a share of what an edge gains on average
constexpr double kTieHeat = 0.01;  // turns only the edges whose direction the score cannot see
constexpr size_t kWarmSweeps = 40, kSweepsPerRound = 5;
constexpr size_t kMostColdSweeps = 100;
constexpr double kBarred = -std::numeric_limits<double>::infinity();

class Search {
 public:
  Search(FamilyScores& scores, size_t genes, const SearchSettings& settings, uint64_t seed)
      : scores_(scores),
        settings_(settings),
        dag_(genes),
        visits_(dag_.order()),
        candidates_(genes),
        with_extra_(genes),
        generator_(seed) {}

  Dag run() {
    choose_candidates();
    const double first_gain = climb();
    const double first_heat = kFirstHeat * first_gain / std::max<size_t>(1, dag_.edge_count());
    for (size_t done = 0; done < kWarmSweeps; ++done) {
      if (done % kSweepsPerRound == 0) choose_candidates();
      sweep(first_heat * (kWarmSweeps - done) / kWarmSweeps);
    }
    const size_t turns = std::clamp<size_t>(2000 / visits_.size(), 5, 200);  // as they are cheap
    for (size_t turn = 0; turn < turns; ++turn) sweep(kTieHeat);
    for (size_t round = 0; round < settings_.most_rounds; ++round) {
      choose_candidates();
      if (climb() <= kLeastProgress * first_gain) break;
    }
    return dag_;
  }

 private:
  const Genes& without_parent(uint32_t child, size_t at) {
    fewer_ = dag_.parents(child);
    fewer_.erase(fewer_.begin() + at);
    return fewer_;
  }

  const Genes& without_weakest_parent(uint32_t child) {
    std::vector<double> left;
    for (size_t at = 0; at < dag_.parents(child).size(); ++at) {
      left.push_back(score(child, without_parent(child, at)));
    }
    return without_parent(child, std::max_element(left.begin(), left.end()) - left.begin());
  }

  double score(uint32_t child, const Genes& parents, const Genes& extras = {}) {
    return scores_.score(child, parents, extras, with_extra_.data());
  }

  bool is_full(uint32_t gene) const { return dag_.parents(gene).size() == settings_.most_parents; }

  void choose_candidates() {
    std::vector<std::pair<double, uint32_t>> ranked;
    for (uint32_t child : visits_) {
      poll_cancellation();
      const Genes others = dag_.possible_parents(child);
      // A gene that is full can only trade a parent, most likely its weakest.
      score(child, is_full(child) ? without_weakest_parent(child) : dag_.parents(child), others);
      ranked.clear();
      for (size_t at = 0; at < others.size(); ++at)
        ranked.emplace_back(-with_extra_[at], others[at]);
      const auto last = ranked.begin() + std::min(settings_.candidates, ranked.size());
      std::partial_sort(ranked.begin(), last, ranked.end());
      candidates_[child] = dag_.parents(child);
      for (auto at = ranked.begin(); at != last; ++at) candidates_[child].push_back(at->second);
    }
  }

  double climb() {
    double gained = 0;
    for (size_t done = 0; done < kMostColdSweeps; ++done) {
      const double gain = sweep(0);
      if (gain == 0) break;
      gained += gain;
    }
    return gained;
  }

  // This and its steps return what they gained.
  double sweep(double heat) {
    poll_cancellation();
    std::shuffle(visits_.begin(), visits_.end(), generator_);
    double gained = 0;
    for (uint32_t child : visits_) {
      visited_parents_ = dag_.parents(child);
      for (uint32_t parent : visited_parents_) gained += reconsider(parent, child, heat);
      if (!is_full(child)) gained += choose_parent(child, kNoGene, heat);
    }
    return gained;
  }

  // Turns the edge round, or else keeps, replaces or drops it.
  double reconsider(uint32_t parent, uint32_t child, double heat) {
    dag_.remove(parent, child);
    if (!is_full(parent)) {
      const auto gain_of = [&](uint32_t from, uint32_t to) {
        extras_.assign(1, from);
        const double without = score(to, dag_.parents(to), extras_);
        return with_extra_[0] - without;
      };
      const double gain = gain_of(child, parent) - gain_of(parent, child);
      if (gain + heat * (noise() - noise()) > kLeastGain && dag_.add(child, parent)) return gain;
    }
    return choose_parent(child, parent, heat);
  }

  // Adds the best of the candidates, or none. The gain is over having `former` there.
  double choose_parent(uint32_t child, uint32_t former, double heat) {
    const Genes& parents = dag_.parents(child);
    extras_.clear();
    if (former != kNoGene) extras_.push_back(former);
    for (uint32_t gene : candidates_[child]) {
      if (gene != former && std::find(parents.begin(), parents.end(), gene) == parents.end())
        extras_.push_back(gene);
    }
    const size_t none = extras_.size(), present = former == kNoGene ? none : 0;
    with_extra_[none] = score(child, parents, extras_);
    drawn_.resize(none + 1);
    for (size_t at = 0; at <= none; ++at) drawn_[at] = with_extra_[at] + heat * noise();
    drawn_[present] += kLeastGain;
    for (;;) {
      const size_t best = std::max_element(drawn_.begin(), drawn_.end()) - drawn_.begin();
      if (best == none || dag_.add(extras_[best], child))
        return with_extra_[best] - with_extra_[present];
      drawn_[best] = kBarred;
    }
  }

  // Gumbel's, so that the best is drawn in proportion to exp(score / heat).
  double noise() {
    static const auto quantiles = [] {
      std::vector<double> values(1024);
      for (size_t at = 0; at < values.size(); ++at)
        values[at] = -std::log(-std::log((at + 0.5) / values.size()));
      return values;
    }();
    return quantiles[generator_() % 1024];
  }

  FamilyScores& scores_;
  const SearchSettings settings_;
  Dag dag_;
  Genes visits_, visited_parents_, extras_, fewer_;
  std::vector<Genes> candidates_;
  std::vector<double> with_extra_, drawn_;
  std::mt19937_64 generator_;
};

}  // namespace

Dag search_network(FamilyScores& scores, size_t genes, const SearchSettings& settings,
                   uint64_t seed) {
  return Search(scores, genes, settings, seed).run();
}

}  // namespace genoml
