// Forward-backward over one chunk of a chain, short enough for its messages to stay in cache.
//
// Messages are plain probabilities, rescaled by powers of two. Where that cannot be trusted, as
// when a forbidden transition forces a state that an outlier makes 1e-300 as likely as another, the
// chunk is done again in logarithms.
#pragma once

#include <cstdint>
#include <vector>

#include "hmm/step_matrices.h"

namespace genoml {

constexpr size_t kWarmUpSteps = 64;
constexpr size_t kNowhere = SIZE_MAX;

// Logarithms, less the largest.
using Message = std::vector<double>;

struct Chunk {
  size_t chain;
  size_t first_step, end_step, first_bin, end_bin;

  // The messages that enter are guessed by warming up over the neighbours, until they are given.
  bool is_given = false, needs_logarithms = false;
  Message forward_in = {}, backward_in = {}, forward_out = {}, backward_out = {};
  double log_likelihood = 0;
  size_t impossible_bin = kNowhere;
};

// What is the same for every chunk.
struct Pass {
  Pass(const HmmModel& model, const Observations& observations, bool with_jumps);

  size_t steps_in(size_t chain) const {
    return has_jumps ? observations.steps[chain].kinds.size() : observations.chains[chain].bins;
  }

  const HmmModel& model;
  const Observations& observations;
  const bool has_jumps;
  const bool has_zeros;  // among the transitions, or as good as
  const HmmKernels& simd;
  const Shape shape;
  const Emissions emissions;
  std::vector<double> table_logs;  // if tabled: each code's largest logarithm,
  Rows table;                      // and its emissions over that
  const StepMatrices matrices;
  const size_t chunk_steps;
};

struct Sums {
  explicit Sums(const Pass& pass);
  void add(const Pass& pass, const Sums& other);

  Rows emissions, gradients;
  std::vector<double> direct;  // starts and then transitions, from chunks done in logarithms
};

// Where a chunk's results go. Any may be null.
struct Outputs {
  Sums* sums = nullptr;
  double* posteriors = nullptr;  // the chain's bins x states
  uint16_t* likeliest = nullptr;
};

class ChunkWorker {
 public:
  explicit ChunkWorker(const Pass& pass);

  // False if it turned to logarithms after adding to the sums, which are then of no use.
  bool run(Chunk& chunk, const Outputs& outputs);

 private:
  // The steps that are swept, and among them the chunk's own.
  struct Span {
    size_t begin, end;
    const uint16_t* codes;  // if tabled
    Sweep sweep;
  };

  Span prepare(const Chunk& chunk);
  bool pass_messages(Chunk& chunk, const Span& span);
  bool has_lost_a_state(const Chunk& chunk, const Span& span);
  bool smooth(Chunk& chunk, const Span& span, const Outputs& outputs);
  void run_in_logarithms(Chunk& chunk, const Outputs& outputs);
  void add_by_kind(const Span& span, size_t first, size_t count, Sums& sums);
  void report(size_t first_bin, size_t count, const double* posteriors,
              const Outputs& outputs) const;

  const Pass& pass_;
  const size_t capacity_, piece_steps_;
  Emissions::Scratch scratch_;
  Rows emitted_, forward_, backward_, posteriors_, gradients_;
  std::vector<const double*> emission_rows_;
  std::vector<double> largest_, forward_scales_, backward_scales_;
  std::vector<uint8_t> kinds_;
  std::vector<uint32_t> by_kind_;
};

}  // namespace genoml
