// Finds every hit of a library.
//
// Each strand goes to the `WordIndex` or the `Filter`, whichever is cheaper for it. Both only
// propose candidates and lose no hit; all candidates are then scored exactly, so the result does
// not depend on that choice or on the instruction set. A scanner never changes, and threads may
// share it.
#pragma once

#include <memory>
#include <optional>

#include "motifs/filter.h"
#include "motifs/hits.h"
#include "motifs/word_index.h"

namespace genoml {

class Scanner {
 public:
  // `expected_letters`, about how many will be scanned in all, says how much set-up pays off.
  Scanner(std::shared_ptr<const Library> library, bool both_strands, double expected_letters,
          InstructionSet set, const Parallel& parallel);

  const Library& library() const { return *library_; }
  bool has_index() const { return index_.has_value(); }
  // The expected number of hits per position.
  double hit_rate() const { return hit_rate_; }

  // Scans the windows that start in [begin, end). Stops early, at `Hits::end`, once there are more
  // than `hit_limit` hits. A library with priors needs the log-odds of each position from `begin`.
  Hits scan(const Text& text, size_t begin, size_t end, const double* priors, size_t hit_limit,
            const Parallel& parallel) const;

 private:
  struct Worker;

  void lay_out_rows(const std::vector<StrandId>& strands);
  void divide_work(const std::vector<StrandId>& strands, double expected_letters,
                   const Parallel& parallel);
  size_t find_in_block(Worker& worker, const double* priors) const;
  void collect(Worker& worker, size_t count, size_t offset, const double* priors) const;

  std::shared_ptr<const Library> library_;
  InstructionSet set_;
  const MotifKernels& kernels_;
  size_t letters_;  // that exact scoring tells apart
  double hit_rate_ = 0;
  std::vector<RescoreView> views_;  // by strand
  int strand_bits_;
  Buffer<uint16_t> rows_;
  Filter filter_;
  Filter unknown_filter_;  // takes every strand in blocks that keep unknown letters
  std::optional<WordIndex> index_;
};

// How many usable windows of each motif start in [begin, end): its tests per strand.
std::vector<int64_t> count_windows(const Library& library, const Text& text, size_t begin,
                                   size_t end, InstructionSet set, const Parallel& parallel);

}  // namespace genoml
