// The inner loops of scanning, compiled once per instruction set. The classes that lay out their
// tables explain the methods: `Filter`, `WordIndex`, `Scanner` and `BestScorer`.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/cpu.h"

namespace genoml {

constexpr size_t kWordLength = 10;      // of the index's keys
constexpr size_t kRescoreColumns = 16;  // scored exactly in one step
constexpr size_t kKernelSlack = 512;    // items that a kernel may touch past the count it is given

// A window that may be a hit.
struct Candidate {
  uint32_t strand;
  int32_t start;  // in the block
};

// A hit in a block, packed so that the order of the integers is the order of the output.
struct PackedHit {
  static constexpr int kShortfallBits = 24;
  static constexpr int kStrandBits = 24;
  static constexpr int kStartShift = kShortfallBits + kStrandBits;
};

// Byte tables to look up in planes of symbols, at an offset from the window's start.
struct Steps {
  const uint8_t* tables;
  const uint32_t* offsets;
  size_t count;
};

// What a seed needs after its word has matched.
struct SeedView {
  uint32_t strand;
  int16_t column;     // where the word begins in the motif
  int16_t flanks[2];  // where two further 4-mers begin, relative to the word
};

struct IndexView {
  const uint32_t* list_begins;  // by word
  const uint32_t* entries;      // seed << 8 | the byte of the allowance that the word leaves
  const SeedView* seeds;
  const uint8_t* flank_tables;  // seeds x 2 x 256
};

struct RescoreView {
  uint32_t first_row;  // rows hold `kRescoreColumns` shortfalls of one letter
  uint32_t width;
  int32_t allowance;
};

struct MotifKernels {
  size_t lanes;       // bytes in a vector
  size_t table_size;  // entries in one of the filter's tables
  double step_cost;   // nanoseconds per position and step of the filter

  // Writes the windows among `count` whose steps add up to at most `limit`; returns how many.
  size_t (*filter)(const uint8_t* planes, size_t count, Steps steps, uint8_t limit, uint32_t strand,
                   Candidate* out);

  // Writes where the list of each position's word begins and its size; returns the sum of sizes.
  size_t (*find_lists)(const IndexView& index, const uint8_t* quads, size_t count, uint32_t* begins,
                       uint32_t* sizes);

  // Writes the entries of those lists, found from position `first` of `quads` on, whose flanks fit
  // and whose windows start below `limit`; returns how many. `entries` and `positions` are scratch.
  size_t (*screen_lists)(const IndexView& index, const uint8_t* quads, size_t first, size_t count,
                         const uint32_t* begins, const uint32_t* sizes, size_t limit,
                         uint32_t* entries, uint32_t* positions, Candidate* out);

  // Scores candidates exactly and writes the hits as `PackedHit`s; returns how many.
  size_t (*rescore)(const uint8_t* codes, size_t letters, const RescoreView* strands,
                    const uint16_t* rows, const Candidate* candidates, size_t count, uint64_t* out);

  // Lowers each lane of `lowest` to the smallest sum among `count` windows. A step covers `span`
  // columns and has `symbols` vectors. Lanes are 16 or 32 bits wide.
  using Lowest = void (*)(const uint8_t* plane, size_t count, const void* tables, size_t steps,
                          size_t span, size_t symbols, uint32_t* lowest);
  Lowest lowest16;
  Lowest lowest32;
};

GENOML_DECLARE_KERNELS(MotifKernels, motif_kernels)

}  // namespace genoml
