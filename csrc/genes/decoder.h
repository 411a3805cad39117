// Viterbi's recursion for a semi-Markov model of genes on both strands (Burge and Karlin 1997).
//
// One pass keeps a running sum of each track's content, so a segment's is a difference of two
// sums, and work is done only at signals. A stop codon empties the lanes of its frame. An intron's
// lane tells which letters after it would complete a stop, so none arises across a splice either.
// Time and memory are linear in the length.
#pragma once

#include <vector>

#include "common/parallel.h"
#include "genes/grammar.h"
#include "sequences/text.h"

namespace genoml {

// An exon or intron. A gene's are consecutive, and `score` is the whole gene's.
struct GeneSegment {
  int64_t sequence, gene, start, end, track, is_reverse;
  double score;
};

class GeneDecoder {
 public:
  GeneDecoder(StrandGrammar forward, StrandGrammar reverse);

  // `cut_costs` has for each sequence the cost of a gene that its left, and its right end cuts.
  // No coding region has an unknown letter.
  std::vector<GeneSegment> decode(const Text& text, const Encoding& encoding,
                                  const double* cut_costs, const Parallel& parallel) const;

 private:
  class Pass;
  class Strand;

  // The introns that interrupt a codon after `held` letters, and rule out the same rests of it.
  struct IntronClass {
    int held;
    uint16_t stop_rests;
  };
  struct Tables {
    StrandGrammar grammar;
    std::vector<IntronClass> classes;
    uint8_t class_of[3][16];
  };

  Tables strands_[2];
  uint16_t events_[kHexamers] = {};  // for each strand a byte: its signals, and a stop's end
};

}  // namespace genoml
