#pragma once

#include <cstddef>
#include <cstdint>

#include "common/cpu.h"
#include "sequences/alphabet.h"

namespace genoml {

struct SequenceKernels {
  // Returns a code no lower than any written, which is a letter's if all of them are.
  uint8_t (*encode)(const Encoding& encoding, const char* letters, size_t count, uint8_t* codes);

  // Packs the four nucleotides from each position into a byte, the first in the lowest bits, and
  // keeps the bits of `mask`. Reads and writes up to 67 bytes past `count`.
  void (*pack_quads)(const uint8_t* codes, size_t count, uint8_t mask, uint8_t* quads);
};

GENOML_DECLARE_KERNELS(SequenceKernels, sequence_kernels)

}  // namespace genoml
