// What the gene decoder knows of genes. All scores are log-odds against intergenic sequence.
//
// Each strand is described from left to right along the forward strand, so one recursion serves
// both: on the reverse strand the stop codon opens the coding region, and an acceptor an intron.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace genoml {

constexpr size_t kHexamers = 4096;
constexpr size_t kSignalWords = 256;  // a signal is scored by its 4-mers
constexpr size_t kWidestSignal = 128;

enum SignalKind {
  kGeneOpen,
  kCodingOpen,
  kIntronOpen,
  kIntronClose,
  kCodingClose,
  kGeneClose,
  kSignalKinds
};

// A boundary between two letters, scored by the letters around it.
struct Signal {
  std::vector<float> cores;    // by the hexamer centred on it; -infinity rules it out
  std::vector<float> weights;  // positions x 4-mers. Without any, the signal never occurs
  int first = 0;               // where the first 4-mer begins, from the boundary
  double least = 0;            // sites that score less are dropped
};

// The kinds of sequence. Coding has one for each place of its codons' borders, modulo 3.
enum Track { kLeftUtr, kFrame0, kFrame1, kFrame2, kRightUtr, kIntron, kIntergenic };
constexpr int kTracks = kIntron;  // those with a content; introns are like intergenic sequence

// Lengths up to this have a score each. Beyond it the score is the best of a few geometric tails,
// so a candidate that old need only be remembered if it leads one of them.
constexpr int kTabledLengths = 256;
constexpr size_t kTails = 4;
constexpr double kTailSlopes[kTails] = {1 / 200.0, 1 / 800.0, 1 / 4000.0, 1 / 30000.0};

struct Lengths {
  float table[kTabledLengths + 1];
  float intercepts[kTails];
  float decay;  // per letter, of a segment that the end of the sequence cuts short
};

struct StrandGrammar {
  Signal signals[kSignalKinds];
  // For the left UTR, coding and the right UTR; by whether an intron is before, and after.
  Lengths exons[3][2][2];
  Lengths introns;
  // Position modulo 3 x hexamer x track. The hexamer begins `context` letters before the position.
  std::vector<float> content;
  int context = 0;
  uint64_t stops = 0;  // a bit for each codon

  bool has_utrs() const { return !signals[kGeneOpen].weights.empty(); }
};

}  // namespace genoml
