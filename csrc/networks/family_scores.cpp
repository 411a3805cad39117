#include "networks/family_scores.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/vector_kernels.h"

namespace genoml {
namespace {

// Correlations are shrunk by this share. It keeps a copy of a gene from leaving a variance so small
// that rounding would look like gains.
constexpr double kLeastVariance = 1e-5;

class GaussianScores : public FamilyScores {
 public:
  explicit GaussianScores(const Resample& data)
      : genes_(data.genes), samples_(data.count), correlations_(genes_ * genes_) {
    const auto dot = vector_kernels_for(chosen_instruction_set()).dot;
    std::vector<double> units(genes_ * data.count);
    for (size_t gene = 0; gene < genes_; ++gene) {
      double* own = &units[gene * data.count];
      for (size_t row = 0; row < data.count; ++row)
        own[row] = data.at(row, gene) - data.at(0, gene);
      const double mean = std::accumulate(own, own + data.count, 0.0) / samples_;
      std::for_each(own, own + data.count, [=](double& value) { value -= mean; });
      const double length = std::max(std::sqrt(dot(own, own, data.count)), 1e-150);
      std::for_each(own, own + data.count, [=](double& value) { value /= length; });
      for (size_t other = 0; other < gene; ++other) {
        correlations_[gene * genes_ + other] = correlations_[other * genes_ + gene] =
            (1 - kLeastVariance) * dot(own, &units[other * data.count], data.count);
      }
      correlations_[gene * genes_ + gene] = 1;
    }
  }

  // With the parents' Cholesky factor, an extra parent costs one triangular solve.
  double score(uint32_t child, const Genes& parents, const Genes& extras,
               double* with_extra) override {
    const size_t count = parents.size();
    for (size_t at = 0; at < count; ++at) {
      inverse_pivots_[at] = 1 / std::sqrt(project<1>(parents, at, &parents[at], factor_[at])[0]);
    }
    double own[kMostParents], others[kMostParents * kBatch];
    const double variance = project<1>(parents, count, &child, own)[0];
    const double cost = std::log(samples_) / 2;
    for (size_t first = 0; first < extras.size(); first += kBatch) {
      const size_t size = std::min(kBatch, extras.size() - first);
      uint32_t batch[kBatch] = {};
      std::copy_n(&extras[first], size, batch);
      const auto novelties = project<kBatch>(parents, count, batch, others);
      for (size_t lane = 0; lane < size; ++lane) {
        double shared = correlations_[child * genes_ + batch[lane]];
        for (size_t at = 0; at < count; ++at) shared -= own[at] * others[at * kBatch + lane];
        const double left = variance - shared * shared / novelties[lane];
        with_extra[first + lane] =
            -samples_ / 2 * std::log(std::max(left, kLeastVariance)) - cost * (count + 1);
      }
    }
    return -samples_ / 2 * std::log(variance) - cost * count;
  }

 private:
  static constexpr size_t kBatch = 8;  // a solve alone waits on each of its steps

  // Writes the parts of N genes along the first `onto` parents, and returns the variances left.
  template <size_t N>
  std::array<double, N> project(const Genes& parents, size_t onto, const uint32_t* genes,
                                double* parts) const {
    std::array<double, N> left, part;
    left.fill(1);
    for (size_t at = 0; at < onto; ++at) {
      const double* row = &correlations_[parents[at] * genes_];
      for (size_t lane = 0; lane < N; ++lane) part[lane] = row[genes[lane]];
      for (size_t before = 0; before < at; ++before) {
        for (size_t lane = 0; lane < N; ++lane)
          part[lane] -= factor_[at][before] * parts[before * N + lane];
      }
      for (size_t lane = 0; lane < N; ++lane) {
        part[lane] *= inverse_pivots_[at];
        left[lane] -= part[lane] * part[lane];
      }
      std::copy_n(part.begin(), N, parts + at * N);
    }
    for (double& variance : left) variance = std::max(variance, kLeastVariance);
    return left;
  }

  double factor_[kMostParents][kMostParents], inverse_pivots_[kMostParents];
  size_t genes_;
  double samples_;
  std::vector<double> correlations_;
};

class DiscreteScores : public FamilyScores {
 public:
  DiscreteScores(const Resample& data, double prior_samples)
      : samples_(data.count), levels_(data.genes * samples_), cells_(samples_) {
    for (size_t at = 0; at < levels_.size(); ++at) {
      levels_[at] = std::clamp(data.at(at % samples_, at / samples_), 0.0, kLevels - 1.0);
    }
    for (size_t genes = 0, cells = 1; genes < kMostParents + 2; ++genes, cells *= kLevels) {
      rising_[genes].push_back(0);
      for (size_t count = 0; count < samples_; ++count) {
        rising_[genes].push_back(rising_[genes].back() + std::log(prior_samples / cells + count));
      }
    }
  }

  // Only the settings of the parents that occur are numbered, so a table is never mostly empty.
  double score(uint32_t child, const Genes& parents, const Genes& extras,
               double* with_extra) override {
    size_t settings = 1;
    std::fill(cells_.begin(), cells_.end(), 0);
    for (uint32_t parent : parents) {
      counts_.assign(settings * kLevels, 0);
      settings = 0;
      for (size_t row = 0; row < samples_; ++row) {
        uint32_t& number = counts_[cells_[row] * kLevels + levels_[parent * samples_ + row]];
        if (number == 0) number = ++settings;
        cells_[row] = number - 1;
      }
    }
    const uint8_t* own = &levels_[child * samples_];
    for (size_t at = 0; at < extras.size(); ++at) {
      const uint8_t* extra = &levels_[extras[at] * samples_];
      with_extra[at] = table_score(settings * kLevels, parents.size() + 1, [&](size_t row) {
        return (cells_[row] * kLevels + extra[row]) * kLevels + own[row];
      });
    }
    return table_score(settings, parents.size(),
                       [&](size_t row) { return cells_[row] * kLevels + own[row]; });
  }

 private:
  template <class Cell>
  double table_score(size_t settings, size_t parents, Cell cell_of) {
    counts_.assign(settings * kLevels, 0);
    for (size_t row = 0; row < samples_; ++row) ++counts_[cell_of(row)];
    const double *of_setting = rising_[parents].data(), *of_cell = rising_[parents + 1].data();
    double score = 0;
    for (const uint32_t* own = counts_.data(); own < counts_.data() + counts_.size();
         own += kLevels) {
      score += of_cell[own[0]] + of_cell[own[1]] + of_cell[own[2]] -
               of_setting[own[0] + own[1] + own[2]];
    }
    return score;
  }

  size_t samples_;
  std::vector<uint8_t> levels_;
  std::vector<uint32_t> cells_, counts_;
  // For a table over so many genes, log Gamma(a + count) - log Gamma(a), with a a cell's prior.
  std::vector<double> rising_[kMostParents + 2];
};

}  // namespace

std::unique_ptr<FamilyScores> gaussian_scores(const Resample& data) {
  return std::make_unique<GaussianScores>(data);
}

std::unique_ptr<FamilyScores> discrete_scores(const Resample& data, double prior_samples) {
  return std::make_unique<DiscreteScores>(data, prior_samples);
}

}  // namespace genoml
