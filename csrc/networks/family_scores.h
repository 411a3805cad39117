// How well some parents explain a gene. A Bayesian network's score is the sum over its genes.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace genoml {

using Genes = std::vector<uint32_t>;

constexpr size_t kMostParents = 8;
constexpr size_t kLevels = 3;

// Some rows, perhaps repeated, of a matrix of samples x genes.
struct Resample {
  const double* values;
  size_t genes;
  const int64_t* rows;
  size_t count;

  double at(size_t row, size_t gene) const { return values[rows[row] * genes + gene]; }
};

class FamilyScores {
 public:
  virtual ~FamilyScores() = default;

  // Returns the score of `child` under `parents`, and writes it with each of `extras` added in
  // turn.
  virtual double score(uint32_t child, const Genes& parents, const Genes& extras,
                       double* with_extra) = 0;
};

// Linear regressions, by the Bayesian information criterion. It keeps all correlations.
std::unique_ptr<FamilyScores> gaussian_scores(const Resample& data);

// Tables of the levels 0, 1 and 2, by the marginal likelihood under a uniform prior (BDeu).
std::unique_ptr<FamilyScores> discrete_scores(const Resample& data, double prior_samples);

}  // namespace genoml
