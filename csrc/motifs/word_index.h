// Finds candidates for a whole library with one look-up per position.
//
// For every word of `kWordLength` nucleotides, a list names the seeds (see `Seeds`) that it
// matches. Each entry is then screened on the best `kScreenColumns` adjacent columns of its motif:
// one cache line of byte shortfalls, masked by the one-hot sequence and added up. The work runs in
// passes over a stretch of positions, so that little branches on the sequence and many cache misses
// overlap. The word is short enough for the lists of a usual library to stay in cache.
#pragma once

#include <vector>

#include "motifs/motif_kernels.h"
#include "motifs/seeds.h"

namespace genoml {

class WordIndex {
 public:
  // Rough costs in nanoseconds, for choosing between the index and the filter.
  static constexpr double kPositionCost = 3;
  static constexpr double kEntryCost = 2.4;
  static constexpr double kBuildCost = 3e6;
  static constexpr double kBuildCostPerDensity = 4e6;
  // Entries per word, on average. Each takes half a megabyte.
  static constexpr double kMaxDensity = 64;
  static constexpr size_t kMaxSeeds = 1 << 16;

  struct Scratch {
    Buffer<uint8_t> quads;
    Buffer<uint32_t> one_hot, words, listed;
    Buffer<uint16_t> entries, positions;
  };

  WordIndex(const Library& library, const std::vector<Seeds>& strands, const MotifKernels& kernels,
            const Parallel& parallel);

  // Writes the block's candidates, some of them twice, and returns how many.
  size_t run(const Block& block, Scratch& scratch, Buffer<Candidate>& out) const;

 private:
  void make_screen(const Library& library, size_t seed);

  const MotifKernels& kernels_;
  size_t last_column_ = 0;
  size_t longest_list_ = 0;
  std::vector<SeedView> seeds_;
  Buffer<uint8_t> screens_;
  std::vector<uint32_t> has_list_;  // fits the first cache, and spares most words the others
  Buffer<uint32_t> list_begins_;
  Buffer<uint16_t> entries_;
};

}  // namespace genoml
