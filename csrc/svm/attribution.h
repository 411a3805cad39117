// Hypothetical importance, as gkmexplain defines it (Shrikumar, Prakash and Kundaje 2019).
//
// Each near pair of a query's word and a support vector's gives, at each offset, h(m) / (l - m) to
// the support vector's letter there, where m counts the mismatches at the other offsets.
//
// For a linear kernel on DNA that needs no pairs. Let N_m(w) be the model's weight at distance m
// from the word w, and P_m(w) the part of it that agrees with w at one offset. With S the sum over
// the four letters at that offset, N_m = P_m + S P_(m-1) - P_(m-1). Solved for P, every offset's
// value is a fixed mix of the N_m of four words, so four convolutions serve all offsets.
#pragma once

#include "kernels/word_kernel.h"
#include "svm/letter_values.h"

namespace genoml {

// For the query's own letter and for another: the part from that letter's word, and the part that
// is summed over the four words.
struct AttributionEntry {
  float own, other, own_summed, other_summed;
};

// The worths with which `Convolution::tabulate` makes a table of `AttributionEntry`.
std::vector<std::vector<double>> attribution_worths(const WordKernel& kernel);

void attribute_by_table(const WordKernel& kernel, const AttributionEntry* table, const Text& text,
                        LetterValues out, const Parallel& parallel);

void attribute_by_pairs(const WordKernel& kernel, const Support& support, const Text& text,
                        LetterValues out, const Parallel& parallel);

}  // namespace genoml
