// The exact change of the score for every substitution, under a word kernel.
//
// A substitution moves a pair of words by one mismatch, or by two if it lies in both. So the pairs
// within the limit plus two give the change of a sequence's norm for all substitutions at once.
#pragma once

#include "kernels/word_kernel.h"
#include "svm/letter_values.h"

namespace genoml {

// Unknown letters get no values. `table` is as for `score_by_table`.
void mutate_by_table(const WordKernel& kernel, const double* table, const Text& text,
                     LetterValues out, const Parallel& parallel);

void mutate_by_pairs(const WordKernel& kernel, const Support& support, const Text& text,
                     LetterValues out, const Parallel& parallel);

}  // namespace genoml
