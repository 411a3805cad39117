// Finds candidates for a whole library with one look-up per position.
//
// For every word of `kWordLength` nucleotides, a list names the seeds (see `Seeds`) that it matches
// and how much of the allowance it leaves. Two more 4-mers beside the word, looked up as bytes,
// reject most entries. The work runs in passes over a stretch of positions, so that nothing
// branches on the sequence and the cache misses of many positions overlap.
#pragma once

#include <vector>

#include "motifs/motif_kernels.h"
#include "motifs/seeds.h"

namespace genoml {

class WordIndex {
 public:
  // Rough costs in nanoseconds, for choosing between the index and the filter.
  static constexpr double kPositionCost = 2.5;
  static constexpr double kEntryCost = 1.8;
  static constexpr double kBuildCost = 3e6;
  static constexpr double kBuildCostPerDensity = 2e7;
  // Entries per word, on average. Each takes 4 MB.
  static constexpr double kMaxDensity = 16;

  struct Scratch {
    Buffer<uint8_t> quads;
    Buffer<uint32_t> begins, sizes, entries, positions;
  };

  WordIndex(const Library& library, const std::vector<Seeds>& strands, const MotifKernels& kernels,
            const Parallel& parallel);

  // Writes the block's candidates, some of them twice, and returns how many.
  size_t run(const Block& block, Scratch& scratch, Buffer<Candidate>& out) const;

 private:
  void choose_flanks(const Library& library, size_t seed);

  const MotifKernels& kernels_;
  size_t last_column_ = 0;
  std::vector<SeedView> seeds_;
  Buffer<uint8_t> flank_tables_;
  Buffer<uint32_t> list_begins_;
  Buffer<uint32_t> entries_;
};

}  // namespace genoml
