// Word kernels for short words, by a table that has a row for every possible word.
//
// For 32 sequences, the row holds what that word would add to the similarity with each: one cache
// line of 16-bit counts. Another sequence's similarities are the sum of its words' rows. The worths
// must be whole numbers, so the result is exact.
#pragma once

#include "kernels/word_kernel.h"

namespace genoml {

// Rough nanoseconds, and infinite if the method does not apply.
double profile_gram_cost(const WordKernel& kernel, const Text& x, const Text& y);

void fill_by_profiles(const WordKernel& kernel, const Text& x, const Text& y, const Gram& gram,
                      const Parallel& parallel);

}  // namespace genoml
