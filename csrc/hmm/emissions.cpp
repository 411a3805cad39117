#include "hmm/emissions.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace genoml {
namespace {

Features mixture_features(const Emissions::Scratch& scratch) {
  return {scratch.mixture_features[0], 3, 3};
}

}  // namespace

double gaussian_origin(size_t size, const double* means, const double* variances) {
  double sum = 0, weights = 0;
  for (size_t at = 0; at < size; ++at) {
    sum += means[at] / variances[at];
    weights += 1 / variances[at];
  }
  return sum / weights;
}

GaussianTrack gaussian_track(size_t states, size_t components, const double* means,
                             const double* variances, const double* weights) {
  const size_t size = states * components;
  GaussianTrack track{gaussian_origin(size, means, variances), components,
                      std::vector<double>(3 * size)};
  for (size_t at = 0; at < size; ++at) {
    const double mean = means[at] - track.origin, precision = 1 / variances[at];
    const double scale =
        std::log(std::max(weights[at], 1e-300)) + std::log(precision / (2 * M_PI)) / 2;
    double* terms = &track.terms[at % components * 3 * states + at / components];
    terms[0] = scale - mean * mean * precision / 2;
    terms[states] = mean * precision;
    terms[2 * states] = -precision / 2;
    if (!std::isfinite(terms[0])) {
      throw std::invalid_argument("a Gaussian needs a finite mean and a variance above 0");
    }
  }
  return track;
}

Emissions::Scratch::Scratch(const Emissions& emissions)
    : features(3 * emissions.part_step_, 1),
      gathered(kPieceBins, emissions.plain_tracks_.size()),
      mixture_features(kPieceBins, 3),
      part(kPieceBins, emissions.shape_.stride),
      whole(kPieceBins, emissions.shape_.stride) {
  std::iota(in_order, in_order + kPieceBins, 0);
}

Emissions::Emissions(const HmmModel& model, const Observations& observations, Shape shape)
    : model_(model),
      observations_(observations),
      shape_(shape),
      simd_(hmm_kernels_for(chosen_instruction_set())),
      constants_(1, shape.stride, -INFINITY),
      padding_(1, shape.stride, -INFINITY) {
  const size_t states = shape.states;
  std::fill_n(constants_[0], states, 0);
  std::fill_n(padding_[0], states, 0);
  for (const CodedColumn& column : observations.columns) {
    Rows& table = tables_.emplace_back(column.size(), shape.stride);
    for (size_t at = 0; at < column.values.size(); ++at) {
      if (column.values[at] < 0) continue;
      const double* logs = &model.value_logs[column.values[at] * states];
      double* row = table[at / column.tracks];
      for (size_t state = 0; state < states; ++state) row[state] += logs[state];
    }
    first_sums_.push_back(sum_rows_);
    sum_rows_ += column.size();
  }

  for (size_t track = 0; track < model.gaussians.size(); ++track) {
    const GaussianTrack& gaussian = model.gaussians[track];
    if (gaussian.components == 1) {
      plain_tracks_.push_back(track);
      plain_columns_.push_back(observations.real_tracks[track]);
      continue;
    }
    Rows terms(3 * gaussian.components, shape.stride);
    for (size_t row = 0; row < 3 * gaussian.components; ++row) {
      std::copy_n(&gaussian.terms[row * states], states, terms[row]);
    }
    mixtures_.push_back({track, sum_rows_, std::move(terms)});
    sum_rows_ += 3 * gaussian.components;
  }

  const size_t plain = plain_tracks_.size();
  weights_ = Rows(3 * plain, shape.stride);
  for (size_t at = 0; at < plain; ++at) {
    const double* terms = model.gaussians[plain_tracks_[at]].terms.data();
    for (size_t state = 0; state < states; ++state) {
      constants_[0][state] += terms[state];
      weights_[at][state] = terms[states + state];
      weights_[plain + at][state] = terms[2 * states + state];
      weights_[2 * plain + at][state] = -terms[state];
    }
  }
  part_step_ = (kPieceBins + kSpareRows) * plain;
  for (size_t at = 0; at < part_step_; ++at) {
    origins_.push_back(model.gaussians[plain_tracks_[at % plain]].origin);
  }
  first_plain_sum_ = sum_rows_;
  sum_rows_ += 3 * plain;
}

Features Emissions::plain_features(const Chain& chain, size_t begin, size_t count,
                                   Scratch& scratch) const {
  const size_t plain = plain_tracks_.size();
  if (plain == 0) return {nullptr, 0, 0, 0};
  const auto expand = [&](const auto* values, auto loop) {
    return loop(values, count * plain, origins_.data(), scratch.features[0], part_step_);
  };
  bool has_missing;
  if (plain < chain.reals.width) {
    double* next = scratch.gathered[0];
    observations_.for_each_row(chain, begin, count, [&](const auto* row) {
      for (size_t column : plain_columns_) *next++ = row[column];
    });
    has_missing = expand(scratch.gathered[0], simd_.expand_doubles);
  } else if (chain.reals.is_float) {
    const auto* values = static_cast<const float*>(chain.reals.data);
    has_missing = expand(values + begin * plain, simd_.expand_floats);
  } else {
    const auto* values = static_cast<const double*>(chain.reals.data);
    has_missing = expand(values + begin * plain, simd_.expand_doubles);
  }
  return {scratch.features[0], plain, plain, size_t{2} + has_missing, part_step_};
}

void Emissions::component(const Mixture& mixture, size_t index, size_t count,
                          const Scratch& scratch, double* rows) const {
  simd_.linear(shape_, mixture_features(scratch), count, mixture.terms[3 * index], padding_[0],
               rows);
}

void Emissions::mixture_logarithms(const Mixture& mixture, const Chain& chain, size_t begin,
                                   size_t count, Scratch& scratch) const {
  const GaussianTrack& gaussian = model_.gaussians[mixture.track];
  double* features = scratch.mixture_features[0];
  observations_.for_each_row(chain, begin, count, [&](const auto* row) {
    const double value = row[observations_.real_tracks[mixture.track]] - gaussian.origin;
    const double known = std::isnan(value) ? 0 : value;
    for (double feature : {double(!std::isnan(value)), known, known * known}) *features++ = feature;
  });
  component(mixture, 0, count, scratch, scratch.whole[0]);
  for (size_t index = 1; index < gaussian.components; ++index) {
    component(mixture, index, count, scratch, scratch.part[0]);
    simd_.add_logarithms(scratch.part[0], count * shape_.stride, scratch.whole[0]);
  }
}

void Emissions::logarithms(const Chain& chain, size_t begin, size_t count, Scratch& scratch,
                           double* rows) const {
  simd_.linear(shape_, plain_features(chain, begin, count, scratch), count, weights_[0],
               constants_[0], rows);
  for (size_t column = 0; column < tables_.size(); ++column) {
    simd_.gather(shape_, tables_[column][0], chain.codes[column] + begin, count, rows);
  }
  for (const Mixture& mixture : mixtures_) {
    mixture_logarithms(mixture, chain, begin, count, scratch);
    for (size_t bin = 0; bin < count; ++bin) {
      if (scratch.mixture_features[bin][0] == 0) continue;
      for (size_t state = 0; state < shape_.states; ++state) {
        rows[bin * shape_.stride + state] += scratch.whole[bin][state];
      }
    }
  }
}

void Emissions::add(const Chain& chain, size_t begin, size_t count, const double* posteriors,
                    Scratch& scratch, Rows& sums) const {
  for (size_t column = 0; column < tables_.size(); ++column) {
    simd_.scatter(shape_, posteriors, chain.codes[column] + begin, scratch.in_order, count,
                  sums[first_sums_[column]]);
  }
  if (!plain_tracks_.empty()) {
    simd_.add_outer(shape_, plain_features(chain, begin, count, scratch), posteriors,
                    scratch.in_order, count, sums[first_plain_sum_]);
  }
  for (const Mixture& mixture : mixtures_) {
    mixture_logarithms(mixture, chain, begin, count, scratch);
    for (size_t index = 0; index < model_.gaussians[mixture.track].components; ++index) {
      component(mixture, index, count, scratch, scratch.part[0]);
      simd_.apportion(posteriors, scratch.whole[0], count * shape_.stride, scratch.part[0]);
      simd_.add_outer(shape_, mixture_features(scratch), scratch.part[0], scratch.in_order, count,
                      sums[mixture.first_sum + 3 * index]);
    }
  }
}

void Emissions::collect(const Rows& sums, HmmStatistics& statistics) const {
  const size_t states = shape_.states, plain = plain_tracks_.size();
  statistics.values.assign(model_.value_logs.size(), 0);
  for (size_t index = 0; index < tables_.size(); ++index) {
    const CodedColumn& column = observations_.columns[index];
    for (size_t at = 0; at < column.values.size(); ++at) {
      if (column.values[at] < 0) continue;
      const double* own = sums[first_sums_[index] + at / column.tracks];
      double* counts = &statistics.values[column.values[at] * states];
      for (size_t state = 0; state < states; ++state) counts[state] += own[state];
    }
  }
  statistics.gaussians.resize(model_.gaussians.size());
  const auto append = [&](size_t track, size_t row) {
    std::vector<double>& own = statistics.gaussians[track];
    own.insert(own.end(), sums[row], sums[row] + states);
  };
  // Each bin of a state was entered once.
  std::vector<double> bins = statistics.starts;
  for (size_t at = 0; at < states * states; ++at) bins[at % states] += statistics.transitions[at];
  for (size_t at = 0; at < plain; ++at) {
    const double* missing = sums[first_plain_sum_ + 2 * plain + at];
    for (size_t state = 0; state < states; ++state) {
      statistics.gaussians[plain_tracks_[at]].push_back(
          std::max(0.0, bins[state] - missing[state]));
    }
    for (size_t row : {at, plain + at}) append(plain_tracks_[at], first_plain_sum_ + row);
  }
  for (const Mixture& mixture : mixtures_) {
    for (size_t row = 0; row < 3 * model_.gaussians[mixture.track].components; ++row) {
      append(mixture.track, mixture.first_sum + row);
    }
  }
}

}  // namespace genoml
