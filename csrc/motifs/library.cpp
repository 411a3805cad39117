#include "motifs/library.h"

#include <cmath>
#include <stdexcept>

#include "motifs/distribution.h"

namespace genoml {
namespace {

constexpr double kIntegerRange = 1000;
constexpr double kRoundingError = 1e-10;

}  // namespace

Library::Library(const std::vector<std::vector<double>>& log_odds, std::vector<double> background,
                 Encoding encoding, Unknown unknown, Threshold threshold,
                 std::optional<PriorDistribution> priors, const Parallel& parallel)
    : background_(std::move(background)),
      encoding_(encoding),
      unknown_(unknown),
      priors_(std::move(priors)),
      motifs_(log_odds.size()) {
  if (background_.size() != encoding_.size || motifs_.size() > kMaxMotifs ||
      std::isnan(threshold.value) ||
      (priors_ && priors_->log_odds.size() != priors_->weights.size())) {
    throw std::invalid_argument("a library's background, size, threshold or priors are invalid");
  }
  parallel.run(motifs_.size(), [&](size_t index, size_t) {
    motifs_[index] = make_integers(log_odds[index]);
    apply(threshold, motifs_[index]);
  });
  for (Motif& motif : motifs_) {
    max_width_ = std::max(max_width_, motif.width);
    motif.first_level = level_count_;
    level_count_ += motif.pvalues.size();
  }
}

Motif Library::make_integers(const std::vector<double>& log_odds) const {
  const size_t letters = encoding_.size;
  Motif motif;
  motif.width = log_odds.size() / letters;
  if (motif.width < 1 || motif.width > kMaxMotifWidth || log_odds.size() % letters != 0 ||
      !std::all_of(log_odds.begin(), log_odds.end(), [](double x) { return std::isfinite(x); })) {
    throw std::invalid_argument("a motif needs 1 to 1024 rows of finite scores");
  }
  double lowest = *std::min_element(log_odds.begin(), log_odds.end());
  double highest = *std::max_element(log_odds.begin(), log_odds.end());
  if (priors_) {
    lowest = std::min(lowest, priors_->lowest);
    highest = std::max(highest, priors_->highest);
  }
  motif.offset = std::floor(highest - lowest < kRoundingError ? highest - 1 : lowest);
  motif.scale = std::floor(kIntegerRange / (highest - motif.offset));
  if (!(motif.scale >= 1 && motif.scale < 1e9)) {
    throw std::invalid_argument("a motif's scores must span less than 1000 bits");
  }
  motif.shift = (motif.width + has_priors()) * motif.offset;

  motif.top = motif.worst = 0;
  for (size_t column = 0; column < motif.width; ++column) {
    const double* row = &log_odds[column * letters];
    const int best = motif.integer_of(*std::max_element(row, row + letters));
    const int worst = best - motif.integer_of(*std::min_element(row, row + letters));
    for (size_t code = 0; code < letters; ++code) {
      motif.shortfalls.push_back(best - motif.integer_of(row[code]));
    }
    motif.shortfalls.push_back(std::clamp(best - motif.integer_of(0), 0, worst));
    motif.top += best;
    motif.worst += worst;
  }
  if (priors_) {
    motif.prior_top = motif.integer_of(priors_->highest);
    for (double bin : priors_->log_odds) {
      motif.prior_top = std::max(motif.prior_top, motif.integer_of(bin));
    }
    motif.top += motif.prior_top;
    motif.worst += motif.prior_shortfall(priors_->lowest);
  }
  return motif;
}

// P(shortfall <= s) under the background for s up to `last_shortfall`, by exact convolution.
// Leaving out the rest of the distribution saves most of the work and changes no bit of the result.
std::vector<double> Library::tail(const Motif& motif, int last_shortfall) const {
  const size_t size = last_shortfall + 1;
  std::vector<double> masses(size), sums(size);
  size_t reach = priors_ ? size : 1;
  if (priors_) {
    for (size_t bin = 0; bin < priors_->weights.size(); ++bin) {
      const size_t shortfall = motif.prior_shortfall(priors_->log_odds[bin]);
      if (shortfall < size) masses[shortfall] += priors_->weights[bin];
    }
  } else {
    masses[0] = 1;
  }
  for (size_t column = 0; column < motif.width; ++column) {
    const uint16_t* row = &motif.shortfalls[column * (encoding_.size + 1)];
    reach = std::min(size, reach + *std::max_element(row, row + encoding_.size));
    std::fill_n(sums.begin(), reach, 0.0);
    for (size_t code = 0; code < encoding_.size; ++code) {
      add_shifted(masses.data(), reach, row[code], background_[code], sums.data());
    }
    masses.swap(sums);
  }
  double sum = 0;
  for (double& mass : masses) mass = std::min(1.0, sum += mass);
  return masses;
}

void Library::apply(Threshold threshold, Motif& motif) const {
  std::vector<double> pvalues;
  if (threshold.kind == Threshold::Kind::pvalue) {
    const double limit = threshold.value * (1 + kRoundingError);
    for (int last = 1024;; last *= 2) {
      pvalues = tail(motif, std::min(last, motif.worst));
      if (pvalues.back() > limit || last >= motif.worst) break;
    }
    motif.allowance = std::upper_bound(pvalues.begin(), pvalues.end(), limit) - pvalues.begin() - 1;
  } else {
    const double best = motif.bits(0);
    const double least = threshold.value * (threshold.kind == Threshold::Kind::bits ? 1 : best);
    const double allowance = std::floor((best - least + kRoundingError) * motif.scale);
    motif.allowance = int(std::clamp<double>(allowance, -1, motif.worst));
    pvalues = tail(motif, std::max(motif.allowance, 0));
  }
  const auto best = std::upper_bound(pvalues.begin(), pvalues.end() - 1, 0.0);
  motif.smallest_pvalue = *best;
  motif.pvalues.assign(pvalues.begin(), pvalues.begin() + (motif.allowance + 1));
}

void Library::pvalues(const uint32_t* motifs, const double* bits, size_t count,
                      const Parallel& parallel, double* out) const {
  std::vector<int> shortfalls(count), last_shortfalls(motifs_.size(), -1);
  for (size_t at = 0; at < count; ++at) {
    const Motif& motif = motifs_.at(motifs[at]);
    const double shortfall = std::round((motif.bits(0) - bits[at]) * motif.scale);
    // Rounding moves each column by up to a half, so the unrounded best may lie above the best.
    const bool is_possible = 2 * shortfall >= -double(motif.width + 1);
    shortfalls[at] = is_possible ? int(std::clamp<double>(shortfall, 0, motif.worst)) : -1;
    last_shortfalls[motifs[at]] = std::max(last_shortfalls[motifs[at]], shortfalls[at]);
  }
  std::vector<std::vector<double>> tails(motifs_.size());
  parallel.run(tails.size(), [&](size_t index, size_t) {
    if (last_shortfalls[index] >= 0) tails[index] = tail(motifs_[index], last_shortfalls[index]);
  });
  for (size_t at = 0; at < count; ++at) {
    const double beyond_best = std::isnan(bits[at]) ? bits[at] : 0;
    out[at] = shortfalls[at] >= 0 ? tails[motifs[at]][shortfalls[at]] : beyond_best;
  }
}

}  // namespace genoml
