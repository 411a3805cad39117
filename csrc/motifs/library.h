// Motifs as integer matrices, with their thresholds and exact p-values.
//
// Log-odds become integers as in FIMO (Grant, Bailey and Noble 2011): the whole matrix is shifted
// and scaled into 0 to 1000. Everything after that counts in *shortfalls*: how far a letter, or a
// window, scores below the best possible. A window is a hit if its shortfall is within the motif's
// *allowance*. Shortfalls are never negative, so any partial sum is a bound on the whole.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/parallel.h"
#include "sequences/block.h"

namespace genoml {

constexpr size_t kMaxMotifWidth = 1024;
constexpr size_t kMaxMotifs = 200000;

struct Threshold {
  enum class Kind { pvalue, bits, fraction };
  Kind kind;
  double value;
};

// How the log-odds of position-specific priors are distributed over the genome.
struct PriorDistribution {
  std::vector<double> log_odds;
  std::vector<double> weights;
  double lowest;
  double highest;
};

struct Motif {
  double bits(int64_t shortfall) const { return (top - shortfall) / scale + shift; }
  int integer_of(double log_odds) const { return int((log_odds - offset) * scale + 0.5); }
  int prior_shortfall(double log_odds) const {
    return std::max(0, prior_top - integer_of(log_odds));
  }

  size_t width;
  double offset, scale, shift;
  int top;                           // the best integer score, with the best prior
  int prior_top = 0;                 // the best prior's part of that
  int worst;                         // the largest shortfall
  int allowance;                     // negative if no window can be a hit
  double smallest_pvalue;            // that of the best window
  std::vector<uint16_t> shortfalls;  // width x (letters + 1); an unknown letter scores 0 bits
  std::vector<double> pvalues;       // by shortfall, up to the allowance
  size_t first_level;                // numbers the pairs of motif and shortfall consecutively
};

// A motif read in one direction: 2 x motif, plus 1 on the minus strand.
using StrandId = uint32_t;

class Library {
 public:
  // Each of `log_odds` is one motif's scores in bits: width x letters, row by row.
  Library(const std::vector<std::vector<double>>& log_odds, std::vector<double> background,
          Encoding encoding, Unknown unknown, Threshold threshold,
          std::optional<PriorDistribution> priors, const Parallel& parallel);

  const std::vector<Motif>& motifs() const { return motifs_; }
  const Motif& motif_of(StrandId strand) const { return motifs_[strand / 2]; }
  const Encoding& encoding() const { return encoding_; }
  Unknown unknown() const { return unknown_; }
  bool has_priors() const { return priors_.has_value(); }
  size_t max_width() const { return max_width_; }
  size_t level_count() const { return level_count_; }

  // One for each worker of a parallel loop.
  std::vector<Block> make_blocks(InstructionSet set, size_t count) const {
    std::vector<Block> blocks;
    while (blocks.size() < count) blocks.emplace_back(encoding_, unknown_, max_width_, set);
    return blocks;
  }

  // Columns past the motif's end have no shortfall.
  int shortfall(StrandId strand, size_t column, size_t code) const {
    const Motif& motif = motif_of(strand);
    if (column >= motif.width) return 0;
    if (strand % 2 == 1) {
      column = motif.width - 1 - column;
      code = code < 4 ? 3 - code : code;
    }
    return motif.shortfalls[column * (encoding_.size + 1) + code];
  }

  // The shortfall of `length` nucleotides from `column` on, packed two bits each.
  int packed_shortfall(StrandId strand, size_t column, size_t length, size_t packed) const {
    int sum = 0;
    for (size_t at = 0; at < length; ++at) {
      sum += shortfall(strand, column + at, packed >> 2 * at & 3);
    }
    return sum;
  }

  // The p-values of any scores, each rounded to the nearest that its motif can express.
  void pvalues(const uint32_t* motifs, const double* bits, size_t count, const Parallel& parallel,
               double* out) const;

 private:
  Motif make_integers(const std::vector<double>& log_odds) const;
  void apply(Threshold threshold, Motif& motif) const;
  std::vector<double> tail(const Motif& motif, int last_shortfall) const;

  std::vector<double> background_;
  Encoding encoding_;
  Unknown unknown_;
  std::optional<PriorDistribution> priors_;
  std::vector<Motif> motifs_;
  size_t max_width_ = 1;
  size_t level_count_ = 0;
};

}  // namespace genoml
