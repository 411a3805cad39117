// The inner loops of scanning, compiled once per instruction set. The classes that lay out their
// tables explain the methods: `Filter`, `WordIndex`, `Scanner` and `BestScorer`.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/cpu.h"

namespace genoml {

constexpr size_t kWordLength = 9;       // of the index's keys
constexpr size_t kPositionBits = 13;    // of a word in a block
constexpr size_t kScreenColumns = 16;   // tested for each entry of the index
constexpr size_t kRescoreColumns = 16;  // scored exactly in one step
constexpr size_t kKernelSlack = 512;    // items that a kernel may touch past the count it is given

// A window that may be a hit.
struct Candidate {
  uint32_t strand;
  int32_t start;  // in the block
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
  int16_t column;         // where the word begins in the motif
  int16_t screen_offset;  // where the screen begins, relative to the word
};

struct IndexView {
  const uint32_t* has_list;     // a bit for each word
  const uint32_t* list_begins;  // by word
  const uint16_t* entries;      // seeds
  const SeedView* seeds;
  const uint8_t* screens;  // seeds x `kScreenColumns` x 4
};

// Seeds and the positions in the block where their words were found.
struct Matches {
  uint16_t* seeds;
  uint16_t* positions;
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

  // Writes each position's word, and its letter as one full byte among four.
  void (*make_words)(const uint8_t* quads, size_t count, uint32_t* words, uint32_t* one_hot);

  // Writes word << kPositionBits | position for each word that has a list; returns how many.
  size_t (*find_listed)(const IndexView& index, const uint32_t* words, size_t count,
                        uint32_t* listed);

  // Copies the lists of those words from `*next` on, until there are `enough` matches. Advances
  // `*next` and returns the number of matches.
  size_t (*gather_lists)(const IndexView& index, const uint32_t* listed, size_t* next, size_t count,
                         size_t enough, Matches matches);

  // Writes the matches that pass their screens and start below `limit`; returns how many.
  size_t (*screen)(const IndexView& index, const uint32_t* one_hot, Matches matches, size_t count,
                   size_t limit, Candidate* out);

  // Scores candidates exactly and returns the number of hits. Each is written as an integer that
  // sorts in the order of the output: (start << strand_bits | strand) << 32 | shortfall.
  size_t (*rescore)(const uint8_t* codes, size_t letters, const RescoreView* strands,
                    const uint16_t* rows, const Candidate* candidates, size_t count,
                    int strand_bits, uint64_t* out);

  // Lowers each lane of `lowest` to the smallest sum among `count` windows. A step covers `span`
  // columns and has `symbols` vectors. Lanes are 16 or 32 bits wide.
  using Lowest = void (*)(const uint8_t* plane, size_t count, const void* tables, size_t steps,
                          size_t span, size_t symbols, uint32_t* lowest);
  Lowest lowest16;
  Lowest lowest32;
};

GENOML_DECLARE_KERNELS(MotifKernels, motif_kernels)

}  // namespace genoml
