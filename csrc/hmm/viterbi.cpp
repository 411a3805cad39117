#include "hmm/viterbi.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "common/cancellation.h"
#include "hmm/viterbi_kernels.h"

namespace genoml {
namespace {

constexpr size_t kBlockBins = 40 * kPieceBins;
constexpr size_t kBinsPerTask = 1 << 16;
// An outlier's logarithm beyond this would take the digits of the scores it is added to.
constexpr double kHuge = 1e6;
constexpr uint16_t kHasStayed = 0x8000;

// Each `decode` returns the path's logarithm, and writes the path if that is finite.
class Decoder {
 public:
  Decoder(const HmmModel& model, const Emissions& emissions, Shape shape)
      : emissions_(emissions),
        simd_(viterbi_kernels_for(chosen_instruction_set())),
        shape_(shape),
        scratch_(emissions),
        matrix_(shape.states, shape.stride, -INFINITY),
        emitted_(kPieceBins, shape.stride),
        best_(1, shape.stride) {
    for (size_t from = 0; from < shape.states; ++from) {
      for (size_t to = 0; to < shape.states; ++to) {
        matrix_[from][to] = std::log(model.transitions[from * shape.states + to]);
      }
      start_.push_back(std::log(model.start[from]));
      staying_.push_back(matrix_[from][from]);
    }
  }
  virtual ~Decoder() = default;
  virtual double decode(const Chain& chain, uint16_t* path) = 0;

 protected:
  size_t best_state(const double* scores) const {
    return std::max_element(scores, scores + shape_.states) - scores;
  }

  // Takes each row's largest emission out of it, and returns their sum.
  double level(size_t count) {
    double sum = 0;
    for (size_t row = 0; row < count; ++row) {
      const double largest = emitted_[row][best_state(emitted_[row])];
      if (!std::isfinite(largest)) continue;
      for (size_t state = 0; state < shape_.states; ++state) emitted_[row][state] -= largest;
      sum += largest;
    }
    return sum;
  }

  const Emissions& emissions_;
  const ViterbiKernels& simd_;
  const Shape shape_;
  Emissions::Scratch scratch_;
  Rows matrix_, emitted_, best_;
  std::vector<double> start_, staying_;
};

class FreeDecoder : public Decoder {
 public:
  FreeDecoder(const HmmModel& model, const Emissions& emissions, Shape shape)
      : Decoder(model, emissions, shape),
        entering_(shape.states, shape.stride, -INFINITY),
        scores_(kBlockBins + 1, shape.stride, -INFINITY) {
    for (size_t from = 0; from < shape.states; ++from) {
      for (size_t to = 0; to < shape.states; ++to) {
        if (from != to) entering_[to][from] = matrix_[from][to];
      }
    }
  }

  double decode(const Chain& chain, uint16_t* path) override {
    const auto [states, stride] = shape_;
    emissions_.logarithms(chain, 0, 1, scratch_, emitted_[0]);
    double taken_out = level(1);
    for (size_t state = 0; state < states; ++state)
      scores_[0][state] = emitted_[0][state] + start_[state];
    size_t leader = best_state(scores_[0]);  // any state that is far from impossible will do
    blocks_.clear();
    sources_.clear();
    for (size_t begin = 1; begin < chain.bins; begin += kBlockBins) {
      const size_t count = std::min(kBlockBins, chain.bins - begin);
      for (size_t at = 0; at < count; at += kPieceBins) {
        const size_t size = std::min(kPieceBins, count - at);
        emissions_.logarithms(chain, begin + at, size, scratch_, emitted_[0]);
        simd_.advance(shape_, matrix_[0], emitted_[0], size, scores_[at]);
        if (scores_[at + size][leader] > scores_[at][leader] - kHuge) continue;
        taken_out += level(size);
        simd_.advance(shape_, matrix_[0], emitted_[0], size, scores_[at]);
        leader = best_state(scores_[at + size]);
      }
      if (!std::isfinite(scores_[count][best_state(scores_[count])])) return -INFINITY;
      trace_block(begin, count, begin + count == chain.bins, path);
      std::copy_n(scores_[count], stride, scores_[0]);
      poll_cancellation();
    }

    size_t state = best_state(scores_[0]);
    const double logarithm = scores_[0][state] + taken_out;
    for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) {
      for (size_t at = 0; at < block->undecided; ++at) {
        path[block->end - 1 - at] = state;
        state = sources_[block->first_source + at * stride + state];
      }
      state = block->source.value_or(state);
    }
    path[0] = state;
    return logarithm;
  }

 private:
  struct Block {
    size_t end, first_source;
    size_t undecided = 0;               // the last bins, whose sources are kept
    std::optional<size_t> source = {};  // the state before the block, if the paths met
  };

  void trace_block(size_t begin, size_t count, bool is_last, uint16_t* path) {
    Block& block = blocks_.emplace_back(Block{begin + count, sources_.size()});
    alive_.assign(1, best_state(scores_[count]));
    for (size_t state = 0; state < shape_.states && !is_last; ++state) {
      if (std::isfinite(scores_[count][state])) alive_.push_back(state);
    }
    const auto have_met = [&] {
      return std::all_of(alive_.begin(), alive_.end(), [&](auto own) { return own == alive_[0]; });
    };
    for (; count > 0 && !have_met(); ++block.undecided) {
      sources_.resize(sources_.size() + shape_.stride);
      uint16_t* sources = &sources_[sources_.size() - shape_.stride];
      simd_.find_sources(shape_, matrix_[0], scores_[--count], best_[0], sources);
      for (uint16_t& state : alive_) state = sources[state];
    }
    if (count == 0) return;
    block.source = simd_.trace(shape_, entering_[0], staying_.data(), scores_[0], count, alive_[0],
                               path + begin);
  }

  Rows entering_, scores_;
  std::vector<Block> blocks_;
  std::vector<uint16_t> sources_, alive_;
};

class LengthDecoder : public Decoder {
 public:
  LengthDecoder(const HmmModel& model, const Emissions& emissions, Shape shape,
                const std::vector<size_t>& least_lengths)
      : Decoder(model, emissions, shape), wanted_(least_lengths) {
    for (size_t state = 0; state < shape.states; ++state) matrix_[state][state] = -INFINITY;
  }

  double decode(const Chain& chain, uint16_t* path) override {
    const size_t stride = shape_.stride;
    sources_.reserve(chain.bins * stride);
    scores_.assign(shape_.states, -INFINITY);
    recent_.clear();
    least_ = wanted_;
    if (chain.bins < *std::min_element(least_.begin(), least_.end()))
      least_.assign(least_.size(), chain.bins);
    double taken_out = 0;
    for (size_t length : least_) {
      const size_t kept = std::min(length, chain.bins + 1);
      recent_.push_back({std::vector<double>(kept, -INFINITY), std::vector<double>(kept)});
    }
    for (size_t begin = 0; begin < chain.bins; begin += kPieceBins) {
      const size_t count = std::min(kPieceBins, chain.bins - begin);
      emissions_.logarithms(chain, begin, count, scratch_, emitted_[0]);
      taken_out += level(count);
      for (size_t at = 0; at < count; ++at) step(begin + at, emitted_[at]);
      poll_cancellation();
    }

    size_t state = best_state(scores_.data());
    const double logarithm = scores_[state] + taken_out;
    for (size_t bin = chain.bins; std::isfinite(logarithm) && bin-- > 0;) {
      path[bin] = state;
      if (sources_[bin * stride + state] & kHasStayed) continue;
      for (size_t left = least_[state]; left > 1; --left) path[--bin] = state;
      state = sources_[bin * stride + state] & ~kHasStayed;
    }
    return logarithm;
  }

 private:
  // A ring of a state's last few bins: the score of entering at each, and their emissions.
  struct Recent {
    std::vector<double> entering, emitted;
    size_t oldest = 0, impossible = 0, huge = 0;
    double sum = 0, huge_sum = 0;

    void count(double value, int sign) {
      if (value > -kHuge) {
        sum += sign * value;
      } else if (std::isfinite(value)) {
        huge_sum = (huge += sign) > 0 ? huge_sum + sign * value : 0;
      } else {
        impossible += sign;
      }
    }
    double total() const { return impossible > 0 ? -INFINITY : sum + huge_sum; }
  };

  void step(size_t bin, const double* emitted) {
    uint16_t* sources = &sources_[bin * shape_.stride];
    simd_.find_sources(shape_, matrix_[0], scores_.data(), best_[0], sources);
    for (size_t state = 0; state < shape_.states; ++state) {
      Recent& recent = recent_[state];
      const size_t size = recent.emitted.size(), slot = recent.oldest;
      recent.count(std::exchange(recent.emitted[slot], emitted[state]), -1);
      recent.count(emitted[state], 1);
      recent.entering[slot] = bin == 0 ? start_[state] : best_[0][state];
      recent.oldest = slot + 1 == size ? 0 : slot + 1;

      double entered = recent.entering[recent.oldest] + recent.total();
      if (size > 1) entered += (size - 1) * staying_[state];
      const double stayed = scores_[state] + staying_[state] + emitted[state];
      scores_[state] = std::max(stayed, entered);
      sources[state] |= stayed > entered ? kHasStayed : 0;
    }
  }

  const std::vector<size_t>& wanted_;
  std::vector<size_t> least_;
  std::vector<double> scores_;
  std::vector<Recent> recent_;
  Buffer<uint16_t> sources_;
};

}  // namespace

Likelihoods viterbi(const HmmModel& model, const Observations& observations,
                    const std::vector<size_t>& least_lengths, uint16_t* paths,
                    const Parallel& parallel) {
  const Shape shape{model.states,
                    hmm_kernels_for(chosen_instruction_set()).stride_for(model.states)};
  const Emissions emissions(model, observations, shape);
  const size_t count = observations.chains.size();
  std::vector<size_t> firsts{0};
  for (const Chain& chain : observations.chains) firsts.push_back(firsts.back() + chain.bins);
  const bool has_lengths = *std::max_element(least_lengths.begin(), least_lengths.end()) > 1;

  Likelihoods result{std::vector<double>(count), {}};
  const size_t grain = 1 + kBinsPerTask * count / (firsts.back() + 1);
  parallel.run_ranges(count, grain, [&](size_t begin, size_t end, size_t) {
    std::unique_ptr<Decoder> decoder;
    if (has_lengths) {
      decoder = std::make_unique<LengthDecoder>(model, emissions, shape, least_lengths);
    } else {
      decoder = std::make_unique<FreeDecoder>(model, emissions, shape);
    }
    for (size_t at = begin; at < end; ++at) {
      const Chain& chain = observations.chains[at];
      result.by_chain[at] = chain.bins > 0 ? decoder->decode(chain, paths + firsts[at]) : 0;
    }
  });
  for (size_t at = count; at-- > 0;) {
    if (std::isfinite(result.by_chain[at])) continue;
    result.impossible = {at, observations.chains[at].bins - 1};
  }
  return result;
}

}  // namespace genoml
