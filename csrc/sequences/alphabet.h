// The alphabets, and how letters become codes.
#pragma once

#include <cstdint>
#include <string_view>

namespace genoml {

enum class Alphabet { dna, rna, protein };

// The letters in the order of their codes. A nucleotide's complement has the code 3 - code.
std::string_view letters_of(Alphabet alphabet);

constexpr uint8_t kBoundaryCode = 0x40;  // between two sequences
constexpr uint8_t kForeignCode = 0x80;   // a character that the alphabet has no meaning for

struct Encoding {
  Encoding(Alphabet alphabet, bool mask_lowercase);

  Alphabet alphabet;
  bool mask_lowercase;
  uint8_t size;  // the number of letters, and so the code of an unknown or ambiguous one
  uint8_t codes[256];
};

inline char unknown_letter(const Encoding& encoding) {
  return encoding.alphabet == Alphabet::protein ? 'X' : 'N';
}

}  // namespace genoml
