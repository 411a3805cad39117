#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/parallel.h"
#include "sequences/alphabet.h"
#include "sequences/text.h"

namespace genoml {

// A uniformly drawn shuffle of each sequence with the same pairs of adjacent letters, in upper
// case. Unknown letters count as one further letter.
std::vector<std::string> shuffle_doublets(const Text& text, const Encoding& encoding, uint64_t seed,
                                          const Parallel& parallel);

}  // namespace genoml
