// The words without unknown letters of many sequences, on every strand that the kernel reads.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/word_kernel.h"

namespace genoml {

struct WordList {
  // Appends sequences [begin, end) of a text. With `forward_only`, the other strand is left out.
  void add(const WordKernel& kernel, const Text& text, size_t begin, size_t end,
           bool forward_only = false);

  size_t sequence_count() const { return begins.size() - 1; }

  std::vector<uint64_t> words;
  std::vector<uint8_t> weights;
  std::vector<size_t> begins{0};
};

}  // namespace genoml
