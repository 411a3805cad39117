#include "hmm/forward_backward.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "hmm/chunk.h"

namespace genoml {
namespace {

constexpr double kMessageTolerance = 1e-9;
constexpr size_t kMostChunkBins = 1 << 16;
constexpr size_t kMostGroups = 1024, kGroupBytes = 128 << 20;

bool agree(const Message& a, const Message& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](double first, double second) {
    return first == second || std::abs(first - second) < kMessageTolerance;
  });
}

std::vector<Chunk> chunks_of(const Pass& pass) {
  std::vector<Chunk> chunks;
  for (size_t chain = 0; chain < pass.observations.chains.size(); ++chain) {
    const uint8_t* kinds = pass.has_jumps ? pass.observations.steps[chain].kinds.data() : nullptr;
    for (size_t step = 0, bin = 0, steps = pass.steps_in(chain); step < steps;) {
      Chunk chunk{chain, step, 0, bin, 0};
      // States that cannot be reached yet send the first chunk to logarithms, so it is short.
      const size_t most_bins = step == 0 && pass.has_zeros ? kWarmUpSteps : kMostChunkBins;
      const size_t end = std::min(steps, step + std::min(pass.chunk_steps, most_bins));
      if (!kinds) step = bin = end;
      while (step < end && bin < chunk.first_bin + most_bins) bin += bins_in(kinds[step++]);
      chunk.end_step = step;
      chunk.end_bin = bin;
      chunks.push_back(std::move(chunk));
    }
  }
  return chunks;
}

class ForwardBackward {
 public:
  ForwardBackward(const Pass& pass, const Wanted& wanted, const Parallel& parallel)
      : pass_(pass), wanted_(wanted), parallel_(parallel), chunks_(chunks_of(pass)) {
    size_t bins = 0, steps = 0;
    for (size_t chain = 0; chain < pass.observations.chains.size(); ++chain) {
      first_bins_.push_back(bins);
      bins += pass.observations.chains[chain].bins;
      steps += pass.steps_in(chain);
    }
    // A group of chunks shares its sums, which must cost little beside its steps.
    const size_t rows = pass.emissions.sum_rows() + (kStepKinds + 1) * pass.shape.states;
    const size_t most =
        std::clamp<size_t>(kGroupBytes / (8 * rows * pass.shape.states), 2, kMostGroups);
    const size_t share = std::max({steps / most, 8 * rows, size_t{4096}});
    for (size_t at = 0, filled = share; at < chunks_.size(); ++at) {
      if (filled >= share) group_begins_.push_back(at), filled = 0;
      filled += chunks_[at].end_step - chunks_[at].first_step;
    }
    sums_.resize(group_begins_.size());
    workers_.resize(parallel.threads);
    group_begins_.push_back(chunks_.size());
    is_stale_.assign(chunks_.size(), true);
  }

  Likelihoods run() {
    run_stale_groups();
    // A neighbour that guessed wrong has most likely forgotten that by its far end.
    for (size_t at = 0; at < chunks_.size(); ++at) take_forward(at), take_backward(at);
    run_stale_groups();
    Likelihoods result{std::vector<double>(first_bins_.size()), settle_in_order()};
    if (result.impossible.chain != kNowhere) return result;
    run_stale_groups();
    for (const Chunk& chunk : chunks_) result.by_chain[chunk.chain] += chunk.log_likelihood;
    if (wanted_.statistics) parallel_.run(1, [&](size_t, size_t) { collect(*wanted_.statistics); });
    return result;
  }

 private:
  ChunkWorker& worker(size_t index) {
    if (!workers_[index]) workers_[index] = std::make_unique<ChunkWorker>(pass_);
    return *workers_[index];
  }

  // Each gives a chunk its neighbour's message, and returns whether that is news.
  bool take(size_t at, Message& own, const Message& sent) {
    if (agree(own, sent)) return false;
    own = sent;
    chunks_[at].is_given = true;
    is_stale_[at] = true;
    return true;
  }
  bool take_forward(size_t at) {
    return chunks_[at].first_step > 0 &&
           take(at, chunks_[at].forward_in, chunks_[at - 1].forward_out);
  }
  bool take_backward(size_t at) {
    return at + 1 < chunks_.size() && chunks_[at + 1].first_step > 0 &&
           take(at, chunks_[at].backward_in, chunks_[at + 1].backward_out);
  }

  void run_stale_groups() {
    std::vector<size_t> groups;
    for (size_t group = 0; group < sums_.size(); ++group) {
      const auto flags = is_stale_.begin();
      if (std::count(flags + group_begins_[group], flags + group_begins_[group + 1], true) > 0) {
        groups.push_back(group);
      }
    }
    parallel_.run(groups.size(), [&](size_t task, size_t index) {
      while (!run_group(groups[task], worker(index)) && wanted_.statistics) continue;
    });
  }

  bool run_group(size_t group, ChunkWorker& worker) {
    bool are_sums_sound = true;
    if (wanted_.statistics) sums_[group] = std::make_unique<Sums>(pass_);
    for (size_t at = group_begins_[group]; at < group_begins_[group + 1]; ++at) {
      if (!std::exchange(is_stale_[at], false) && !wanted_.statistics) continue;
      const size_t first = first_bins_[chunks_[at].chain];
      Outputs outputs{sums_[group].get()};
      if (wanted_.posteriors) outputs.posteriors = wanted_.posteriors + first * pass_.shape.states;
      if (wanted_.likeliest) outputs.likeliest = wanted_.likeliest + first;
      are_sums_sound &= worker.run(chunks_[at], outputs);
    }
    return are_sums_sound;
  }

  // Passes messages along each chain until all agree. A chunk that turns to logarithms sends new
  // ones, but it turns only once.
  Impossible settle_in_order() {
    const auto rerun = [&](size_t at) {
      parallel_.run(1, [&](size_t, size_t) { worker(0).run(chunks_[at], {}); });
    };
    for (bool has_changed = true; has_changed;) {
      has_changed = false;
      for (size_t at = 0; at < chunks_.size(); ++at) {
        if (take_forward(at)) rerun(at), has_changed = true;
        if (chunks_[at].impossible_bin != kNowhere) {
          return {chunks_[at].chain, chunks_[at].impossible_bin};
        }
      }
      for (size_t at = chunks_.size(); at-- > 0;) {
        if (take_backward(at)) rerun(at), has_changed = true;
      }
    }
    return {};
  }

  void collect(HmmStatistics& statistics) {
    const WithoutSubnormals guard;
    const size_t states = pass_.shape.states;
    Sums total(pass_);
    for (const std::unique_ptr<Sums>& sums : sums_) total.add(pass_, *sums);
    statistics.starts.assign(total.direct.begin(), total.direct.begin() + states);
    statistics.transitions.assign(total.direct.begin() + states, total.direct.end());
    pass_.matrices.add_counts(
        total.gradients, statistics,
        total.emissions[pass_.has_jumps ? pass_.observations.jumped_code : 0]);
    pass_.emissions.collect(total.emissions, statistics);
  }

  const Pass& pass_;
  const Wanted& wanted_;
  const Parallel& parallel_;
  std::vector<Chunk> chunks_;
  std::vector<size_t> first_bins_, group_begins_;
  std::vector<uint8_t> is_stale_;
  std::vector<std::unique_ptr<Sums>> sums_;
  std::vector<std::unique_ptr<ChunkWorker>> workers_;
};

}  // namespace

Likelihoods forward_backward(const HmmModel& model, const Observations& observations,
                             const Wanted& wanted, const Parallel& parallel) {
  std::optional<Pass> pass;
  // As a task, so that the powers of a large matrix can be cancelled.
  parallel.run(1, [&](size_t, size_t) {
    pass.emplace(model, observations, !wanted.posteriors && !wanted.likeliest);
  });
  return ForwardBackward(*pass, wanted, parallel).run();
}

}  // namespace genoml
