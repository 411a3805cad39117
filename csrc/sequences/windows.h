// Windows of sequences that hold no unknown letter.
#pragma once

#include <cstdint>
#include <vector>

#include "common/parallel.h"
#include "sequences/sequence_kernels.h"
#include "sequences/text.h"

namespace genoml {

// Letters [begin, begin + length) of one sequence of a text.
struct Stretch {
  size_t sequence;
  size_t begin;
  size_t length;
};

inline Stretch whole(const Text& text, size_t sequence) {
  return {sequence, 0, text.sequence(sequence).size()};
}

// Turns letters into codes with the chosen instruction set.
class Encoder {
 public:
  explicit Encoder(const Encoding& encoding)
      : encoding_(encoding), kernels_(sequence_kernels_for(chosen_instruction_set())) {}

  const Encoding& encoding() const { return encoding_; }

  // Returns whether every letter is known. Throws `ForeignLetter`.
  bool encode(const Text& text, Stretch stretch, std::vector<uint8_t>& codes) const;

  // The codes of every sequence.
  std::vector<std::vector<uint8_t>> encode_all(const Text& text) const;

 private:
  Encoding encoding_;
  const SequenceKernels& kernels_;
};

// The other strand of nucleotide codes. Unknown ones stay as they are.
std::vector<uint8_t> reverse_complement(const std::vector<uint8_t>& codes);

// For each sequence, how many of its windows of `width` letters hold no unknown one.
std::vector<int64_t> count_known_windows(const Text& text, const Encoder& encoder, size_t width,
                                         const Parallel& parallel);

struct WindowPlaces {
  std::vector<int64_t> sequences;
  std::vector<int64_t> offsets;
};

// The windows without an unknown letter that begin at the text's positions [begin, end), at
// offsets `firsts[sequence] + n * step`.
WindowPlaces find_known_windows(const Text& text, const Encoder& encoder, const int64_t* firsts,
                                size_t width, size_t step, size_t begin, size_t end);

// Sequences to give a task, so that it is short and yet worth handing out.
size_t sequences_per_task(const Text& text, double letters_per_task);

}  // namespace genoml
