#include "sequences/alphabet.h"

#include <algorithm>

namespace genoml {

std::string_view letters_of(Alphabet alphabet) {
  if (alphabet == Alphabet::protein) return "ACDEFGHIKLMNPQRSTVWY";
  return alphabet == Alphabet::rna ? "ACGU" : "ACGT";
}

Encoding::Encoding(Alphabet alphabet, bool mask_lowercase)
    : alphabet(alphabet), mask_lowercase(mask_lowercase), size(letters_of(alphabet).size()) {
  const auto assign = [&](char upper, uint8_t code) {
    codes[static_cast<uint8_t>(upper)] = code;
    codes[upper - 'A' + 'a'] = mask_lowercase ? size : code;
  };
  std::fill_n(codes, 256, kForeignCode);
  for (uint8_t code = 0; code < size; ++code) assign(letters_of(alphabet)[code], code);
  codes[uint8_t{'-'}] = codes[uint8_t{'.'}] = size;
  if (alphabet == Alphabet::protein) {
    for (char letter : std::string_view("BJOUXZ")) assign(letter, size);
    codes[uint8_t{'*'}] = size;
  } else {
    for (char letter : std::string_view("BDHKMNRSVWXY")) assign(letter, size);
    assign('T', 3);
    assign('U', 3);
  }
}

}  // namespace genoml
