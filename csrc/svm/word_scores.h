// Scores under a linear word kernel on DNA, from the model folded into a table of all words.
//
// A sequence's sum is one look-up a letter. Its norm takes longer, so overlapping windows share the
// search for near pairs: each pair counts for the run of windows that hold both of its words.
#pragma once

#include "kernels/word_kernel.h"

namespace genoml {

// Scores here lack the bias. `table` is from `Convolution::tabulate` with the kernel's worths.
std::vector<double> score_by_table(const WordKernel& kernel, const double* table, const Text& text,
                                   const Parallel& parallel);

// For windows without unknown letters, in the order of the text.
std::vector<double> score_windows_by_table(const WordKernel& kernel, const double* table,
                                           const Text& text, const WindowPlaces& places,
                                           size_t width, const Parallel& parallel);

}  // namespace genoml
