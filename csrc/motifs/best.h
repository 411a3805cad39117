// The best score of every motif in every sequence, however low.
//
// With no threshold nothing can be skipped, so this turns the scan sideways: the lanes of a vector
// are strands of one width, and a table gives the vector of exact shortfalls for each 4-mer at each
// four columns (for each letter at each column, where there are more than four letters). That keeps
// the lanes full on sequences as short as a variant's surroundings.
#pragma once

#include <memory>
#include <vector>

#include "motifs/library.h"
#include "motifs/motif_kernels.h"

namespace genoml {

// Limits on the windows considered, with one entry per sequence; null for no limit.
struct WindowLimits {
  const int8_t* strands;  // 0 for plus only, 1 for minus only
  const int64_t*
      spans;  // pairs of offsets: a window overlaps [begin, end), or straddles it if empty
};

class BestScorer {
 public:
  BestScorer(std::shared_ptr<const Library> library, bool both_strands, InstructionSet set,
             const Parallel& parallel);

  const Library& library() const { return *library_; }

  // Writes sequences x motifs scores in bits, NaN where a sequence has no usable window.
  void score(const Text& text, WindowLimits limits, const Parallel& parallel, float* out) const;

  // For pairs of a sequence and a motif, writes where the first best window starts (-1 if there is
  // none) and whether it is on the minus strand. This is a plain loop, meant for short sequences.
  void locate(const Text& text, WindowLimits limits, const uint32_t* sequences,
              const uint32_t* motifs, size_t count, const Parallel& parallel, int64_t* starts,
              uint32_t* minus) const;

 private:
  struct Group {
    size_t width;
    bool is_wide;  // sums need 32 bits
    size_t first_byte;
    size_t first_strand;
    size_t strand_count;
  };
  struct Worker;

  size_t lanes_of(const Group& group) const { return kernels_.lanes / (group.is_wide ? 4 : 2); }
  template <class Lane>
  void fill_tables(const Group& group);
  void score_block(Worker& worker, WindowLimits limits) const;

  std::shared_ptr<const Library> library_;
  InstructionSet set_;
  const MotifKernels& kernels_;
  bool both_strands_;
  size_t span_;     // columns per step
  size_t symbols_;  // vectors per step
  std::vector<StrandId> strands_;
  std::vector<Group> groups_;
  Buffer<uint8_t> tables_;
};

}  // namespace genoml
