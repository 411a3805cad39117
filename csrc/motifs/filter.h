// Finds candidates by adding up 8-bit shortfalls for a vector of windows at a time.
//
// Each position is coded as a symbol: its next two or three nucleotides, or one letter of a larger
// alphabet. A *step* looks up the symbols at one offset in a table that fits a register. The sums
// are bytes that round down (`to_byte`), so no hit is lost. Steps run from the most selective, and
// stop where scoring the survivors exactly is cheaper than one more.
#pragma once

#include <vector>

#include "motifs/library.h"
#include "motifs/motif_kernels.h"

namespace genoml {

constexpr size_t kMaxBlockSize = 4096;

// Nanoseconds to score one candidate exactly, with its share of mispredicted branches.
constexpr double kRescoreCost = 6;

class Filter {
 public:
  struct Plan {
    StrandId strand;
    std::vector<uint32_t> columns;  // where each step begins
    double cost;                    // nanoseconds per position
  };

  // `letters` counts the unknown letter, if blocks can hold it.
  Filter(const Library& library, size_t letters, const MotifKernels& kernels);

  Plan plan(StrandId strand) const;
  void add(const Plan& plan);

  size_t strand_count() const { return strands_.size(); }
  StrandId strand(size_t index) const { return strands_[index]; }

  void make_planes(const Block& block, Buffer<uint8_t>& planes) const;

  // Writes candidates for one of the strands, given the part of its allowance that the letters may
  // use, and returns how many. `out` needs room for one more than `size`.
  size_t run(size_t index, const uint8_t* planes, size_t size, int allowance, Candidate* out) const;

 private:
  static constexpr size_t kPlaneStride = kMaxBlockSize + kMaxMotifWidth + Block::kSlack;

  const Library& library_;
  const MotifKernels& kernels_;
  size_t letters_;
  size_t span_;         // columns per step
  size_t plane_count_;  // an alphabet too large for one table is spread over several planes
  std::vector<StrandId> strands_;
  std::vector<size_t> first_steps_{0};
  std::vector<uint32_t> offsets_;
  std::vector<uint8_t> tables_;
};

}  // namespace genoml
