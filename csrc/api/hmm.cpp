#include <cmath>
#include <string>

#include "api/boundary.h"
#include "hmm/row_coder.h"
#include "hmm/viterbi.h"

using namespace genoml;

struct genoml_hmm {
  HmmModel model;
  size_t tracks;
  std::vector<size_t> real_tracks = {}, discrete_tracks = {};
  std::vector<size_t> first_values = {0};  // of each track, and one past the last
};

namespace {

// A matrix of values in the core's form.
class Observed {
 public:
  Observed(const genoml_hmm* hmm, const double* values, size_t bins)
      : hmm_(hmm), chain_{bins, {}, {values, false, hmm ? hmm->tracks : 0}} {
    require_pointers({hmm});
    require_pointers({values}, bins);
    if (hmm->discrete_tracks.empty() || add_column(hmm->discrete_tracks)) return;
    for (size_t track : hmm->discrete_tracks) {
      require(add_column({track}), "a discrete track has too many distinct values");
    }
  }

  Observations observations() const { return {{chain_}, columns_, hmm_->real_tracks}; }

 private:
  bool add_column(const std::vector<size_t>& tracks) {
    RowCoder coder(tracks, most_codes(tracks.size(), chain_.bins));
    Buffer<uint16_t> codes(chain_.bins);
    const auto* values = static_cast<const double*>(chain_.reals.data);
    if (!coder.code(values, chain_.bins, hmm_->tracks, codes.data())) return false;
    CodedColumn& column = columns_.emplace_back(CodedColumn{tracks.size(), {}});
    for (double value : coder.rows) {
      const size_t track = tracks[column.values.size() % tracks.size()];
      const size_t* bounds = &hmm_->first_values[track];
      const bool fits = value >= 0 && value < bounds[1] - bounds[0] && value == std::floor(value);
      about("track", track,
            [&] { require(fits || std::isnan(value), "it takes whole numbers below its size"); });
      column.values.push_back(fits ? int32_t(bounds[0] + value) : -1);
    }
    chain_.codes.push_back(codes_.emplace_back(std::move(codes)).data());
    return true;
  }

  const genoml_hmm* hmm_;
  Chain chain_;
  std::vector<Buffer<uint16_t>> codes_;
  std::vector<CodedColumn> columns_;
};

void report(const Likelihoods& result, double* logarithm) {
  if (result.impossible.chain == 0) {
    throw std::invalid_argument("no path reaches bin " + std::to_string(result.impossible.bin) +
                                ": a probability is 0, or a value infinite");
  }
  if (logarithm) *logarithm = result.by_chain[0];
}

}  // namespace

genoml_status genoml_hmm_new(size_t states, const double* start, const double* transitions,
                             const genoml_track* tracks, size_t track_count, genoml_hmm** hmm) {
  return made(hmm, [&] {
    require(states >= 1 && states <= kMostStates, "a model has 1 to 1024 states");
    require(tracks && track_count > 0, "a model needs a track");
    require_shares(start, 1, states, "the start probabilities");
    require_shares(transitions, states, states, "each row of transitions");
    genoml_hmm own{
        {states, {start, start + states}, {transitions, transitions + states * states}, {}, {}},
        track_count};
    for (size_t index = 0; index < track_count; ++index) {
      const auto [size, probabilities, means, variances] = tracks[index];
      require(size >= 1 && size <= UINT16_MAX, "a track's size is from 1 to 65,535");
      about("track", index, [&] {
        require_shares(tracks[index].probabilities, states, tracks[index].size,
                       "each state's probabilities");
      });
      (means ? own.real_tracks : own.discrete_tracks).push_back(index);
      own.first_values.push_back(own.first_values.back() + (means ? 0 : size));
      if (means) {
        require_pointers({variances});
        own.model.gaussians.push_back(
            gaussian_track(states, size, means, variances, probabilities));
      }
      for (size_t at = 0; !means && at < size * states; ++at) {
        own.model.value_logs.push_back(std::log(probabilities[at % states * size + at / states]));
      }
    }
    return new genoml_hmm(std::move(own));
  });
}

void genoml_hmm_free(genoml_hmm* hmm) { delete hmm; }

genoml_status genoml_hmm_viterbi(const genoml_hmm* hmm, const double* values, size_t bins,
                                 uint16_t* path, double* log_probability) {
  return guarded([&] {
    const Observed observed(hmm, values, bins);
    require_pointers({path}, bins);
    const std::vector<size_t> any_length(hmm->model.states, 1);
    const Observations observations = observed.observations();
    Likelihoods result = viterbi(hmm->model, observations, any_length, path, parallel_of(1));
    if (result.impossible.chain == 0) {  // Viterbi does not know at which bin
      report(forward_backward(hmm->model, observations, {}, parallel_of(1)), nullptr);
    }
    report(result, log_probability);
  });
}

genoml_status genoml_hmm_posteriors(const genoml_hmm* hmm, const double* values, size_t bins,
                                    int threads, double* posteriors, double* log_likelihood) {
  return guarded([&] {
    const Observed observed(hmm, values, bins);
    Observations observations = observed.observations();
    if (!posteriors) observations.find_jumps();
    report(forward_backward(hmm->model, observations, {nullptr, posteriors}, parallel_of(threads)),
           log_likelihood);
  });
}
